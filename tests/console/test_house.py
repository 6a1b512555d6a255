"""The house page, the map, the report and the tables, on an archive whose figures are known."""

import re
from dataclasses import replace
from datetime import timedelta

import pytest
from prometheus_client.parser import text_string_to_metric_families

from deploy.local.history import seed_history
from deploy.local.processes import LOOPBACK, free_port
from flockear_services.console.flock import tables
from flockear_services.console.metrics import Exporter
from flockear_services.counts.store import Store
from tests.console.site import TOKEN, Visitor, keep_days, table
from tests.outbreaks.barn import SICK, make_farm

BEARER = {"Authorization": f"Bearer {TOKEN}"}


@pytest.fixture
def ago(console):
    return lambda days: console.today - timedelta(days)


@pytest.fixture
def two_flocks(console, visitor, ago):
    """An index of 10 in the last flock, and of 20 in this one until it doubled a week ago."""
    visitor.write("placement", ago(100), age_weeks="16", hens="3000")
    visitor.write("empty", ago(30))
    visitor.write("placement", ago(20), age_weeks="18", hens="1500")
    keep_days(console, map(ago, range(101)), bouts=lambda day: (720, 720) if day > ago(7) else (360, 360))


@pytest.mark.usefixtures("two_flocks")
def test_the_index_is_set_against_last_week_and_the_last_flock_at_that_age(console, visitor, ago):
    keep_days(console, map(ago, range(66, 73)), bouts=lambda _: (720, 720))  # when that flock was as old as this is now
    page = visitor.read("/houses/h1")
    assert "at 20 weeks of age 40.0 bouts per 1,000 hens per hour" in page
    assert "Against the week before Up 100% was 20.0" in page
    assert "Against the last flock at this age Up 100% was 20.0" in page
    assert re.search(r"At night 60\.0 .* By day 30\.0 ", page)
    assert "foraging 75%" in page
    assert "10.0 bouts per 1,000 hens" in visitor.read(f"/houses/h1?flock={ago(40)}&whole=1")


@pytest.mark.usefixtures("two_flocks")
def test_page_report_csv_json_and_metrics_agree(console, visitor, ago):
    days = f"house=h1&first={ago(25)}&last={ago(0)}"
    rows, objects = (
        table(visitor.get(f"/exports/days.csv?{days}")),
        visitor.get(f"/api/v1/days?{days}", headers=BEARER).json,
    )
    assert [row["index"] for row in rows] == [""] * 5 + ["20.0"] * 14 + ["40.0"] * 7
    assert (rows[-1]["hours_heard"], rows[-1]["night_index"], rows[-1]["age_days"]) == ("24.0", "60.0", "146")
    assert float(rows[-1]["index_low"]) < 40 < float(rows[-1]["index_high"])
    for name in tables.TABLES:
        objects = visitor.get(f"/api/v1/{name}?{days}", headers=BEARER).json
        as_text = [{key: "" if value is None else str(value) for key, value in one.items()} for one in objects]
        assert as_text == table(visitor.get(f"/exports/{name}.csv?{days}"))
    assert [(row["age_weeks"], row["index"]) for row in table(visitor.get(f"/exports/weeks.csv?{days}"))] == [
        ("18", "20.0"),
        ("19", "20.0"),
        ("20", "40.0"),
    ]
    report = visitor.read(f"/report?house=h1&first={ago(6)}&last={ago(0)}")
    assert "Index 40.0" in report
    assert "h1/a1/L001-1 20,160 10,080 168" in report
    families = text_string_to_metric_families(Exporter(console).page().decode())
    samples = {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}
    assert (samples["flockear_house_index", "h1", "dark"], samples["flockear_flock_age_days", "h1"]) == (60, 146)
    assert samples["flockear_column_bouts_per_hour", "a1", "001", "h1"] == 1440 / 8 / 24


def test_without_a_placement_it_counts_by_cages_and_says_so(console, visitor, ago):
    assert "Not heard" in visitor.read("/houses")
    keep_days(console, [ago(1)], bouts=lambda _: (64, 128))
    assert "62.5 bouts per 1,000 cages" in visitor.read("/houses")
    assert "Enter their placement" in visitor.read("/houses")
    assert table(visitor.get("/exports/days.csv"))[0]["index"] == ""


def test_every_map_tells_not_heard_from_zero(console, visitor, ago):
    keep_days(console, [ago(2)], bouts=lambda _: (0, 0))
    for path in ("/houses/h1/map?last={}", "/aisles/h1/a1?day={}", "/report?house=h1&first={0}&last={0}"):
        quiet, unheard = (re.search(r"<figure.*</figure>", visitor.page(path.format(ago(n))), re.S)[0] for n in (2, 1))
        assert ('<rect class="heat-1"' in quiet, '<rect class="heat-1"' in unheard) == (False, True)
        assert [bool(re.search(r'<path class="heat0" d="M', drawn)) for drawn in (quiet, unheard)] == [True, False]


def test_the_map_shows_an_incident_spread_from_its_origin_and_needs_no_redis(console, ago):
    console = replace(console, store=Store(f"redis://{LOOPBACK}:{free_port()}", make_farm(aisles=3)))
    seed_history(console.farm, console.folder.path, flock_weeks=6)
    visitor = Visitor(console).log_in()
    pages = [visitor.page(f"/houses/h1/map?step={42 - days}") for days in (17, 16, 8, 3)]
    assert [page.count('<circle class="origin"') for page in pages] == [0, 1, 1, 0]
    assert [page.count('<path class="extent"') for page in pages] == [0, 1, 3, 0]
    assert "Against the last flock at this age" in visitor.read("/houses/h1")
    assert "It began in h1/a2/R" in visitor.read(f"/report?house=h1&first={ago(300)}&last={ago(0)}")


def test_visits_are_exported_for_the_chosen_days_only(console, visitor, ago):
    for form in "ab":
        visitor.post("/visits", form=form, spike="", place=SICK, finding="nothing", note=form)
    with console.folder.db as db:
        db.execute("UPDATE visits SET at_s = at_s - 5 * 86400 WHERE form = 'a'")
    asked = ("", f"?first={ago(6)}&last={ago(4)}", f"?first={ago(1)}&last={ago(0)}")
    notes = [[row["note"] for row in table(visitor.get(f"/exports/visits.csv{days}"))] for days in asked]
    assert notes == [["a", "b"], ["a"], ["b"]]


def test_too_many_rows_are_refused_with_a_way_out(console, visitor, ago, monkeypatch):
    keep_days(console, [ago(1), ago(2)])
    monkeypatch.setattr(tables, "MAX_ROWS", 200)
    path = f"/exports/counts.csv?first={ago(2)}&last={ago(1)}&by="
    assert "count them all together" in visitor.get(path + "day").text
    assert len(table(visitor.get(path + "all"))) == 128


def test_the_token_reads_the_json_and_does_nothing_else(console, visitor):
    program = Visitor(console).client
    assert program.get("/api/v1/days", headers=BEARER).json == []
    for client, headers in ((program, {}), (program, {"Authorization": "Bearer wrong"}), (visitor.client, {})):
        refused = client.get("/api/v1/days", headers=headers)
        assert (refused.status_code, list(refused.json)) == (401, ["error"])
    assert program.get("/houses/h1", headers=BEARER).status_code == 302
    assert program.post("/api/v1/diary", headers=BEARER).status_code in (401, 405)
    assert "2027-01-31" in program.get("/api/v1/days?first=soon", headers=BEARER).json["error"]
    assert TOKEN not in visitor.page("/exports")
