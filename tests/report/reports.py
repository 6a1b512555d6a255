"""Reports of made-up findings."""

from datetime import UTC, datetime

import numpy as np

from flockear.audio import RATE, Pcm
from flockear.farm import Farm
from flockear.messages import Cough, Located, Sound, Sounds
from flockear.outbreaks.spike import Spike
from flockear.report.page import Report
from flockear.report.tally import Tally
from flockear.simulation.examples import example_farm
from flockear.simulation.sounds import synthesise

NOON = int(datetime(2026, 3, 4, 12, tzinfo=UTC).timestamp()) * RATE
SICK = "h1/a1/R007-3"


def spike(*cages, **more):
    noon = datetime.fromtimestamp(NOON // RATE, UTC)
    where = {"scope": "cage" if cages else "house", "house": "h1", "aisle": "a1", "cages": list(cages)} | more
    return Spike(id="s", **where, bouts=9, expected=0.1, since=noon, time=noon)


SPIKES = [spike(SICK)]

_rng = np.random.default_rng(0)
_wave = np.pad(synthesise("cough", _rng), (3200, 1600))
PCM = Pcm.from_audio((0.01 * _wave[:, None] + _rng.normal(0, 0.001, (len(_wave), 4))).astype(np.float32))


def farm_of(columns=16, tiers=4, aisles=1, timezone="Asia/Shanghai", channels=(0, 1, 2, 3)):
    """Aisle aN has an array h1-aN at its start, and h1-aN-K every 10 m after."""
    tree = example_farm().model_dump(mode="json") | {"timezone": timezone}
    (aisle,) = tree["houses"][0]["aisles"]
    (array,) = aisle["arrays"]
    tree["houses"][0]["aisles"] = [
        aisle
        | {"id": f"a{n}", "cages": aisle["cages"] | {"columns": columns, "tiers": tiers}}
        | {
            "arrays": [
                array
                | {"id": f"h1-a{n}" + (f"-{k}" if k else ""), "channels": channels}
                | {"mics_m": [(x + 10 * k, y, z) for x, y, z in array["mics_m"]]}
                for k in range(max(columns * 6 // 100, 1))
            ]
        }
        for n in range(1, aisles + 1)
    ]
    return Farm.model_validate(tree)


def report_of(farm):
    return Report(Tally(farm))


def listen(
    report, from_s, to_s, coughs=(), *, file="night.wav", array="h1-a1", start=NOON, sounds=(), pcm=PCM, **heard
):
    """Minute by minute. Each cough is its second and its cage, its stretch or None. `heard` goes into each Sounds."""
    for first_s in range(from_s, to_s, 60):
        span = {"start_sample": start + first_s * RATE, "end_sample": start + min(first_s + 60, to_s) * RATE}
        tagged = [Sound(**span, cough_probability=0, **sound) for sound in sounds if first_s == from_s]
        found = [_cough(array, start + int(s * RATE), place, pcm) for s, place in coughs if 0 <= s - first_s < 60]
        tagged += [sound for sound, _, _ in found]
        located = [located for _, _, located in found if report.farm]
        report.tally.add(file, Sounds(array=array, **span, model="m1", sounds=tagged, **heard), located)
        for _, cough, place in found:
            report.samples.add(file, cough, place if report.farm else None)


def _cough(array, onset, place, pcm):
    span = {"start_sample": onset, "end_sample": onset + 1600, "cough_probability": 0.9}
    where = {"outcome": "unclear", "stretch_m": place}
    if isinstance(place, str):
        where = {"outcome": "placed", "cage": place, "cage_probability": 0.8}
    cough = Cough(array=array, **span, model="m1", pcm=pcm, pcm_start_sample=onset - 3200)
    return Sound(**span, label="cough"), cough, Located(array=array, **span, model="m1", **where)


def outbreak(file="night.wav"):
    """Ten minutes with the fifth and sixth unheard, 20 coughs from SICK and 3 others."""
    report = report_of(farm_of(channels=(1, 2, 3, 4)))
    calls = [{"label": "normal", "behavior": "foraging"}, {"label": "noise"}]
    strays = [(65, "h1/a1/L001-1"), (130, "h1/a1/L016-4"), (200, None)]
    listen(report, 0, 240, strays, file=file, sounds=calls * 3, hearing=[1] * 4)
    listen(report, 240, 360, file=file, hearing=[0] * 4)
    listen(report, 360, 600, [(365 + 9 * n, SICK) for n in range(20)], file=file, faults={2: "dead"}, hearing=[1] * 4)
    return report
