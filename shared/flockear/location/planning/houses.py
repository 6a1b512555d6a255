"""Plans a whole farm: how many microphones each aisle gets, and the farm that has them."""

import bisect
import heapq
import itertools
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from flockear.audio import MAX_CHANNELS
from flockear.errors import InputError
from flockear.farm import MIN_MICS, Aisle, Array, Cages, Farm, House
from flockear.farm.values import MAX_ID
from flockear.location.planning.expectation import Expectation, expect
from flockear.location.planning.layouts import Layout, hang, most_useful, occupied_m

TARGET = 0.7  # of coughs in the right cage at night, where no budget is given
WORTHWHILE = 0.05  # a smaller gain is within the error of what is expected


class Hung(NamedTuple):
    """An aisle with some arrays, and what to expect of them."""

    aisle: Aisle
    expected: Expectation

    @property
    def layout(self) -> Layout:
        return _layout_of(self.aisle)

    @property
    def mics(self) -> int:
        return sum(map(len, self.layout))


class AislePlan(NamedTuple):
    now: Hung
    suggested: Hung
    is_advised: bool  # a budget was given, or the suggestion does clearly better or needs fewer microphones

    @property
    def planned(self) -> Hung:
        return self.suggested if self.is_advised else self.now


class Total(NamedTuple):
    """Of several aisles. The shares are of all their coughs, were those spread evenly over the cages."""

    mics: int
    arrays: int
    shares: dict[tuple[str, str], float]  # by hour and outcome

    @classmethod
    def of(cls, aisles: Sequence[Hung]) -> "Total":
        cages = [int(one.expected.there.sum()) for one in aisles]
        shares = {
            key: sum(one.expected.shares[key] * count for one, count in zip(aisles, cages, strict=True)) / sum(cages)
            for key in aisles[0].expected.shares
        }
        return cls(sum(one.mics for one in aisles), sum(len(one.layout) for one in aisles), shares)


class HousePlan(NamedTuple):
    house: House
    aisles: list[AislePlan]
    doubled: Total  # what twice the planned microphones would give

    def totals(self) -> dict[str, Total]:
        """By title, those that say something."""
        now, planned = Total.of([plan.now for plan in self.aisles]), Total.of([plan.planned for plan in self.aisles])
        rows = (
            ("As hung", now, now.mics > 0),
            ("Suggested", planned, any(plan.is_advised for plan in self.aisles)),
            ("With more", self.doubled, self.doubled.mics > planned.mics),
        )
        return {title: total for title, total, is_shown in rows if is_shown}

    def alike(self) -> list[list[AislePlan]]:
        """The aisles, in groups that are built, equipped and planned alike."""
        groups: dict[object, list[AislePlan]] = {}
        for plan in self.aisles:
            key = plan.now.aisle.cages, plan.now.aisle.width_m, plan.now.layout, plan.planned.layout
            groups.setdefault(key, []).append(plan)
        return list(groups.values())


def plan_houses(
    farm: Farm,
    *,
    house_ids: Collection[str] = (),
    mics: int | None = None,
    target: float = TARGET,
    array_size: int = MAX_CHANNELS,
) -> list[HousePlan]:
    """The named houses, or else all. Each has `mics` microphones, or else each aisle the fewest that reach `target`."""
    known = [house.id for house in farm.houses]
    if unknown := [name for name in house_ids if name not in known]:
        raise InputError(f"the farm file has no house {unknown[0]!r}; its houses are {', '.join(known[:8])}")
    taken, plans = set(farm.sites), []
    for house in (house for house in farm.houses if not house_ids or house.id in house_ids):
        budgets = None if mics is None else share_out(house, mics)
        aisles, doubled = [], []
        for number, aisle in enumerate(house.aisles):
            count = budgets[number] if budgets else _fewest(aisle.cages, aisle.width_m, target, array_size)
            layout = hang(aisle, count, array_size)
            own = [array.id for array in aisle.arrays]
            names = _new_ids(f"{house.id}-{aisle.id}", len(layout), taken, own)
            now, suggested = _hung(aisle), _hung(_with_arrays(aisle, layout, names))
            aisles.append(AislePlan(now, suggested, bool(budgets) or _is_better(suggested, now, target)))
            twice = min(2 * aisles[-1].planned.mics, most_useful(aisle))
            doubled.append(_hung(_with_arrays(aisle, hang(aisle, twice, array_size))))
        plans.append(HousePlan(house, aisles, Total.of(doubled)))
    return plans


