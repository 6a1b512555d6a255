"""Reports of made-up findings."""

from datetime import UTC, datetime

import numpy as np

from flockear.audio import RATE, Pcm
from flockear.farm import Farm
from flockear.messages import Cough, Located, Sound, Sounds
from flockear.report.page import Report
from flockear.simulation.examples import example_farm
from flockear.simulation.sounds import synthesise

NOON = int(datetime(2026, 3, 4, 12, tzinfo=UTC).timestamp()) * RATE
SICK = "h1/a1/R007-3"
SPIKES = [(f"{SICK} coughed far more than its neighbours", [SICK])]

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


def listen(report, from_s, to_s, *, file="night.wav", array="h1-a1", faults=None, sounds=(), start=NOON):
    span = {"start_sample": start + from_s * RATE, "end_sample": start + to_s * RATE}
    tagged = [Sound(**span, cough_probability=0, **sound) for sound in sounds]
    report.add_sounds(file, Sounds(array=array, **span, model="m1", sounds=tagged, faults=faults or {}))


def cough(report, at_s, cage, *, file="night.wav", array="h1-a1", start=NOON):
    onset = start + int(at_s * RATE)
    common = {
        "array": array,
        "start_sample": onset,
        "end_sample": onset + 1600,
        "cough_probability": 0.9,
        "model": "m1",
    }
    located = Located(**common, outcome="placed" if cage else "unclear", cage=cage, cage_probability=cage and 0.8)
    report.add_cough(file, Cough(**common, pcm=PCM, pcm_start_sample=onset - 3200), located if report.farm else None)


def outbreak(file="night.wav"):
    """Ten minutes with the fifth and sixth unheard, 20 coughs from SICK and 3 others."""
    report = Report(farm_of(channels=(1, 2, 3, 4)))
    calls = [{"label": "normal", "behavior": "foraging"}, {"label": "noise"}]
    listen(report, 0, 240, file=file, sounds=calls * 3)
    listen(report, 360, 600, file=file, faults={2: "dead"})
    for index in range(20):
        cough(report, 365 + 9 * index, SICK, file=file)
    for at_s, cage in ((65, "h1/a1/L001-1"), (130, "h1/a1/L016-4"), (200, None)):
        cough(report, at_s, cage, file=file)
    return report
