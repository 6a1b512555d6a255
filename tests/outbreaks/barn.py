"""A small farm, and the messages that its arrays would send."""

import random
from datetime import UTC, datetime

from flockear.audio import RATE
from flockear.farm import Farm
from flockear.farm.cages import aisle_cages
from flockear.messages import Located, Sound, Sounds

HOUR = 3600
START = int(datetime(2026, 3, 1, tzinfo=UTC).timestamp())
SICK, BESIDE = "h1/a1/L007-3", "h1/a1/L008-3"


def farm_settings(*, aisles=1, columns=16, arrays_at_m=(4.8,), timezone="UTC", **house):
    def aisle(name):
        mics = [[-4, -0.5, 2.7], [-1.4, 0.5, 0.4], [1.4, -0.5, 0.4], [4, 0.5, 2.7]]
        arrays = [
            {"id": f"h1-{name}" + "b" * n, "source": "none.wav", "channels": [0, 1, 2, 3]}
            | {"mics_m": [[x + at, y, z] for x, y, z in mics]}
            for n, at in enumerate(arrays_at_m)
        ]
        sizes = {"width_m": 0.6, "height_m": 0.6, "depth_m": 0.5, "floor_gap_m": 0.3}
        return {"id": name, "width_m": 1.1, "cages": {"columns": columns, "tiers": 4, **sizes}, "arrays": arrays}

    house |= {"id": "h1", "lights_on": "04:00", "lights_off": "20:00", "temperature_c": 20}
    return {"timezone": timezone, "houses": [house | {"aisles": [aisle(f"a{n + 1}") for n in range(aisles)]}]}


def make_farm(**settings):
    return Farm.model_validate(farm_settings(**settings))


def cough(at_s, cage=SICK, *, probability=0.9, array=None, outcome="placed", candidates=None, **fields):
    start = round(at_s * RATE)
    array = array or "h1-" + (cage or SICK).split("/")[1]
    span = {"array": array, "start_sample": start, "end_sample": start + 3200, **fields}
    if cage is None:
        return Located(**span, cough_probability=0.9, model="m", outcome=outcome)
    where = {"cage": cage, "cage_probability": probability, "candidates": candidates or {cage: probability}}
    return Located(**span, cough_probability=0.9, model="m", outcome=outcome, **where)


def chunks(start_s, seconds, coughs=(), *, array="h1-a1", length_s=5, calls=(), faults=None, **fields):
    """`calls` are (time in seconds, behaviour)."""
    tagged = [(c.start_sample, "cough", None) for c in coughs if c.array == array]
    tagged += [(round(at_s * RATE), "normal", behavior) for at_s, behavior in calls]
    first, length = round(start_s * RATE), round(length_s * RATE)
    held = [[] for _ in range(round(seconds / length_s))]
    for at, label, behavior in tagged:
        sound = Sound(start_sample=at, end_sample=at + 3200, label=label, cough_probability=0.5, behavior=behavior)
        held[(at - first) // length].append(sound)
    return [
        Sounds(
            array=array,
            start_sample=first + n * length,
            end_sample=first + (n + 1) * length,
            sounds=sounds,
            faults=faults or {},
            **{"model": "m"} | fields,
        )
        for n, sounds in enumerate(held)
    ]


def short_outbreak(start_s=START, *, seconds=180, seed=0, strays=2):
    """A few minutes of one aisle: a bout every 15-20 s in SICK, of which some are misplaced, and a few elsewhere."""
    rng, house = random.Random(seed), make_farm().houses[0]
    bouts, at_s = [], rng.uniform(0, 15)
    while at_s < seconds - 2:
        bouts.append([at_s, SICK])
        at_s += rng.uniform(15, 20)
    for bout in rng.sample(bouts, strays):
        bout[1] = BESIDE
    others = [str(cage) for cage in aisle_cages(house, house.aisles[0]) if str(cage) != SICK]
    bouts += [[rng.uniform(0, seconds - 2), cage] for cage in rng.sample(others, 8)]
    coughs = [cough(start_s + at_s + 0.4 * n, cage) for at_s, cage in bouts for n in range(rng.randint(1, 3))]
    coughs.sort(key=lambda located: located.start_sample)
    return coughs, chunks(start_s, seconds, coughs)


def healthy_hours(start_s, hours, *, aisles=1, bouts_per_hour=0.3, seed=0):
    rng, house = random.Random(seed), make_farm(aisles=aisles).houses[0]
    cages = [str(cage) for aisle in house.aisles for cage in aisle_cages(house, aisle)]
    count = round(bouts_per_hour * len(cages) * hours)
    times_s = sorted(start_s + rng.uniform(0, hours * HOUR - 1) for _ in range(count))
    return [cough(at_s, rng.choice(cages)) for at_s in times_s]


def send(store, messages):
    for message in messages:
        (store.add_located if isinstance(message, Located) else store.add_sounds)(message)
