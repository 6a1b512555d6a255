import pickle
import re

import numpy as np
import pytest
from markupsafe import Markup

from flockear.audio import RATE, Pcm
from flockear.farm import Farm
from flockear.farm.cages import aisle_cages
from flockear.pipeline.summary import summary_lines
from flockear.report.listened import Minute
from flockear.report.timeline import Clock, Timeline
from flockear.simulation.speech import talk
from tests.report.reports import NOON, PCM, SICK, SPIKES, farm_of, listen, outbreak, report_of, spike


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
    assert headline(written(outbreak(), [spike("h1/a1/L001-1")])) == "Walk to cage h1/a1/L001-1"
    assert headline(written(outbreak(), [spike()])) == "Coughing is up, in no one cage"
    in_a_stretch = spike(scope="stretch", stretch_m=(3, 9))
    assert headline(written(outbreak(), [in_a_stretch])) == "Walk to h1/a1, 3 to 9 m along"
    assert headline(written(outbreak())) == f"Most coughs: cage {SICK}"
    quiet = report_of(farm_of())
    assert headline(written(quiet)) == "Nothing was heard"
    listen(quiet, 0, 60)
    assert headline(written(quiet)) == "No coughs in 1 min"
    listen(quiet, 60, 120, [(65, SICK)])
    assert headline(written(quiet)) == "No cage stands out"


def test_a_cough_has_the_farms_time_and_its_offset_and_a_fault_the_cards_channel(written):
    text = Markup(written(outbreak(), SPIKES).replace("<", " <")).striptags()
    assert "04 Mar 20:01:05 1:05 into night.wav" in text
    assert "h1-a1 3 dead 4 min" in text
    assert "foraging 3" in text


def test_without_a_farm_there_is_no_wall_and_without_a_date_no_1970(written):
    report = report_of(None)
    listen(report, 0, 90, [(61, None)], start=0)
    html = written(report)
    assert headline(html) == "1 cough in 1 min 30 s"
    assert ('class="wall"' in html, "Jan 1970" in html, html.count("<audio")) == (False, False, 1)


