"""Cuts unbroken audio into chunks that stand alone."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from flockear.audio import RATE, Block, Pcm
from flockear.chunking.faults import find_faults
from flockear.farm import Array
from flockear.messages import Chunk

SPAN = 5 * RATE  # long enough to show the noise floor between sounds
LEAD = 3 * RATE // 4  # shows a sound that began in the chunk before, so that its echo is not taken for an onset
TAIL = 3 * RATE // 4  # holds a whole cough that begins on the span's last frame


def cut_chunks(
    blocks: Iterable[Block], *, array: str, start_sample: int = 0, is_board: bool = False, along_m: Sequence[float] = ()
) -> Iterator[Chunk]:
    """The spans tile the audio exactly, however it is split into blocks."""
    for number, (audio, lead) in enumerate(_excerpts(blocks)):
        pcm, start = Pcm.from_audio(audio), start_sample + number * SPAN
        yield Chunk(
            array=array,
            start_sample=start,
            end_sample=start + min(SPAN, len(audio) - lead),
            pcm=pcm,
            pcm_start_sample=start - lead,
            faults=find_faults(pcm),
            is_board=is_board,
            along_m=list(along_m),
        )


def array_chunks(blocks: Iterable[Block], array: Array, start_sample: int) -> Iterator[Chunk]:
    along_m = [x_m for x_m, _, _ in array.mics_m]
    return cut_chunks(blocks, array=array.id, start_sample=start_sample, is_board=array.is_board, along_m=along_m)


def _excerpts(blocks: Iterable[Block]) -> Iterator[tuple[Block, int]]:
    """Yield each span with its margins, and the frames before the span. The next step overwrites the audio."""
    held = None
    frames = lead = 0
    for block in blocks:
        if held is None:
            held = np.empty((LEAD + SPAN + TAIL, *block.shape[1:]), block.dtype)
        while len(block):
            part, block = block[: lead + SPAN + TAIL - frames], block[lead + SPAN + TAIL - frames :]
            held[frames : frames + len(part)] = part
            frames += len(part)
            if frames == lead + SPAN + TAIL:
                yield held[:frames], lead
                held[: LEAD + TAIL] = held[frames - LEAD - TAIL : frames]
                frames, lead = LEAD + TAIL, LEAD
    if held is not None and frames > lead:
        yield held[:frames], lead
        if frames > lead + SPAN:
            yield held[lead + SPAN - LEAD : frames], LEAD
