"""An even sample of a stream that may be too long to keep."""

from typing import Generic, TypeVar

from numpy.random import Generator

T = TypeVar("T")


class Reservoir(Generic[T]):
    def __init__(self, size: int, rng: Generator) -> None:
        self.size, self.rng = size, rng
        self.kept: list[T] = []
        self.offered = 0

    def offer(self, item: T) -> None:
        self.offered += 1
        if len(self.kept) < self.size:
            self.kept.append(item)
        elif (slot := self.rng.integers(self.offered)) < self.size:
            self.kept[slot] = item
