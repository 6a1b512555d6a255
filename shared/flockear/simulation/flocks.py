"""Weeks of a simulated house's coughs and calls, with or without an outbreak. Every rate here is an assumption."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from flockear.audio import RATE
from flockear.farm import Farm
from flockear.farm.cages import aisle_cages
from flockear.ndarrays import Doubles
from flockear.outbreaks.hours import CERTAIN, HOUR_S, HOUR_SAMPLES, RECORD, Hour, cage_code, hour_of

FIRST_HOUR = hour_of(datetime(2026, 5, 4, tzinfo=UTC))
COLUMNS, TIERS = 16, 4
ARRAY_CAGES = 2 * COLUMNS * TIERS
# Columns, tiers, and the bouts an hour that each of those cages gains.
OUTBREAKS = {"strong": (1, 1, 10.0), "weak": (1, 1, 2.0), "patch": (3, 2, 1.0)}
LIT_HOURS = range(5, 21)
CALLS_PER_HOUR = {"foraging": 150, "greeting": 60, "tidbitting": 30, "unknown": 60}  # for an aisle, in the light


@dataclass(frozen=True)
class Conditions:
    aisles: int = 8  # each with one array and 128 cages
    days: int = 14
    bouts_per_hour: float = 0.2  # of an average healthy cage
    cage_spread: float = 0.5  # this and the swings are standard deviations of a logarithm
    night: float = 2.0  # times the rate in the light
    day_swing: float = 0.15  # of the whole house, from day to day
    hour_swing: float = 0.0
    cage_swing: float = 0.0  # of each cage, from day to day
    coughs_per_bout: float = 2.0
    cough_gap_s: float = 0.5  # on average
    misplaced: float = 0.0  # the share of coughs that are put a column away
    unplaced: float = 0.0


def make_farm(aisles: int, **settings: object) -> Farm:
    cages = {"columns": COLUMNS, "tiers": TIERS, "width_m": 0.6, "height_m": 0.6, "depth_m": 0.5, "floor_gap_m": 0.3}
    mics_m = [(1.0, 0.5, 2.6), (3.5, -0.5, 0.5), (6.1, 0.5, 0.5), (8.6, -0.5, 2.6)]
    array = {"source": "none.wav", "channels": [0, 1, 2, 3], "mics_m": mics_m}
    rows = [
        {"id": f"a{n}", "width_m": 1.1, "cages": cages, "arrays": [array | {"id": f"h1-a{n}"}]}
        for n in range(1, aisles + 1)
    ]
    timezone = settings.pop("timezone", "UTC")
    house = {"id": "h1", "temperature_c": 21, "aisles": rows}
    return Farm.model_validate({"timezone": timezone, "houses": [house | settings]})


class Flock:
    """`outbreak` is none, house (every rate doubles), mix (an aisle forages half as much), or one of OUTBREAKS.

    It begins on the last day but one. `rates` may be changed before `hours` is called.
    """

    def __init__(self, conditions: Conditions, outbreak: str, seed: int, *, first_hour: int = FIRST_HOUR) -> None:
        self.conditions, self.first_hour, self.farm = conditions, first_hour, make_farm(conditions.aisles)
        self._rng = rng = np.random.default_rng(seed)
        house, days = self.farm.houses[0], conditions.days
        self.cages = [cage for aisle in house.aisles for cage in aisle_cages(house, aisle)]

        def swing(deviation: float, *shape: int) -> Doubles:
            return rng.lognormal(-(deviation**2) / 2, deviation, shape)

        clock = np.arange(days * 24) % 24
        light = np.isin(clock, LIT_HOURS)
        rhythm = np.where(light, 1, conditions.night)
        rhythm = rhythm / rhythm.mean() * swing(conditions.day_swing, days).repeat(24)
        rhythm *= conditions.bouts_per_hour * swing(conditions.hour_swing, len(clock))
        own = swing(conditions.cage_spread, len(self.cages)) * swing(conditions.cage_swing, days, len(self.cages))
        self.rates = rhythm[:, None] * own.repeat(24, 0)  # (hours, cages)

        # Calls: nearly none in the dark, foraging peaks at feeding, and each behaviour has its good and bad days.
        kinds = (conditions.aisles, len(CALLS_PER_HOUR))
        self.calls = np.multiply.outer(np.where(light, 1, 0.03), np.full(kinds, list(CALLS_PER_HOUR.values())))
        self.calls[np.isin(clock, [6, 7, 15]), :, 0] *= 2.5
        self.calls *= (swing(0.1, days, kinds[0], 1) * swing(0.08, days, *kinds)).repeat(24, 0)
        self.calls *= swing(0.15, len(clock), *kinds)

        self.onset = max(len(clock) - int(rng.integers(25, 48)), 0)
        sick = np.zeros((conditions.aisles, 2, COLUMNS, TIERS), bool)
        if outbreak in OUTBREAKS:
            columns, tiers, gain = OUTBREAKS[outbreak]
            aisle, side, column, tier = rng.integers(np.subtract(sick.shape, (0, 0, columns - 1, tiers - 1)))
            sick[aisle, side, column : column + columns, tier : tier + tiers] = True
            self.rates[self.onset :, sick.ravel()] += gain
        elif outbreak == "house":
            self.rates[self.onset :] *= 2
        elif outbreak == "mix":
            self.calls[self.onset :, 0, 1] += self.calls[self.onset :, 0, 0] / 2
            self.calls[self.onset :, 0, 0] /= 2
        self.sick = {str(self.cages[cage]) for cage in np.flatnonzero(sick)}
        self.bouts = np.zeros(self.rates.shape, np.int16)  # as drawn by `hours`

    def hours(self) -> Iterator[tuple[int, dict[str, Hour]]]:
        """Each hour's records by array, as the alerting service keeps them."""
        rng, conditions = self._rng, self.conditions
        codes = np.array([cage_code(cage) for cage in self.cages])
        for row, rates in enumerate(self.rates):
            self.bouts[row] = rng.poisson(rates)
            source = np.arange(len(rates)).repeat(self.bouts[row])
            sizes = rng.geometric(1 / conditions.coughs_per_bout, len(source))
            elapsed_s = (0.15 + rng.exponential(conditions.cough_gap_s, sizes.sum())).cumsum()
            times_s = elapsed_s + (rng.uniform(0, HOUR_S, len(sizes)) - elapsed_s[sizes.cumsum() - sizes]).repeat(sizes)
            cage = source.repeat(sizes)

            column = cage // TIERS % COLUMNS
            step = np.select([column == 0, column == COLUMNS - 1], [1, -1], rng.choice([-1, 1], len(cage)))
            pair = np.stack([cage, cage + TIERS * step], 1)
            pair = np.where(rng.random((len(cage), 1)) < conditions.misplaced, pair[:, ::-1], pair)
            records = np.zeros(len(cage), RECORD)
            records["offset"] = (times_s * RATE).astype(int) % HOUR_SAMPLES
            placed = rng.random(len(cage)) >= conditions.unplaced
            records["cages"][placed, :2] = codes[pair[placed]]
            records["chances"][placed, :2] = np.rint(
                [CERTAIN * (1 - conditions.misplaced), CERTAIN * conditions.misplaced]
            )

            by_array = np.split(records, cage.searchsorted(ARRAY_CAGES * np.arange(1, conditions.aisles)))
            calls = [dict(zip(CALLS_PER_HOUR, counts, strict=True)) for counts in rng.poisson(self.calls[row]).tolist()]
            yield (
                self.first_hour + row,
                {
                    array: Hour(bytearray(own.tobytes()), bytearray(b"\xff" * (HOUR_S // 8)), calls=own_calls)
                    for array, own, own_calls in zip(self.farm.sites, by_array, calls, strict=True)
                },
            )
