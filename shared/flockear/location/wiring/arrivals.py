"""Times a chunk's loudest sounds at the microphones that hear them, whether or not those are wired as stated."""

from collections.abc import Iterator, Sequence

import numpy as np

from flockear.audio import RATE
from flockear.audio.spectra import TINY, frame, power_of, spectra_of
from flockear.chunking.chunks import SPAN
from flockear.location.direct import BAND, FRAME, WINDOW
from flockear.messages import Chunk, Cough
from flockear.messages.wiring import ECHOES, MAX_SOUNDS, MAX_TIMED_MICS, Arrivals
from flockear.ndarrays import Floats, Indices, Mask, Spectra

FEWEST_MICS = 3  # two that are swapped are only each other's mirror image
MICS_PER_SOUND, FEWEST_SOUNDS = 4, 2  # so each microphone costs about the same, however long the array is
EVERY = 2  # chunks; more would find a fault sooner, but cost over a twentieth of all the processing
NEIGHBOURS = 5  # timed by their stated places; the rest are those where the sound was loudest, wherever they should be

BLOCK, LOOK, RISE_BLOCKS = 256, 48, 4  # a level is taken from a few samples in every 16 ms, and compared over 64 ms
MIN_RISE = 2.0  # times the channel's usual level; a fainter sound is seldom timed at two microphones
APART_BLOCKS = 12  # onsets that are closer belong to one sound

HOP = FRAME // 2
QUIET_FRAMES, FRAMES = 8, 49  # of background before the sound, and in all
BEFORE = 1000  # samples from the first of them to the onset, which is known only to a block or two
LENGTH = (FRAMES - QUIET_FRAMES - 1) * HOP  # 160 ms are correlated
PAST, FLOOR, FORGETTING = 8, 4, 0.72  # a cell counts by how far it stands above its band's recent past and background
REACH = 12 * RATE // 343  # samples; a microphone that is 12 m farther off hears too little
RIPPLE, ECHO = 6, 110  # samples: the width of a peak, and the detour of the floor's and the roof's echoes
FIRST_ARRIVAL = 0.8  # an earlier peak of this relative height is the direct sound, and the higher one its echo
CLEAR = 1.4  # times any rival peak; about nine in ten such timings are right
FEW_TIMINGS = (4, 5)  # they fix a place and leave too little over to tell the speed of sound, so echoes are timed too
DETOURS = range(12, 250)  # samples by which an echo is sought after the direct sound: 0.25 to 5.4 m

_AGES = np.arange(QUIET_FRAMES, FRAMES)[:, None] - np.arange(FRAMES) - 1
_MASKING = PAST * (1 - FORGETTING) * FORGETTING ** np.maximum(_AGES, 0) * (_AGES >= 0)
_MASKING = (_MASKING + FLOOR / QUIET_FRAMES * (np.arange(FRAMES) < QUIET_FRAMES)).astype(np.float32)
_TURNS = np.exp(2j * np.pi * np.arange(LENGTH) / LENGTH).astype(np.complex64)


