import pickle
import re

import numpy as np
import pytest
from markupsafe import Markup

from flockear.audio import RATE
from flockear.farm.cages import aisle_cages
from flockear.report.page import Report
from flockear.report.timeline import Clock, Timeline
from tests.report.reports import NOON, SICK, SPIKES, cough, farm_of, listen, outbreak


@pytest.fixture
def written(tmp_path):
    def write(report, spikes=()):
        report.write(tmp_path / "report.html", list(spikes))
        return (tmp_path / "report.html").read_text("utf-8")

    return write


def headline(html):
    return Markup(re.search("<h1>.*</h1>", html)[0]).striptags()


def test_it_sends_nobody_walking_without_a_spike(written):
    assert headline(written(outbreak(), SPIKES)) == f"Walk to cage {SICK}"
    assert headline(written(outbreak(), [("up", ["h1/a1/L001-1"])])) == "Walk to cage h1/a1/L001-1"
    assert headline(written(outbreak(), [("the house is up", [])])) == "Coughing is up, in no one cage"
    assert headline(written(outbreak())) == f"Most coughs: cage {SICK}"
    quiet = Report(farm_of())
    assert headline(written(quiet)) == "Nothing was heard"
    listen(quiet, 0, 60)
    assert headline(written(quiet)) == "No coughs in 1 min"
    cough(quiet, 5, SICK)
    assert headline(written(quiet)) == "No cage stands out"


def test_a_cough_has_the_farms_time_and_its_offset_and_a_fault_the_cards_channel(written):
    text = Markup(written(outbreak(), SPIKES).replace("<", " <")).striptags()
    assert "04 Mar 20:01:05 1:05 into night.wav" in text
    assert "h1-a1 3 dead 4 min" in text
    assert "foraging 3" in text


def test_without_a_farm_there_is_no_wall_and_without_a_date_no_1970(written):
    report = Report(None)
    listen(report, 0, 90, start=0)
    cough(report, 61, None, start=0)
    html = written(report)
    assert headline(html) == "1 cough in 1 min 30 s"
    assert ('class="wall"' in html, "Jan 1970" in html, html.count("<audio")) == (False, False, 1)


def test_rates_are_over_the_time_that_was_heard():
    minute = 60 * RATE
    heard = [[NOON, NOON + 30 * minute + minute // 2], [NOON + 40 * minute, NOON + 60 * minute]]
    onsets = [sample for start, end in heard for sample in range(start, end, 10 * RATE)]
    timeline = Timeline(heard, onsets, [], Clock(farm_of(timezone="Asia/Kathmandu").timezone))
    assert [bar.per_minute if bar.heard_s else None for bar in timeline.bars] == [6] * 31 + [None] * 9 + [6] * 20
    assert timeline.ticks() == [(0, "17:45"), (0.25, "18:00"), (0.5, "18:15"), (0.75, "18:30"), (1, "18:45")]


def test_a_big_house_keeps_few_clips_and_among_them_a_late_spikes(written):
    farm = farm_of(250, 8, aisles=8)
    report, rng = Report(farm), np.random.default_rng(0)
    for aisle in farm.houses[0].aisles:
        listen(report, 0, 36_000, array=f"h1-{aisle.id}")
        cages = aisle_cages(farm.houses[0], aisle)
        for index in rng.integers(len(cages), size=400):
            cough(report, rng.uniform(0, 35_000), str(cages[index]), array=f"h1-{aisle.id}")
    for second in range(30):
        cough(report, 35_000 + second, SICK)
    html = written(report, SPIKES)
    assert len(pickle.dumps(report)) < 4e6  # every clip would be 50 MB
    assert len(html) < 3e6
    assert re.search(f"<summary>{SICK} <[^>]*>8 of 3. coughs", html)
    assert f"holds {html.count('<audio')} of 3,230 coughs" in html
    assert "</i> not covered" in html  # most of each aisle
