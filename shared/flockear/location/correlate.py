"""Correlates each pair of microphones, at a fraction of a sample."""

import math
from functools import cache, lru_cache

import numpy as np

from flockear.audio import RATE
from flockear.audio.spectra import TINY, frame
from flockear.location.channels import MIN_WORKING_MICS, usable_mics
from flockear.location.direct import FRAME, FRAMEWISE_WINDOW, HZ, Weighting, direct_spectra, overlap_add
from flockear.messages import Excerpt
from flockear.ndarrays import Floats, Indices, Spectra

MAX_LEAD, MAX_SOUND = RATE // 4, 4 * RATE  # samples of background and of sound that are used
SINC_REACH = 10  # samples each way that interpolate a curve
RUN = 16  # samples of a curve that are interpolated in one product
WHITENING = 0.3  # the power by which bands are evened out; a loud one pulls its neighbours' phases towards its own
HEARD_SHARE = 0.99  # of its true length, that a delay seems to have: echoes come from all sides, and average to none
FAINTEST_BAND = 1e-6  # of the loudest; keeps an empty band's weight finite


@cache
def all_pairs(mics: int) -> Indices:
    return np.transpose(np.triu_indices(mics, 1))


def correlate_sound(sound: Excerpt, weighting: Weighting, *, reach: int, steps: int) -> tuple[Indices, Floats] | None:
    """The pairs of working microphones, and `correlate` of their direct sound. None if there is nothing to place."""
    first = max(sound.span.start - MAX_LEAD, 0)
    last = min(sound.span.stop, sound.span.start + MAX_SOUND) + reach + 2 * FRAME
    clip, start = sound.pcm.rows(first, last), sound.span.start - first
    mics = usable_mics(clip, start, sound.faults)
    if len(mics) < MIN_WORKING_MICS or (spectra := direct_spectra(clip[mics], start, weighting)) is None:
        return None
    pairs = all_pairs(len(mics))
    if weighting.framewise:
        return np.array(mics)[pairs], correlate_frames(spectra, pairs, reach=reach, steps=steps)
    return np.array(mics)[pairs], correlate(overlap_add(spectra), pairs, reach=reach, steps=steps)


def correlate(signals: Floats, pairs: Indices, *, reach: int, steps: int) -> Floats:
    """Each pair's correlation coefficient, from `reach` samples early to `reach` late, at `steps` to a sample.

    `signals` is (mics, samples). The middle of a curve is no delay; later means that the pair's first heard it later.
    """
    length = _quick_length(signals.shape[1] + reach + SINC_REACH)
    padded = np.zeros((len(signals), length), np.float32)
    scales = math.sqrt(length) / (np.sqrt(np.vecdot(signals, signals)) + TINY)
    np.multiply(signals, scales[:, None], out=padded[:, : signals.shape[1]])
    spectra = np.fft.rfft(padded, norm="ortho")
    cross = spectra[pairs[:, 0]]
    cross *= spectra.conj()[pairs[:, 1]]
    lags = np.arange(-reach - SINC_REACH, reach + SINC_REACH + RUN)
    circular = np.asarray(np.fft.irfft(cross, length), np.float32)
    runs = frame(circular.take(lags, axis=1, mode="wrap"), RUN + 2 * SINC_REACH, RUN)
    curves: Floats = runs.reshape(-1, runs.shape[2]) @ _interpolator(steps)
    return curves.reshape(len(pairs), -1)[:, : 2 * reach * steps + 1]


def correlate_frames(spectra: Spectra, pairs: Indices, *, reach: int, steps: int) -> Floats:
    """Like `correlate`, at a third of its cost, from (mics, frames, bands) and for delays much shorter than a frame."""
    by_band = np.ascontiguousarray(spectra.transpose(2, 0, 1))
    products = by_band @ by_band.conj().mT
    powers = products.real.diagonal(axis1=1, axis2=2)
    totals = powers.sum(axis=1) + TINY
    weights = (totals / totals.max() + FAINTEST_BAND) ** -WHITENING
    levels = np.sqrt(weights @ powers + TINY)
    first, second = pairs.T
    cross = np.multiply(products[:, first, second].T, weights / (levels[first] * levels[second])[:, None], order="C")
    curves: Floats = cross.view(np.float32).dot(_waves(reach, steps))
    return curves


def _quick_length(least: int) -> int:
    """A length with only small factors. There are few of them, so that numpy's plans stay in its cache."""
    return min(factor << ((least - 1) // factor).bit_length() for factor in (1, 3, 5, 9, 15))


@cache
def _interpolator(steps: int) -> Floats:
    """A Hann-windowed sinc, from RUN samples with their margins to RUN * `steps`."""
    offsets = np.arange(-SINC_REACH, RUN + SINC_REACH)[:, None] - np.arange(RUN * steps) / steps
    taper = np.cos(np.pi / 2 * offsets / (SINC_REACH + 1)) ** 2 * (abs(offsets) < SINC_REACH + 1)
    kernel: Floats = (np.sinc(offsets) * taper).astype(np.float32)
    return kernel


@lru_cache(maxsize=32)
def _waves(reach: int, steps: int) -> Floats:
    """From each band's real and imaginary parts to a curve. It undoes the fall in the frames' overlap with delay."""
    lags = np.arange(-reach * steps, reach * steps + 1) / steps
    phases = 2 * np.pi * np.outer(HZ / RATE, HEARD_SHARE * lags)
    overlaps = np.correlate(FRAMEWISE_WINDOW, FRAMEWISE_WINDOW, "full")
    overlap = np.interp(lags, np.arange(1 - FRAME, FRAME), overlaps / overlaps.max())
    waves: Floats = (np.stack([np.cos(phases), -np.sin(phases)], axis=1) / overlap).astype(np.float32)
    return waves.reshape(-1, len(lags))
