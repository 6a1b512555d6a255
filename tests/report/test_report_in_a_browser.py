import pytest

from tests.report.browser import DESKTOP, PHONE, browser, open_page, scrolls_sideways  # noqa: F401
from tests.report.reports import SICK, SPIKES, outbreak, spike

pytestmark = [pytest.mark.system, pytest.mark.usefixtures("browser")]


@pytest.fixture
def open_report(open_page, tmp_path):  # noqa: F811
    def open_it(report, spikes, viewport=DESKTOP, **options):
        report.write(tmp_path / "report.html", spikes)
        return open_page((tmp_path / "report.html").as_uri(), viewport, **options)

    return open_it


@pytest.mark.parametrize(("viewport", "scheme"), [(DESKTOP, "light"), (PHONE, "dark")])
def test_the_answer_is_on_the_first_screen_and_nothing_is_fetched(open_report, viewport, scheme):
    page = open_report(outbreak("a-long-folder/" * 9 + "night.wav"), SPIKES, viewport, color_scheme=scheme)
    assert page.locator("h1").inner_text() == f"Walk to cage {SICK}"
    assert page.locator("h1").bounding_box()["y"] < viewport["height"] / 3
    assert not scrolls_sideways(page)
    assert [url for url in page.requested if not url.startswith("data:")] == [page.url]


def test_the_sick_cage_is_drawn_at_its_side_column_and_tier(open_report):
    page = open_report(outbreak(), SPIKES)
    wall = page.get_by_role("group", name="h1/a1, right side").bounding_box()
    for selector in (".cell.mark", "path.heat6", "text.on6"):
        box = page.locator(selector).bounding_box()
        column = (box["x"] + box["width"] / 2 - wall["x"]) / wall["width"] * 16 + 0.5
        tier = 4.5 - (box["y"] + box["height"] / 2 - wall["y"]) / wall["height"] * 4
        assert (column, tier) == pytest.approx((7, 3), abs=0.35)
    assert page.locator("#timeline rect.heat-1").count() == 12  # two of ten minutes


def test_a_cough_shows_its_spectrogram_and_plays_to_the_end(open_report):
    page = open_report(outbreak(), SPIKES)
    page.get_by_role("link", name="Hear its coughs").click()
    clip = page.locator(".clip").first
    assert clip.locator("img").evaluate("picture => picture.naturalWidth") > 100
    play = "a => new Promise((end, fail) => { a.onended = () => end(a.currentTime); a.play().catch(fail) })"
    assert 0.4 < clip.locator("audio").evaluate(play) < 0.6


def test_names_stay_text(open_report):
    name = '"><img src=x onerror=alert(1)> {{7*7}} 鸡.wav'
    page = open_report(outbreak(name + "\udcff"), [spike(house=name)])
    assert name in page.locator(".spike").inner_text()
    assert name in page.locator("#recordings").inner_text()
    assert page.locator("img[src=x]").count() == 0
