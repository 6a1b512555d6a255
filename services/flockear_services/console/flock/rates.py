"""A rate of bouts with its uncertainty, and whether two differ."""

import math
from collections.abc import Iterable
from typing import NamedTuple

Z = 1.96  # for an interval of 95%


class Rate(NamedTuple):
    bouts: float = 0
    exposure: float = 0  # thousands of hens, times hours of hearing
    dispersion: float = 1  # how much more its days vary than counting alone would make them

    @property
    def value(self) -> float | None:
        """None where nothing was heard."""
        return self.bouts / self.exposure if self.exposure else None

    @property
    def interval(self) -> tuple[float, float]:
        """Byar's approximation to the Poisson interval, widened by the dispersion. It needs some exposure."""

        def limit(count: float, z: float) -> float:
            return max(count * (1 - 1 / (9 * count) + z / (3 * math.sqrt(count))) ** 3, 0) if count else 0

        count, scale = self.bouts / self.dispersion, self.dispersion / self.exposure
        return limit(count, -Z) * scale, limit(count + 1, Z) * scale


def pooled(days: Iterable[Rate]) -> Rate:
    """The rate over all of them. Its dispersion is Pearson's, as in a quasi-Poisson model, raised for few days."""
    heard = [day for day in days if day.exposure]
    bouts, exposure = sum(day.bouts for day in heard), sum(day.exposure for day in heard)
    if len(heard) < 2 or not bouts:
        return Rate(bouts, exposure)
    mean = bouts / exposure
    scatter = sum((day.bouts - mean * day.exposure) ** 2 / (mean * day.exposure) for day in heard) / (len(heard) - 1)
    student = Z + 2.4 / (len(heard) - 1) + 3.2 / (len(heard) - 1) ** 2  # close to Student's t from four days on
    return Rate(bouts, exposure, max(scatter * (student / Z) ** 2, 1))


def change(now: Rate, before: Rate) -> str:
    """In a few words. It is judged by the scatter of `before`, since a rise would pass for scatter in `now`."""
    if now.value is None or before.value is None:
        return "not known"
    share = now.exposure / (now.exposure + before.exposure)
    total = now.bouts + before.bouts
    if abs(now.bouts - share * total) <= Z * math.sqrt(before.dispersion * total * share * (1 - share)):
        return "no clear change"
    if not before.value:
        return "up from none"
    return f"{'up' if now.value > before.value else 'down'} {abs(now.value / before.value - 1):.0%}"
