import numpy as np
import pytest

from flockear.audio import RATE
from flockear.audio.dating import Dated
from flockear.chunking.chunks import SPAN
from flockear.errors import InputError
from flockear.messages import Located, Sounds
from flockear.outbreaks.settle import settle
from flockear.pipeline import settling
from flockear.pipeline.recording import Recording
from flockear.pipeline.settling import settled
from flockear.pipeline.stages import Findings
from tests.report.reports import NOON, farm_of

FARM = farm_of(aisles=2)
CHUNKS = 30  # in each file


def cough(aisle, onset, random):
    first, second = random.permutation([f"h1/{aisle}/L007-3", f"h1/{aisle}/L008-3"]).tolist()
    where = {"outcome": "placed", "cage": first, "cage_probability": 0.5} if random.random() < 0.6 else {}
    return Located(
        **{"array": f"h1-{aisle}", "model": "m", "cough_probability": 0.9, "outcome": "unclear"} | where,
        start_sample=onset,
        end_sample=onset + 1600,
        position_m=(4, 0.6, 1.8),
        candidates={first: 0.5, second: 0.4},
        clarity_db=random.uniform(0, 20),
    )


def night(seed, aisles=("a1", "a2")):
    """Each aisle's recorder writes three files in a row, at its own times. Both hear most of the coughs."""
    random, found = np.random.default_rng(seed), []
    onsets = np.sort(NOON + random.integers(0, 3 * CHUNKS * SPAN, 200)).tolist()
    for aisle in aisles:
        began = NOON + int(random.integers(0, 60 * RATE))
        coughs = [cough(aisle, onset, random) for onset in onsets if random.random() < 0.8]
        for first in range(began, began + 3 * CHUNKS * SPAN, CHUNKS * SPAN):
            recording = Recording(None, [], Dated(first, CHUNKS * SPAN, ""))
            for start in range(first, first + CHUNKS * SPAN, SPAN):
                sounds = Sounds(array=f"h1-{aisle}", start_sample=start, end_sample=start + SPAN, model="m", sounds=[])
                located = [one for one in coughs if 0 <= one.start_sample - start < SPAN]
                found.append((recording, Findings(sounds, [], located)))
    found.sort(key=lambda pair: pair[0].start_sample)
    return found, list(dict.fromkeys(recording for recording, _ in found))


def places(found):
    return [place for _, findings in found for place in findings.located]


@pytest.mark.parametrize(("seed", "in_memory"), [(0, 128), (1, 7), (2, 1)])
def test_coughs_are_settled_across_files_as_if_all_were_known_at_once(monkeypatch, seed, in_memory):
    monkeypatch.setattr(settling, "MAX_IN_MEMORY", in_memory)
    found, recordings = night(seed)
    results = list(settled(found, recordings, FARM))
    assert [(recording, findings.sounds) for recording, findings in results] == [(r, f.sounds) for r, f in found]
    assert places(results) == settle(places(found), FARM)
    assert sum(place.outcome == "neighbour" for place in places(results)) > 20


def test_one_recorders_findings_are_held_for_about_a_minute():
    found, recordings = night(0, ["a1"])
    unread = iter(found)
    next(settled(unread, recordings, FARM))
    assert len(list(unread)) > len(found) - 16


def test_what_was_found_before_an_error_comes_before_it():
    found, recordings = night(0)

    def damaged():
        yield from found[:40]
        raise InputError("damaged")

    results = []
    with pytest.raises(InputError):
        results.extend(settled(damaged(), recordings, FARM))
    assert places(results) == settle(places(found[:40]), FARM)