def time_arrivals(chunk: Chunk, coughs: Sequence[Cough] = ()) -> Arrivals | None:
    """Of its coughs, and in some chunks of the loudest sounds. None for a board, few microphones or a quiet chunk."""
    healthy = np.array(chunk.healthy, np.intp)
    others = max(len(healthy) // MICS_PER_SOUND, FEWEST_SOUNDS) if chunk.start_sample // SPAN % EVERY == 0 else 0
    if chunk.is_board or len(healthy) < FEWEST_MICS or not chunk.along_m or not (coughs or others):
        return None
    timings, echoes = [], []
    for first, mics in _loudest(chunk, healthy, coughs[: MAX_SOUNDS - others], others):
        clip = chunk.pcm.integers()[first : first + (FRAMES + 1) * HOP].T[mics].astype(np.float32)
        lags, clear = _lags(spectra := _onset_spectra(clip))
        if clear.any():
            timings.append({int(mics[0]): 0} | dict(zip(mics[1:][clear].tolist(), lags[clear].tolist(), strict=True)))
            rows = np.flatnonzero(np.r_[True, clear])
            found = _echoes(spectra[rows], np.r_[0, lags][rows]) if len(rows) in FEW_TIMINGS else []
            echoes.append(dict(zip(timings[-1], found, strict=False)))
    if not timings:
        return None
    return Arrivals(
        array=chunk.array,
        start_sample=chunk.start_sample,
        end_sample=chunk.end_sample,
        mics=chunk.pcm.channels,
        timings=timings,
        echoes=tuple(echoes),
    )


def _loudest(chunk: Chunk, healthy: Indices, coughs: Sequence[Cough], others: int) -> Iterator[tuple[int, Indices]]:
    """For each sound, the first sample of its clip and the microphones to time, the loudest first."""
    start, blocks = max(chunk.span.start, BEFORE), RISE_BLOCKS
    count = (min(chunk.span.stop, chunk.pcm.frames - FRAMES * HOP) - start) // BLOCK
    if count <= 2 * blocks:
        return
    mics = chunk.pcm.channels
    looks = chunk.pcm.integers()[start : start + count * BLOCK].reshape(count, -1)[:, : LOOK * mics].astype(np.float32)
    steps = looks[:, mics:] - looks[:, :-mics]  # which discounts rumble
    steps *= steps
    levels = (np.ones(LOOK - 1, np.float32) @ steps.reshape(count, -1, mics))[:, healthy] + 1
    sums = np.cumsum(levels, axis=0, dtype=float) / (blocks * np.sort(levels, axis=0)[count // 2])
    spans = sums[blocks:] - sums[:-blocks]
    rises = spans[blocks:] - 2 * spans[:-blocks]
    left, along_m = rises.copy(), np.array(chunk.along_m)[healthy]
    for cough in [*coughs, *[None] * others]:
        first, choice = 0, left
        if cough:
            first = max((cough.start_sample - chunk.pcm_start_sample - start) // BLOCK - 2 * blocks, 0)
            choice = left[first : first + 3 * blocks] * (np.isin(healthy, cough.mics) if cough.mics else 1)
        if choice.max(initial=0) < MIN_RISE:
            continue
        block, mic = divmod(first * len(healthy) + int(choice.argmax()), len(healthy))
        ranked = np.argsort(abs(along_m - along_m[mic]) - (np.arange(len(healthy)) == mic), kind="stable")
        near, far = ranked[:NEIGHBOURS], ranked[NEIGHBOURS:]
        loud = far[np.argsort(-rises[block : block + 2, far].max(axis=0), kind="stable")[: MAX_TIMED_MICS - NEIGHBOURS]]
        yield start + (block + blocks + 1) * BLOCK - BEFORE, healthy[np.concatenate([near, loud])]
        left[max(block - APART_BLOCKS, 0) : block + APART_BLOCKS, near] = left[:, mic] = 0


def _onset_spectra(clip: Floats) -> Spectra:
    """Half-whitened spectra, of unit power, of the rising parts of each row: those hold little but direct sound."""
    cells = spectra_of(frame(clip, FRAME, HOP), WINDOW)
    power = power_of(cells) + 1
    level = power[:, QUIET_FRAMES:]
    frames = np.fft.irfft(cells[:, QUIET_FRAMES:] * (np.sqrt(level) * BAND / (level + _MASKING @ power))) * WINDOW
    spectra = np.fft.rfft((frames[:, 1:, :HOP] + frames[:, :-1, HOP:]).reshape(len(clip), LENGTH), norm="ortho")
    sizes = np.abs(spectra)
    whitened: Spectra = spectra * (sizes * sizes.sum(axis=1, keepdims=True) + np.float32(TINY)) ** -0.5
    return whitened


def _lags(spectra: Spectra) -> tuple[Indices, Mask]:
    """Of each row but the first, after the first; and which are clear.

    Each is timed against the first row, and then against all the others brought into step, which holds fewer echoes.
    """
    lags, heights, _ = _first_peaks(spectra[1:] * spectra[0].conj())
    in_step = _in_step(spectra[1:], lags) * heights[:, None]
    others = 1.5 * heights.max() * spectra[0] + in_step.sum(axis=0) - in_step
    lags, heights, rivals = _first_peaks(spectra[1:] * others.conj())
    return lags, heights > CLEAR * rivals


def _in_step(spectra: Spectra, lags: Indices) -> Spectra:
    turned: Spectra = spectra * _TURNS.take(lags[:, None] * np.arange(spectra.shape[1]) % LENGTH)
    return turned


def _echoes(spectra: Spectra, lags: Indices) -> list[list[int]]:
    """For each row, the lags of its strongest echoes. The other rows, in step, stand for the direct sound."""
    in_step = _in_step(spectra, lags)
    curves = np.fft.irfft(in_step * (in_step.sum(axis=0) - in_step).conj(), LENGTH)[
        :, DETOURS.start - 1 : DETOURS.stop + 1
    ]
    inner = curves[:, 1:-1]
    peaks = inner * ((inner > curves[:, :-2]) & (inner >= curves[:, 2:]))
    found: list[list[int]] = (DETOURS.start + peaks.argpartition(-ECHOES, axis=1)[:, -ECHOES:]).tolist()
    return found


def _first_peaks(cross: Spectra) -> tuple[Indices, Floats, Floats]:
    """Each correlation's direct peak, its height, and the height of the best peak that is not one of its echoes."""
    circular = np.fft.irfft(cross, LENGTH)
    found = []
    for curve in np.concatenate([circular[:, -REACH - ECHO :], circular[:, :REACH]], axis=1):
        peak = ECHO + int(curve[ECHO:].argmax())
        earlier = peak - ECHO + int(curve[peak - ECHO : peak - RIPPLE].argmax())
        peak = earlier if curve[earlier] > FIRST_ARRIVAL * curve[peak] else peak
        height = curve[peak]
        curve[max(peak - RIPPLE, 0) : peak + ECHO] = 0
        found.append((peak - REACH - ECHO, height, curve.max()))
    lags, heights, rivals = np.array(found, np.float32).T
    return lags.astype(np.intp), heights, rivals