def test_rates_are_over_the_time_that_was_heard():
    minute = 60 * RATE
    heard = [Minute(NOON, NOON + 30 * minute + minute // 2, None), Minute(NOON + 40 * minute, NOON + 60 * minute, 0.5)]
    onsets = [sample for start, end, share in heard for sample in range(start, end, (20 if share else 10) * RATE)]
    timeline = Timeline(heard, onsets, [], Clock(farm_of(timezone="Asia/Kathmandu").timezone))
    assert [bar.per_minute if bar.is_heard else None for bar in timeline.bars] == [6] * 31 + [None] * 9 + [6] * 20
    assert timeline.ticks() == [(0, "17:45"), (0.25, "18:00"), (0.5, "18:15"), (0.75, "18:30"), (1, "18:45")]


def test_a_big_house_keeps_few_clips_and_among_them_a_late_spikes(written):
    farm = farm_of(250, 8, aisles=8)
    report, rng = report_of(farm), np.random.default_rng(0)
    for aisle in farm.houses[0].aisles:
        cages = aisle_cages(farm.houses[0], aisle)
        coughs = [(rng.uniform(0, 3000), str(cages[index])) for index in rng.integers(len(cages), size=400)]
        listen(report, 0, 3000, coughs, array=f"h1-{aisle.id}")
    listen(report, 3000, 3060, [(3000 + second, SICK) for second in range(30)])
    html = written(report, SPIKES)
    assert len(pickle.dumps(report)) < 4e6  # every clip would be 50 MB
    assert len(html) < 3e6
    assert re.search(f"<summary>{SICK} <[^>]*>8 of 3. coughs", html)
    assert f"holds {html.count('<audio')} of 3,230 coughs" in html
    assert "</i> not heard" in html  # most of each aisle


def said(report, html):
    """The summary and the page, as one text."""
    return " ".join(
        [*summary_lines(report.tally, []), Markup(html.partition("<main>")[2].replace("<", " <")).striptags()]
    )


@pytest.mark.parametrize(
    ("minutes", "gap"),
    [
        ([[0] * 4], "The flock could not be heard"),
        ([[0.9] * 4, [0.02] * 4], "1 min could not be heard"),
        ([[0, 0, 0.9, 0.9]], "cages could not be heard"),
        ([[0.3] * 4], "only about 30% of coughs could be heard"),
    ],
)
def test_what_was_not_heard_is_never_called_quiet(written, minutes, gap):
    report = report_of(farm_of())
    for number, hearing in enumerate(minutes):
        listen(report, 60 * number, 60 * number + 60, hearing=hearing)
    html = written(report)
    assert said(report, html).count(gap) == 2
    assert not re.search("no spike|no coughs", said(report, html), re.IGNORECASE)
    assert 'card calm"' not in html
    assert ("</i> not heard" in html) == (0 <= min(minutes[-1]) < 0.1)


def test_what_was_heard_well_is_called_quiet_until_a_file_cannot_be_read(written):
    report = report_of(farm_of())
    listen(report, 0, 60, hearing=[0.9] * 4)
    assert re.search("90% of ordinary.*No spike.*No coughs in 1 min", said(report, written(report)), re.DOTALL)
    report.tally.failures.append("<b>.wav: the file is empty")
    assert "<li>&lt;b&gt;.wav: the file is empty" in written(report)
    assert not re.search("no spike|no coughs", said(report, written(report)), re.IGNORECASE)


def test_the_summary_and_the_page_agree_on_a_call_of_several_syllables(written):
    report = report_of(None)
    listen(report, 0, 60, sounds=[{"label": "normal"}, {"label": "normal", "continues_call": True}])
    assert re.search("2 normal.*Normal calls 2 ", said(report, written(report)))


def test_coughs_without_a_cage_are_shown_along_their_stretch(written):
    report = report_of(farm_of(70))
    listen(report, 0, 60, [(1, (-3, 2)), (2, (50, 60)), *((10 + n, (18.1, 23.9)) for n in range(9))])
    html = written(report)
    assert headline(html) == "Most coughs: h1/a1, 18 to 24 m along"
    assert (said(report, html).count("only against earlier days"), 'card calm"' in html) == (2, False)
    assert "     9  h1/a1, 18 to 24 m along (cage unknown)" in summary_lines(report.tally, [])
    assert re.search(r'class="stretches".*?<path class="heat5" d="M30 0H40', html, re.DOTALL)


def test_an_aviary_has_zones_and_a_cough_with_no_place_has_its_aisle(written):
    tree = farm_of().model_dump(mode="json")
    tree["houses"][0]["aisles"][0]["cages"]["kind"] = "aviary"
    report = report_of(Farm.model_validate(tree))
    listen(report, 0, 60, [(1, SICK), (2, SICK), (3, (1, 2)), (4, None)], hearing=[0.9, 0.9, 0, 0])
    text = said(report, written(report, SPIKES))
    assert f"Walk to zone {SICK}" in text
    assert "1  h1/a1 (too unclear to place along it)" in text
    assert "Aisle, where no more is known Count h1/a1 1" in text
    assert not re.findall(r".{20}\bcages?\b", text, re.IGNORECASE)


def test_dead_microphones_are_not_heard_even_by_a_model_that_measures_no_hearing(written):
    report = report_of(farm_of())
    listen(report, 0, 60, faults=dict.fromkeys(range(4), "dead"))
    assert said(report, written(report)).count("The flock could not be heard") == 2


def test_without_a_farm_the_summary_still_says_what_is_missing():
    report = report_of(None)
    listen(report, 0, 60, hearing=[0.9])
    report.tally.failures.append("a.wav: the file is empty")
    assert "The counts are incomplete: 1 file could not be read." in summary_lines(report.tally, [])


def test_a_cough_during_speech_is_counted_but_neither_played_nor_pictured(written):
    voice = 0.02 * talk(np.random.default_rng(0), 3)[RATE : RATE + PCM.frames, None]
    report = report_of(farm_of())
    listen(report, 0, 60, [(1, SICK)])
    listen(report, 60, 120, [(61, SICK)], pcm=Pcm.from_audio((PCM.audio() + voice).astype(np.float32)))
    html = written(report)
    assert (html.count("<audio"), html.count("<img")) == (1, 1)
    assert "holds 1 of 2 coughs" in html
    assert "1 clip left out" in html
