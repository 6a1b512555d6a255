import io
import re
import time
import zipfile
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import pytest
import soundfile

from deploy.local.processes import LOOPBACK, free_port
from flockear.training.corpus import read_corpus
from flockear_services.console.chores import Chores
from flockear_services.console.reviews import resync_rejections, sync_verdicts
from flockear_services.console.sounds import add_located
from flockear_services.counts.store import Store
from tests.console.site import Visitor, raise_spike, stored, table
from tests.outbreaks.barn import SICK, START, cough

PAGE = f"/cages/{SICK}"


def ids_in(folder, cage):
    return [row["id"] for row in folder.db.execute("SELECT id FROM sounds WHERE cage = ?", (cage,))]


def spikes_after(evaluator):
    evaluator.evaluate(time.time())
    return [spike.cages for spike in evaluator.store.open_spikes()]


def test_rejecting_its_coughs_clears_a_spike_and_undoing_that_brings_it_back(console, visitor):
    evaluator, sounds = raise_spike(console), ids_in(console.folder, SICK)
    assert f'href="{PAGE}"' in visitor.page("/")
    seen = ""
    for verdict, expected in ("cough", [[SICK]]), ("noise", []), ("", [[SICK]]), ("normal", []), ("unsure", [[SICK]]):
        for sound in sounds:
            assert visitor.post(f"/sounds/{sound}", verdict=verdict, seen=seen).status_code == 303
        seen = verdict
        assert spikes_after(evaluator) == expected, verdict
        assert ("Cough spike" in visitor.page(PAGE)) == bool(expected)


def test_a_false_alarm_spares_judged_and_later_coughs_and_can_be_undone(console, visitor):
    evaluator, confirmed = raise_spike(console), ids_in(console.folder, SICK)[0]
    visitor.post(f"/sounds/{confirmed}", verdict="cough")
    shown = {name: visitor.field(PAGE, name) for name in ("spike", "last_id")}
    visitor.post(f"{PAGE}/dismiss", **shown | {"spike": "an earlier one"})
    assert spikes_after(evaluator) == [[SICK]]
    add_located(console.folder, cough(time.time()), UTC)
    visitor.post(f"{PAGE}/dismiss", **shown)
    kept = console.folder.db.execute("SELECT verdict FROM sounds WHERE cage = ? AND verdict IS NOT 'dismissed'", [SICK])
    assert [row["verdict"] for row in kept] == ["cough", None]
    assert spikes_after(evaluator) == []
    assert "1 review from" in visitor.page("/review")
    visitor.post(f"{PAGE}/restore", at_s=visitor.field(PAGE, "at_s"))
    assert spikes_after(evaluator) == [[SICK]]


def test_rejections_made_while_redis_is_away_count_once_it_is_back(console):
    evaluator = raise_spike(console)
    visitor = Visitor(replace(console, store=Store(f"redis://{LOOPBACK}:{free_port()}", console.farm))).log_in()
    assert visitor.get("/").status_code == 503
    assert "Spikes cannot be seen" in visitor.page(PAGE)
    for sound in ids_in(console.folder, SICK):
        visitor.post(f"/sounds/{sound}", verdict="noise")
    assert spikes_after(evaluator) == [[SICK]]
    told = sync_verdicts(console.folder, console.store, 100)
    assert spikes_after(evaluator) == []
    assert sync_verdicts(console.folder, console.store, 100) == 0
    resync_rejections(console.folder)
    assert sync_verdicts(console.folder, console.store, 100) == told


def test_a_visits_note_stays_text_on_pages_and_in_a_spreadsheet(console, visitor):
    raise_spike(console)
    note, spike = '=1+1 <script>alert("é")</script>', console.store.open_spikes()[0]
    visitor.post("/visits", form="f", spike=spike.id, place=SICK, finding="sick", note=note)
    for path in ("/", PAGE, "/aisles/h1/a1"):
        assert "&lt;script&gt;alert" in visitor.page(path)
        assert "<script>alert" not in visitor.page(path)
    (row,) = table(visitor.get("/exports/visits.csv"))
    assert (row["place"], row["finding"], row["note"]) == (SICK, "Sick birds found", "'" + note)
    visitor.post("/visits/1/remove")
    assert table(visitor.get("/exports/visits.csv")) == []


