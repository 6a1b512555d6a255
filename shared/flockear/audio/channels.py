"""Shares one source among several arrays, so that it is read once."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from flockear.audio.pcm import Block

T = TypeVar("T")


def union(lists: Sequence[Sequence[int]]) -> list[int]:
    """The channels to read for arrays that use these."""
    return list(dict.fromkeys(channel for channels in lists for channel in channels))


def share(
    blocks: Iterable[Block], lists: Sequence[Sequence[int]], cut: Callable[[int, Iterator[Block]], Iterator[T]]
) -> Iterator[T]:
    """Yield in turn from `cut(number, its blocks)` for each of `lists`. `blocks` has the channels of their `union`.

    Only the blocks that one has taken and another has not are held.
    """
    if len(lists) == 1:
        yield from cut(0, iter(blocks))
        return
    source, channels = iter(blocks), union(lists)
    columns = [[channels.index(channel) for channel in own] for own in lists]
    queues: list[deque[Block]] = [deque() for _ in lists]

    def blocks_of(queue: deque[Block]) -> Iterator[Block]:
        while queue or read_one():
            yield queue.popleft()

    def read_one() -> bool:
        if (block := next(source, None)) is None:
            return False
        for queue, own in zip(queues, columns, strict=True):
            queue.append(block.take(own, axis=1))
        return True

    turns = deque(cut(number, blocks_of(queue)) for number, queue in enumerate(queues))
    while turns:
        try:
            yield next(turns[0])
            turns.rotate(-1)
        except StopIteration:
            turns.popleft()
