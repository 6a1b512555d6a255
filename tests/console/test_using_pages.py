"""Each page and each kind of mishap in a real browser, at a phone's size and a desktop's."""

import csv
import re
import threading
import time
from dataclasses import replace
from datetime import timedelta

import pytest
from playwright.sync_api import expect
from werkzeug.serving import make_server

from deploy.local.history import seed_history
from deploy.local.processes import LOOPBACK
from flockear.errors import OutageError
from flockear.training.adaptation.outcome import Outcome
from flockear_services.alerting.evaluator import Evaluator
from flockear_services.console import history
from flockear_services.console.app import create_app
from flockear_services.console.chores import Chores
from flockear_services.console.messages.destinations import parse_destinations
from flockear_services.console.sounds import add_located
from flockear_services.console.visits import all_visits
from tests.console.receivers import Webhook
from tests.console.site import PASSWORD, TOKEN, raise_spike, stored
from tests.outbreaks.barn import SICK, START, chunks, cough, send
from tests.report.browser import DESKTOP, PHONE, browser, open_page, scrolls_sideways  # noqa: F401

pytestmark = pytest.mark.system
CAGE = f"/cages/{SICK}"
expect.set_options(timeout=30_000)


@pytest.fixture
def hook():
    return Webhook()


@pytest.fixture
def site(console, hook):
    console = replace(console, destinations=parse_destinations(hook.url))
    server = make_server(LOOPBACK, 0, create_app(console, PASSWORD, api_token=TOKEN), threaded=True)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield console, f"http://{LOOPBACK}:{server.port}"
    server.shutdown()


@pytest.fixture(params=[PHONE, DESKTOP], ids=["phone", "desktop"])
def visit(request, site, open_page):  # noqa: F811
    """Opens a path in a fresh profile."""

    def opened(path, *, logged_in=True):
        page = open_page(site[1] + path, request.param)
        return log_in(page) if logged_in else page

    return opened


def log_in(page):
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Log in").click()
    expect(page.get_by_role("navigation", name="Pages")).to_be_visible()
    return page


def follow(page, name, role="link"):
    before = page.url
    page.get_by_role(role, name=name, exact=True).first.click()
    page.wait_for_url(lambda url: url != before)
    assert not scrolls_sideways(page)


def settled(page):
    page.evaluate("sending")


def tap_twice(page, control):
    """The second tap comes on the same spot, as soon as the first has changed the page."""
    control.evaluate(
        """async control => {
          control.scrollIntoView({block: "center"});
          const {x, y, width, height} = control.getBoundingClientRect();
          control.click();
          control.click();
          await sending;
          document.elementFromPoint(x + width / 2, y + height / 2).closest("button")?.click();
          await sending;
        }"""
    )


def verdicts(console):
    return [row[0] for row in console.folder.db.execute("SELECT verdict FROM sounds WHERE verdict IS NOT NULL")]


def test_from_the_index_over_the_map_to_the_vets_report(console, visit):
    seed_history(console.farm, console.folder.path, flock_weeks=6)
    page = visit("/")
    follow(page, "House")
    expect(page.locator("#index")).to_contain_text("Against the last flock at this age")
    for line in ("#by-day .line.dark", "#by-day .line.light", "#by-age .line.earlier0", "#behaviours path.share0"):
        assert page.locator(line).first.bounding_box()["width"] > 50

    follow(page, "Map")
    expect(page.locator(".map rect.heat-1")).to_be_visible()  # nothing has been heard today
    page.get_by_role("slider").fill("34")
    expect(page.locator("circle.origin")).to_be_visible()
    expect(page.locator("#day")).to_contain_text(f" {(console.today - timedelta(8)).day} ")
    page.locator("#strip-a1").click()
    expect(page.locator("#wall .cell.mark").first).to_be_visible()
    page.go_back()

    follow(page, "Export")
    page.get_by_label("First day").fill(str(console.today - timedelta(3)))
    query = page.evaluate("String(new URLSearchParams(new FormData(document.forms.vet)))")
    path = page.get_by_role("button", name="Index by day").get_attribute("formaction")
    rows = list(csv.DictReader(page.evaluate("url => fetch(url).then(r => r.text())", f"{path}?{query}").splitlines()))
    assert [float(row["hours_heard"]) > 15 for row in rows] == [True] * 3
    follow(page, "Report to print", "button")
    expect(page.locator("#figures tr")).to_have_count(1 + 4)
    expect(page.get_by_role("button", name="Print")).to_be_visible()


def test_a_diary_entry_and_a_test_message(console, site, hook, visit):
    page = visit("/houses/h1/diary")
    follow(page, "Placement")
    page.get_by_label("Age in weeks").fill("17.5")
    page.evaluate("update()")  # what is being typed outlasts a refresh
    page.get_by_label("Number of hens").fill("17000")
    tap_twice(page, page.get_by_role("button", name="Save"))
    expect(page.locator(".entry")).to_have_text([re.compile("Placement of 17,000 hens at 17.5 weeks")])
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Remove").click()
    expect(page.locator(".entry")).to_have_count(0)

    follow(page, "Messages")
    tap_twice(page, page.get_by_role("button", name="Send a test"))
    with hook:
        Chores(site[0], url=site[1], digest_at=None).deliver(site[0].destinations[0])
    assert [title for title, _ in hook.got] == ["A test from FlockEar"]
    expect(page.locator(".route")).to_contain_text("It took the last message")


