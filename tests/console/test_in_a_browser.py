"""The console and the alerting service as processes, fed through Kafka and used through Chromium."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml
from playwright.sync_api import expect

from deploy.local.processes import LOOPBACK, FlockEarService, free_port, http_get, wait_for
from flockear_services.console.folder import Folder
from flockear_services.streaming.bus import Record
from flockear_services.streaming.topics import CLIPS, LOCATED, SOUNDS
from tests.console.site import make_clip, recent_outbreak
from tests.outbreaks.barn import SICK, farm_settings
from tests.report.browser import DESKTOP, PHONE, browser, open_page, scrolls_sideways  # noqa: F401
from tests.support.bus import publish

pytestmark = pytest.mark.system
PATIENCE_MS = 30_000


@pytest.fixture
def alert(tmp_path, kafka, service_env):
    """The link of a firing alert, and the generated password."""
    (tmp_path / "farm.yaml").write_text(yaml.safe_dump(farm_settings()))
    coughs, chunks = recent_outbreak()
    clips = [make_clip(cough.start_sample) for cough in coughs]
    sent = {LOCATED: coughs, SOUNDS: chunks, CLIPS: clips}
    records = [Record.of(topic, message) for topic, messages in sent.items() for message in messages]
    with ThreadPoolExecutor() as elsewhere:  # this thread's event loop is Playwright's
        elsewhere.submit(publish, kafka, records).result()
    port, data = free_port(), tmp_path / "data"
    env = service_env | {"FLOCKEAR_FARM": str(tmp_path / "farm.yaml")}
    with (
        FlockEarService("alerting", tmp_path, env, "--console-url", f"http://{LOOPBACK}:{port}") as alerting,
        FlockEarService("console", tmp_path, env, "--web-port", str(port), "--console-data", data) as console,
    ):
        console.wait()
        whole = "SELECT count(*) FROM sounds WHERE cage IS NOT NULL AND network IS NOT NULL"
        wait_for(lambda: Folder(data).db.execute(whole).fetchone()[0] == len(coughs), "every cough and clip")
        link = wait_for(lambda: re.search(r'link="([^"]+)"', http_get(f"{alerting.url}/metrics")), "a spike")[1]
        yield link, (data / "password").read_text().strip()


def log_in(page, password):
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Log in").click()


def plays(page, start):
    page.evaluate(
        "void (window.played = new Promise(done => audio.addEventListener('ended', () => done(audio.duration))))"
    )
    start()
    return 0.3 < page.evaluate("window.played") < 1.2


@pytest.mark.parametrize("phone", [False, True], ids=["desktop", "phone"])
def test_from_an_alerts_link_to_rejecting_its_coughs_and_seeing_the_spike_clear(alert, open_page, phone):  # noqa: F811
    link, password = alert
    page = open_page(link, PHONE if phone else DESKTOP, is_mobile=phone, has_touch=phone)
    press = (lambda control: control.tap()) if phone else (lambda control: control.click())
    log_in(page, password)
    expect(page).to_have_url(link)
    state = page.locator("#state .eyebrow")
    expect(state).to_have_text("Cough spike")
    expect(page.locator("h1")).to_have_text(f"Cage {SICK}")
    assert plays(page, lambda: press(page.locator("a.player").first))
    assert page.locator("a.player img").first.evaluate("image => image.naturalWidth") > 0

    page.get_by_label("Note on your visit").fill("<b>drinker</b> rattles")
    press(page.get_by_role("button", name="Nothing found"))
    expect(page.locator("#state")).to_contain_text("<b>drinker</b> rattles")

    while True:
        for number in range(page.locator(".clip").count()):
            press(page.locator(".clip").nth(number).get_by_role("button", name="Noise"))
            expect(page.locator(".clip.rejected")).to_have_count(number + 1)
        if not (older := page.get_by_role("link", name="Older coughs")).count():
            break
        with page.expect_navigation():
            press(older)
    expect(state).not_to_have_text("Cough spike", timeout=PATIENCE_MS)

    for name in ("Walk", "House", "Mics", "Messages", "Review"):
        assert not scrolls_sideways(page)
        with page.expect_navigation():
            press(page.get_by_role("link", name=name, exact=True))
    asked = page.locator(".question").get_attribute("id")
    assert plays(
        page, lambda: press(page.get_by_role("button", name="Hen call")) if phone else page.keyboard.press("h")
    )
    expect(page.get_by_role("status")).to_contain_text("You said a hen call")
    assert page.locator(".question").get_attribute("id") != asked
    press(page.get_by_role("button", name="Undo")) if phone else page.keyboard.press("u")
    expect(page.locator(".question")).to_have_id(asked)
    assert not scrolls_sideways(page)
    assert all(url.startswith((link.split("/cages")[0], "data:")) for url in page.requested)

    page.context.set_offline(True)
    press(page.get_by_role("button", name="Noise"))
    expect(page.locator("#unsaved")).to_contain_text("Not saved")