def test_the_vets_counts_leave_out_rejected_coughs(console, visitor):
    evaluator, sounds = raise_spike(console), ids_in(console.folder, SICK)
    visitor.post(f"/sounds/{sounds[0]}", verdict="noise")
    evaluator.evaluate(time.time())
    Chores(console, url="", digest_at=None).copy_days()
    today = datetime.now(UTC).date()
    for by in ("day", "hour", "all"):
        rows = table(visitor.get(f"/exports/counts.csv?first={today - timedelta(1)}&last={today}&by={by}"))
        assert [int(row["coughs"]) for row in rows if row["cage"] == SICK] == [len(sounds) - 1]
    assert f"<title>{SICK}: {len(sounds) - 1} coughs</title>" in visitor.page(PAGE)


def test_the_trainer_reads_exported_reviews_and_keeps_each_night_in_one_split(console, visitor, tmp_path):
    said = {}
    for number, verdict in enumerate(["cough", "normal", "noise", "unsure", ""] * 3):
        sound = stored(console.folder, START + number // 5 * 86_400 + number)
        visitor.post(f"/sounds/{sound}", verdict=verdict)
        said[sound] = verdict
    zipfile.ZipFile(io.BytesIO(visitor.get("/exports/reviews.zip").data)).extractall(tmp_path)
    corpus = read_corpus([tmp_path / "reviews"])
    assert {int(one.path.stem): one.label for one in corpus} == {
        k: v for k, v in said.items() if v not in ("unsure", "")
    }
    assert len({(one.group, one.split) for one in corpus}) == 3
    assert date.fromisoformat(corpus[0].group) == date(2026, 2, 28)


def test_a_clip_is_served_whole_and_in_ranges_until_its_file_is_damaged(console, visitor):
    sound = stored(console.folder, START)
    whole = visitor.get(f"/sounds/{sound}.wav").data
    assert 0.4 < soundfile.info(io.BytesIO(whole)).duration < 0.6
    part = visitor.get(f"/sounds/{sound}.wav", headers={"Range": "bytes=0-1"})
    assert (part.status_code, part.data) == (206, whole[:2])
    console.folder.clip_path(sound).write_bytes(b"")
    assert visitor.get(f"/sounds/{sound}.png").status_code == 404


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/cages/h1/a1/L099-1", 404),
        ("/cages/h1/a9/L001-1", 404),
        ("/cages/<b>", 404),
        ("/aisles/h2/a1", 404),
        (f"/sounds/{10**30}.wav", 404),
        (f"{PAGE}?before=soon", 400),
        (f"/review?last={10**30}", 400),
        ("/houses/h9", 404),
        ("/houses/h1?flock=soon", 400),
        ("/houses/h1/map?step=-1", 400),
        ("/houses/h1/map?last=0001-01-01", 400),
        ("/houses/h1/diary?kind=party", 404),
        ("/aisles/h1/a1?day=9999-12-31", 400),
        ("/report?house=h1&first=2001-01-01&last=2027-01-01", 400),
        ("/exports/secrets.csv", 404),
        ("/exports/counts.csv?first=2027-01-01&last=2027-01-01&by=minute", 400),
        ("/exports/counts.csv", 400),
        ("/exports/counts.csv?first=2027-01-02&last=2027-01-01&by=day", 400),
        ("/exports/counts.csv?first=0001-01-01&last=0001-01-01&by=day", 400),
        ("/exports/counts.csv?first=9999-12-31&last=9999-12-31&by=day", 400),
    ],
)
def test_a_bad_address_gets_a_page_that_says_so(visitor, path, status):
    response = visitor.get(path)
    assert response.status_code == status
    assert re.search(r'id="reason">[^<]{10,}</p>', response.text)


def test_bad_forms_change_nothing(console, visitor):
    sound = stored(console.folder, START)
    assert visitor.post(f"/sounds/{sound}", verdict="dismissed").status_code == 400
    assert visitor.post(f"/sounds/{sound + 1}", verdict="cough").status_code == 404
    assert visitor.post("/visits", form="f", spike="s", place=SICK, finding="sick", note="x" * 501).status_code == 400
    assert (
        visitor.post("/visits", form="f", spike="s", place=SICK, finding="sick", note="x" * 50_000).status_code == 413
    )
    assert "0 reviews" in visitor.page("/review")
    assert table(visitor.get("/exports/visits.csv")) == []