def test_pages_that_are_left_open_follow_the_farm(console, visit, monkeypatch):
    def away():
        raise OutageError("Redis is away")

    with monkeypatch.context() as patched:
        Evaluator(console.store).evaluate(time.time())
        patched.setattr(console.store, "states", away)
        page = visit("/")
        expect(page.locator("h1")).to_have_text("Counts are out of reach")
        send(console.store, chunks(time.time() - 10, 5))
    expect(page.locator("#verdict.calm")).to_be_visible()  # by its own timer
    send(console.store, chunks(time.time() - 4, 5, faults=dict.fromkeys(range(4), "dead")))
    page.evaluate("update()")
    expect(page.locator("#verdict.warning h1")).to_have_text("Spikes cannot be seen")

    follow(page, "Review")
    expect(page.locator("h1")).to_have_text("Nothing is waiting")
    stored(console.folder, START)
    page.evaluate("update()")
    expect(page.locator("h1")).to_have_text("What is this sound?")


def test_a_list_holds_still_under_the_finger_and_a_note_outlasts_its_spike(console, visit):
    evaluator, page = raise_spike(console), visit(CAGE)
    note, first = page.get_by_label("Note on your visit"), page.locator(".clip").first
    note.click()
    note.press_sequentially("Wet litter")
    shown = first.get_attribute("id")
    add_located(console.folder, cough(time.time() + 1), console.farm.timezone)
    with console.folder.db as db:
        db.execute("UPDATE sounds SET verdict = 'noise', needs_sync = 1")
    Chores(console, url="", digest_at=None).sync_verdicts()
    evaluator.evaluate(time.time())
    page.evaluate("update()")
    expect(page.locator("#state .eyebrow")).not_to_have_text("Cough spike")
    assert (first.get_attribute("id"), note.input_value()) == (shown, "Wet litter")
    page.get_by_role("button", name="Show the latest").click()
    expect(first).not_to_have_id(shown)
    page.get_by_role("button", name="Sick birds found").click()
    settled(page)
    assert [(one["place"], one["note"]) for one in all_visits(console.folder)] == [(SICK, "Wet litter")]


def test_a_double_tap_does_one_thing(console, model, visit):
    page = visit(CAGE)
    for count in (1, 2):
        tap_twice(page, page.get_by_role("button", name="Nothing found"))
        assert len(all_visits(console.folder)) == count
        page.wait_for_function("() => performance.now() > latest.until")
    tap_twice(page, page.get_by_role("button", name="Undo").first)
    assert len(all_visits(console.folder)) == 1

    for second in range(3):
        stored(console.folder, START + second)
    follow(page, "Review")
    tap_twice(page, page.get_by_role("button", name="Noise"))
    assert verdicts(console) == ["noise"]

    for _ in range(2):
        history.record(console.folder, model, Outcome("Better.", head=model.head))
    follow(page, "Model")
    tap_twice(page, page.get_by_role("button", name="Roll back adaptation 2"))
    expect(page.locator(".attempt .eyebrow")).to_have_text(["Rolled back", "In service"])


def test_a_quick_undo_takes_back_the_last_answer_and_two_reviewers_do_not_overwrite_each_other(console, visit):
    for second in range(3):
        stored(console.folder, START + second)
        add_located(console.folder, cough(START + second), console.farm.timezone)
    page = visit("/review")
    page.keyboard.press("c")
    page.wait_for_function("() => document.querySelector('#undo') && performance.now() > latest.until")
    asked = page.locator(".question").get_attribute("id")
    page.evaluate(
        "for (const key of 'nu') document.body.dispatchEvent(new KeyboardEvent('keydown', {key, bubbles: true}))"
    )
    page.wait_for_url(re.compile("again="))
    assert (page.locator(".question").get_attribute("id"), verdicts(console)) == (asked, ["cough"])

    other = visit(CAGE)
    other.locator(f"#{asked}").get_by_role("button", name="Hen call").click()
    settled(other)
    page.get_by_role("button", name="Noise").click()
    expect(page.locator("#unsaved")).to_contain_text("another answer: a hen call")
    assert sorted(verdicts(console)) == ["cough", "normal"]


def test_a_save_that_gets_no_answer_is_shown_once_until_it_is_saved_once(console, visit, monkeypatch):
    page, answered = visit(CAGE), threading.Event()
    page.evaluate("void (real = AbortSignal.timeout, AbortSignal.timeout = () => real.call(AbortSignal, 300))")
    monkeypatch.setattr("flockear_services.console.pages.walk.next_page", lambda: answered.wait(30) and CAGE)
    page.get_by_label("Note on your visit").fill("Dusty")
    for _ in range(2):
        page.get_by_role("button", name="Nothing found").click()
        settled(page)
    page.evaluate("(AbortSignal.timeout = real, update())")
    expect(page.locator("#unsaved p")).to_have_text("Not saved. The console cannot be reached.")
    answered.set()
    page.get_by_role("button", name="Try again").click()
    expect(page.locator(".visited")).to_have_count(1)
    expect(page.locator("#unsaved")).to_be_hidden()
    assert [one["note"] for one in all_visits(console.folder)] == ["Dusty"]


def test_the_login_works_in_two_tabs(console, visit):
    first = visit(CAGE, logged_in=False)
    second = first.context.new_page()
    second.goto(first.url)
    for page in (log_in(first), log_in(second)):
        page.bring_to_front()
        page.get_by_role("button", name="Nothing found").click()
        settled(page)
    assert len(all_visits(console.folder)) == 2
