"""Simulated weeks for a console's archive, so that its pages have something to show. Every rate is an assumption.

A house gets an earlier flock, a gap, and the present flock up to yesterday. That has had a vaccination, a day and a
half of deafness in one aisle, and an outbreak that spread from one cage, was treated, and ended.
"""

from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from flockear.farm import Farm, House
from flockear.farm.cages import Cage, cage_centres_m, has_cage
from flockear.ndarrays import Doubles
from flockear.outbreaks.diary import Entry
from flockear_services.console.flock import archive, diary, incidents
from flockear_services.console.flock.archive import CageCounts, HouseDay
from flockear_services.console.flock.incidents import Course, Extent
from flockear_services.console.folder import Folder

AGE_WEEKS, HENS_IN_CAGE, GAP = 17, 8, timedelta(weeks=3)
HOURS, HEARING, BOUTS_PER_HOUR = (8, 16), (0.95, 0.7), (0.3, 0.15)  # in the dark and in the light; bouts are a cage's
CALLS_PER_CAGE = {"foraging": 20, "greeting": 8, "tidbitting": 4, "unknown": 10}  # in a day
VACCINATED, DEAF, OUTBREAK = range(33, 38), (25, 26), range(4, 17)  # days ago
SPREAD_M, AISLES_APART_M, SICK_TIMES = 0.45, 2.2, 9  # each day; between centre lines; of a healthy cage's rate
NOTE = "Everything before today is simulated."


def seed_history(farm: Farm, console_data: Path, *, flock_weeks: int = 16, seed: int = 0) -> None:
    """Both flocks stay `flock_weeks`, which must be at least 6. It leaves today, and Redis, to the live services."""
    folder, rng = Folder(console_data, durable=False), np.random.default_rng(seed)
    today = datetime.now(farm.timezone).date()
    placed = today - timedelta(weeks=flock_weeks)
    earlier = placed - GAP - timedelta(weeks=flock_weeks + 4)
    for house in farm.houses:
        hens = HENS_IN_CAGE * sum(int(has_cage(aisle).sum()) for aisle in house.aisles)
        vaccinated = [today - timedelta(ago) for ago in VACCINATED]
        entries = [
            Entry(id="old", kind="placement", first_day=earlier, age_weeks=AGE_WEEKS, hens=hens),
            Entry(id="gap", kind="empty", first_day=placed - GAP),
            Entry(id="new", kind="placement", first_day=placed, age_weeks=AGE_WEEKS, hens=hens, note=NOTE),
            Entry(id="spray", kind="vaccination", first_day=min(vaccinated), last_day=max(vaccinated), note="IB spray"),
            Entry(id="cure", kind="treatment", first_day=today - timedelta(OUTBREAK[4]), note="In the water"),
        ]
        for entry in entries:
            diary.add(folder, house, replace(entry, id=f"simulated-{house.id}-{entry.id}"))
        flock = _House(house, today, rng)
        archive.keep_days(folder, house, flock.days(earlier, placed - GAP - timedelta(1)))
        archive.keep_days(folder, house, flock.days(placed, today - timedelta(1)))
        incidents.keep(folder, house, flock.course(farm))


class _House:
    def __init__(self, house: House, today: date, rng: np.random.Generator) -> None:
        self._house, self._today, self._rng = house, today, rng
        self._there = {aisle.id: has_cage(aisle) for aisle in house.aisles}
        places_m = {a.id: cage_centres_m(a) + np.array([0, -n * AISLES_APART_M, 0]) for n, a in enumerate(house.aisles)}
        aisle = house.aisles[len(house.aisles) // 3]
        cages = np.flatnonzero(self._there[aisle.id])
        origin = int(cages[len(cages) * 7 // 8 - 2])
        self._origin = Cage.at(house, aisle, origin)
        self._away_m = {
            name: np.linalg.norm(own - places_m[aisle.id][origin], axis=1) for name, own in places_m.items()
        }

    def days(self, first: date, last: date) -> Iterator[tuple[HouseDay, dict[str, CageCounts]]]:
        rng, cages = self._rng, sum(int(there.sum()) for there in self._there.values())
        own = {aisle: rng.lognormal(-0.02, 0.2, len(there)) for aisle, there in self._there.items()}
        for day in archive.days_from(first, last):
            ago, weeks = (self._today - day).days, (day - first).days / 7
            level = (
                rng.lognormal(0, 0.07)
                * (1 + 0.5 * np.exp(-weeks / 2) + weeks / 150)
                * (1.7 if ago in VACCINATED else 1)
            )
            counts, sums = {}, np.zeros((2, 2))
            for number, (aisle, there) in enumerate(self._there.items()):
                working = there * (1 - (number == 0) * {DEAF[0]: 1, DEAF[1]: 0.5}.get(ago, 0))
                heard_h = np.outer(np.multiply(HOURS, HEARING) * rng.uniform(0.93, 1, 2), working)
                rates = np.outer(BOUTS_PER_HOUR, level * own[aisle] * (1 + SICK_TIMES * self._sickness(aisle, ago)))
                bouts = rng.poisson(rates * heard_h)
                sums += np.stack([bouts.sum(axis=1), heard_h.sum(axis=1) / cages], axis=1)
                in_all = bouts.sum(axis=0)
                counts[aisle] = CageCounts(in_all + rng.poisson(in_all), in_all, heard_h.sum(axis=0))
            calls = {name: round(each * cages * rng.lognormal(0, 0.06)) for name, each in CALLS_PER_CAGE.items()}
            if sums[:, 1].any():
                yield HouseDay._make([day, cages, *sums.ravel().tolist(), calls]), counts

    def course(self, farm: Farm) -> Course:
        days = {
            self._today - timedelta(ago): Extent(
                [
                    str(Cage.at(self._house, aisle, index))
                    for aisle in self._house.aisles
                    for index in np.flatnonzero(self._sickness(aisle.id, ago)).tolist()
                ],
                [],
            )
            for ago in reversed(OUTBREAK)
        }
        since, ended = (
            datetime.combine(day, time(hour), farm.timezone) for day, hour in ((min(days), 2), (max(days), 22))
        )
        name = f"simulated-{self._house.id}"
        return Course(id=name, since=since, ended=ended, origin=str(self._origin), days=days, latest=days[max(days)])

    def _sickness(self, aisle: str, ago: int) -> Doubles:
        """From 0 to 1 for each cage. It spreads until it is treated, and then fades."""
        if ago not in OUTBREAK:
            return np.zeros(len(self._there[aisle]))
        reach_m = SPREAD_M * (OUTBREAK[-1] - max(ago, OUTBREAK[4])) + 0.01
        fading = min((ago - OUTBREAK[0] + 1) / 5, 1)
        sickness: Doubles = fading * (1 - self._away_m[aisle] / reach_m / 1.5) * (self._away_m[aisle] <= reach_m)
        return sickness * self._there[aisle]
