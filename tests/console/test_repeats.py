"""Every change names its object, so it can be sent twice, late, or by two people at once."""

from flockear_services.console.reviews import dismiss, latest_dismissal
from flockear_services.console.sounds import add_located, find_sound
from flockear_services.console.visits import all_visits
from tests.console.site import Visitor, raise_spike, stored
from tests.outbreaks.barn import BESIDE, SICK, START, cough

PAGE = f"/cages/{SICK}"


def test_a_visit_needs_no_spike_and_is_saved_once(console, visitor):
    fields = {name: visitor.field(PAGE, name) for name in ("form", "spike", "place")}
    for _ in range(2):
        assert visitor.post("/visits", **fields, finding="nothing", note="Dusty.").status_code == 303
    assert [(visit["place"], visit["spike"]) for visit in all_visits(console.folder)] == [(SICK, "")]
    assert visitor.field(PAGE, "form") != fields["form"]

    raise_spike(console)
    assert "Dusty." not in visitor.page("/")
    assert "Dusty." in visitor.page(PAGE).partition("Visits before this spike")[2]


def test_nobody_overwrites_an_answer_that_they_have_not_seen(console, visitor):
    sound, other = stored(console.folder, START), Visitor(console).log_in()
    assert [visitor.post(f"/sounds/{sound}", verdict="cough").status_code for _ in range(2)] == [303, 303]
    refused = other.post(f"/sounds/{sound}", verdict="noise")
    assert (refused.status_code, "another answer: a cough" in refused.text) == (409, True)
    assert other.post(f"/sounds/{sound}", verdict="noise", seen="cough").status_code == 303
    assert visitor.post(f"/sounds/{sound}", verdict="", seen="cough").status_code == 409
    assert find_sound(console.folder, sound)["verdict"] == "noise"


def test_two_reviewers_are_asked_about_different_sounds(console, visitor):
    for second in range(3):
        stored(console.folder, START + second)
    other = Visitor(console).log_in()
    asked = [one.field("/review", "next") for one in (visitor, other, visitor, other)]
    assert asked[0] == asked[2] != asked[1] == asked[3]


def test_undoing_a_false_alarm_twice_leaves_the_one_before(console, visitor):
    for second in (1, 2):
        add_located(console.folder, cough(START + second, BESIDE), console.farm.timezone)
        dismiss(console.folder, [BESIDE], since_sample=0, last_id=second)
    at_s = visitor.field(f"/cages/{BESIDE}", "at_s")
    for _ in range(2):
        visitor.post(f"/cages/{BESIDE}/restore", at_s=at_s)
    assert [find_sound(console.folder, sound)["verdict"] for sound in (1, 2)] == ["dismissed", None]
    assert latest_dismissal(console.folder, BESIDE) < float(at_s)
