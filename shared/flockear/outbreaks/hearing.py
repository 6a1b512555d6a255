"""From how well each microphone hears to how well each cage is heard."""

import zlib
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from flockear.farm import Aisle, Site
from flockear.farm.cages import wall_shape
from flockear.farm.coverage import assign_cages
from flockear.ndarrays import Doubles, Indices

DEAF = 0.1  # with less hearing than this, an absence of coughs says nothing
BLEND_M = 1.5  # along the aisle, microphones within about this of the nearest share in a cage's hearing
CACHED_AISLES = 1024


class Coverage:
    """The columns that one array answers for. Where two arrays share a column, each has its share of the cages."""

    def __init__(self, aisle: Aisle, number: int, owners: Indices) -> None:
        """`owners` has the number of each cage's array, as `assign_cages` gives it."""
        grid = owners.reshape(wall_shape(aisle))
        self.owned = grid == number
        cages = self.owned.sum((0, 2))
        (columns,) = cages.nonzero()
        self.columns = slice(int(columns[0]), int(columns[-1]) + 1) if len(columns) else slice(0, 0)
        self.cages = cages[self.columns]
        self.shares: Doubles = self.cages / np.maximum((grid >= 0).sum((0, 2))[self.columns], 1)
        by_array = [(grid[:, self.columns] == other).sum((0, 2)) for other in range(len(aisle.arrays))]
        self.yielded = np.flatnonzero(np.argmax(by_array, 0) != number) + self.columns.start  # to an array with more
        along_m = (np.arange(len(cages))[self.columns] + 0.5) * aisle.cages.width_m
        away_m = abs(along_m[:, None] - np.array(aisle.arrays[number].mics_m)[:, 0])
        weights = np.exp((away_m.min(1, keepdims=True) - away_m) / BLEND_M)
        self._weights = weights / weights.sum(1, keepdims=True)

    def by_column(self, hearing: Sequence[float]) -> Doubles:
        """From a value for each microphone. Values for other microphones than the farm file's give their mean."""
        if len(hearing) != self._weights.shape[1]:
            return np.full(len(self.cages), np.mean(hearing))
        blended: Doubles = self._weights @ np.asarray(hearing)
        return blended

    def mean(self, hearing: Sequence[float]) -> float:
        """Over the cages."""
        return float(np.average(self.by_column(hearing), weights=self.cages) if len(self.cages) else np.mean(hearing))


def coverage_of(site: Site) -> Coverage:
    return _coverages(site.aisle.model_dump_json())[site.array.id]


def array_hearing(site: Site, hearing: Sequence[float]) -> float:
    """The mean over the array's cages, from a Sounds message's `hearing`, which may not be empty."""
    return coverage_of(site).mean(hearing)


def cage_hearing(site: Site, hearing: Sequence[float]) -> Doubles:
    """For each place of the aisle, in the order of `aisle_cages`; 0 where the array does not answer."""
    coverage, by_column = coverage_of(site), np.zeros(site.aisle.cages.columns)
    by_column[coverage.columns] = coverage.by_column(hearing)
    by_cage: Doubles = coverage.owned * by_column[:, None]
    return by_cage.ravel()


def setup_of(site: Site, model: str) -> int:
    """Stands for the model and the microphones' places, to a decimetre. Rates under two setups are not comparable."""
    places = sorted(tuple(round(10 * metres) for metres in mic) for mic in site.array.mics_m)
    return zlib.crc32(f"{model} {places}".encode())


@lru_cache(maxsize=CACHED_AISLES)
def _coverages(aisle_json: str) -> dict[str, Coverage]:
    aisle = Aisle.model_validate_json(aisle_json)
    owners = assign_cages(aisle)[0].astype(np.intp)
    return {array.id: Coverage(aisle, number, owners) for number, array in enumerate(aisle.arrays)}
