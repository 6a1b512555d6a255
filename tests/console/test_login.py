import stat

import pytest

from flockear_services.console import login
from tests.console.site import PASSWORD, Visitor, raise_spike
from tests.outbreaks.barn import SICK

FIELDS = {"verdict": "noise", "spike": "s", "place": SICK, "finding": "sick", "note": "", "last_id": "999"}


def routes(visitor, method):
    values = {"name": SICK, "sound_id": 1, "visit_id": 1, "attempt_id": 1, "house_id": "h1", "aisle_id": "a1"}
    rules = [rule for rule in visitor.client.application.url_map.iter_rules() if rule.endpoint != "login"]
    found = [rule.build({key: values[key] for key in rule.arguments})[1] for rule in rules if method in rule.methods]
    assert len(found) >= 8
    return found


def contents(folder):
    return list(folder.db.iterdump())


def test_no_route_shows_or_changes_anything_without_a_login(console):
    raise_spike(console)
    stranger, before = Visitor(console), contents(console.folder)
    for path in [*routes(stranger, "GET"), "/no-such-page"]:
        response = stranger.get(path)
        assert (response.status_code, response.location.split("?")[0]) == (302, "/login"), path
    for path in routes(stranger, "POST"):
        assert stranger.post(path, **FIELDS).status_code == 401, path
    assert contents(console.folder) == before


def test_no_change_is_taken_without_this_logins_token(console, visitor):
    raise_spike(console)
    others = Visitor(console).log_in().token()
    before = contents(console.folder)
    for path in routes(visitor, "POST"):
        for token in ({}, {"csrf_token": others}):
            assert visitor.client.post(path, data=FIELDS | token).status_code == 400, path
    assert contents(console.folder) == before


def test_an_alerts_link_survives_a_wrong_password_and_the_login(console):
    visitor, link = Visitor(console), f"/cages/{SICK}"
    assert f'name="next" value="{link}"' in visitor.page(link)
    refused = visitor.post("/login", password="pässword", next=link)
    assert refused.status_code == 401
    assert f'name="next" value="{link}"' in refused.text
    assert visitor.post("/login", password=PASSWORD + " ", next=link).location == link


@pytest.mark.parametrize(
    "target", ["//elsewhere.invalid", "https://elsewhere.invalid", "/\\elsewhere.invalid", "/\t/x"]
)
def test_the_login_leads_only_to_the_console(console, target):
    assert Visitor(console).post("/login", password=PASSWORD, next=target).location == "/"


def test_guessing_is_stopped_for_a_while(console, monkeypatch):
    visitor = Visitor(console)
    assert {visitor.post("/login", password=str(n)).status_code for n in range(login.GUESSES)} == {401}
    assert visitor.post("/login", password=PASSWORD).status_code == 429
    monkeypatch.setattr(login, "GUESS_WINDOW_S", 0)
    visitor.log_in()


def test_a_login_outlasts_a_restart_but_not_a_new_password_or_logging_out(console, visitor):
    cookie = visitor.client.get_cookie("flockear")
    assert (cookie.http_only, cookie.same_site) == (True, "Lax")

    def status_with_cookie(password):
        other = Visitor(console, password)
        other.client.set_cookie("flockear", cookie.value)
        return other.get("/").status_code

    assert status_with_cookie(PASSWORD) == 200
    visitor.post("/logout")
    assert status_with_cookie(PASSWORD) == 302
    cookie = visitor.log_in().client.get_cookie("flockear")
    assert [status_with_cookie(password) for password in (PASSWORD, "another one", PASSWORD)] == [200, 302, 302]


def test_only_the_owner_can_read_the_folder(folder):
    assert folder.secret("password", 12) == folder.secret("password", 12) != folder.secret("other", 12)
    assert all(stat.S_IMODE(path.stat().st_mode) & 0o077 == 0 for path in [folder.path, *folder.path.iterdir()])