def planned_farm(farm: Farm, plans: Sequence[HousePlan]) -> Farm:
    """All else stays as it is."""
    aisles = {plan.house.id: [aisle.planned.aisle for aisle in plan.aisles] for plan in plans}
    houses = [house.model_copy(update={"aisles": aisles.get(house.id, house.aisles)}) for house in farm.houses]
    return Farm(**{name: getattr(farm, name) for name in Farm.model_fields} | {"houses": houses})


def share_out(house: House, mics: int) -> list[int]:
    """For each aisle. Each gets one, and every further one goes where they are then farthest apart."""
    if mics < len(house.aisles):
        raise InputError(
            f"house {house.id} has {len(house.aisles)} aisles, and an aisle without a microphone is not heard; "
            f"give at least {len(house.aisles)} microphones"
        )
    counts = [1] * len(house.aisles)
    gaps = heapq.merge(*(_gaps_m(number, aisle) for number, aisle in enumerate(house.aisles)))
    for _, number in itertools.islice(gaps, mics - len(counts)):
        counts[number] += 1
    return counts


def _gaps_m(number: int, aisle: Aisle) -> Iterator[tuple[float, int]]:
    """Negative, so that the widest comes first."""
    start_m, end_m = occupied_m(aisle)
    return (((start_m - end_m) / count, number) for count in range(1, most_useful(aisle)))


def _is_better(suggested: Hung, now: Hung, target: float) -> bool:
    was, would_be = now.expected.shares["night", "cage"], suggested.expected.shares["night", "cage"]
    falls_short = was < target or bool(now.expected.uncovered.any())
    is_cheaper = would_be >= target and suggested.mics < now.mics
    return not now.mics or is_cheaper or (falls_short and would_be > was + WORTHWHILE)


@lru_cache(maxsize=256)
def _fewest(wall: Cages, width_m: float, target: float, array_size: int) -> int:
    """Microphones that reach the target, or else that come within WORTHWHILE of the best that any number does."""
    aisle = Aisle(id="any", width_m=width_m, cages=wall, arrays=[])

    def share(count: int) -> float:
        return _expect(wall, width_m, hang(aisle, count, array_size)).shares["night", "cage"]

    counts = range(MIN_MICS, most_useful(aisle) + 1)
    goal = target if (best := share(counts[-1])) >= target else best - WORTHWHILE
    return counts[bisect.bisect_left(counts, goal, hi=len(counts) - 1, key=share)]


def _new_ids(stem: str, count: int, taken: set[str], own: Collection[str]) -> list[str]:
    """They differ from those of all other aisles, and are added to `taken`."""
    numbered = (f"{stem[: MAX_ID - len(str(number)) - 1]}-{number}" for number in itertools.count(1))
    offered = itertools.chain([stem] if count == 1 and len(stem) <= MAX_ID else [], numbered)
    names = list(itertools.islice((name for name in offered if name not in taken or name in own), count))
    taken.update(names)
    return names


def _with_arrays(aisle: Aisle, layout: Layout, names: Sequence[str] = ()) -> Aisle:
    arrays = [
        Array.model_construct(id=name, source=f"{name}.wav", channels=list(range(len(mics_m))), mics_m=list(mics_m))
        for name, mics_m in zip(names or ["any"] * len(layout), layout, strict=True)
    ]
    return aisle.model_copy(update={"arrays": arrays})


def _layout_of(aisle: Aisle) -> Layout:
    return tuple(tuple(array.mics_m) for array in aisle.arrays)


def _hung(aisle: Aisle) -> Hung:
    return Hung(aisle, _expect(aisle.cages, aisle.width_m, _layout_of(aisle)))


@lru_cache(maxsize=256)
def _expect(wall: Cages, width_m: float, layout: Layout) -> Expectation:
    return expect(_with_arrays(Aisle(id="any", width_m=width_m, cages=wall, arrays=[]), layout))
