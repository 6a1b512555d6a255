"""What the frame network is shown, and what it should answer."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from flockear.audio import RATE
from flockear.audio.spectra import TINY
from flockear.ndarrays import Doubles, Floats, Indices
from flockear.recognition.bundle import CLASSES, COUGH
from flockear.recognition.frame_features import BANDS, CORNERS_HZ, HOP, WINDOW, frame_features, frame_power
from flockear.simulation.sounds import band_level
from flockear.training.augment import LENGTH, Equipment, at_speed
from flockear.training.mixtures import Mixture
from flockear.training.sound_bank import COUGH_SPEED, SoundBank

FRAMES = LENGTH // HOP
STANDS_OUT = (
    0.3,
    0.6,
)  # of a microphone's energy: a call or noise is tagged from the first share, surely by the second
HEARD_WELL = {True: 0.55, False: 0.2}  # the share at which the answer says something of a cough, or of another sound
BLURRED = (1, 2)  # frames before and after a sound, in which either answer is right
RECORDED_SOUNDS, RECORDED_COUGH_SHARE = 3, 0.3  # in an example that is joined from recordings as they are
RECORDED_FANS_DB = (-45, -15)  # against the sound

Halves = NDArray[np.float16]
_IN_BAND = (CORNERS_HZ[1:-1] > 400).astype(np.float32) * np.float32(2 * HOP / (0.375 * WINDOW**2))  # power to energy


class Example(NamedTuple):
    features: Halves  # (channels, FRAMES, SIZE)
    activity: Floats  # (FRAMES, classes); NaN where it is not known
    mask: Halves  # (channels, FRAMES, BANDS): the coughs' share of the power; NaN away from them
    noise_db: float  # NaN if it is not known
    audible: Indices  # (sounds, 3): the segment, first frame and end frame of each sound that can be heard well


def from_mixture(mixture: Mixture, bank: SoundBank) -> Example:
    power = frame_power(mixture.audio)
    energy = np.pad((power @ _IN_BAND).cumsum(axis=1, dtype=float), ((0, 0), (1, 0)))
    activity, near_cough = np.zeros((FRAMES, len(CLASSES)), np.float32), np.zeros(FRAMES, bool)
    audible = []
    for sound, start, gain in mixture.played:  # the coughs come first
        first, end = _frames(start, start + sound.length)
        if end <= first:
            continue
        label, is_whole = bank.classes[sound.segment], start >= 0 and start + sound.length <= LENGTH
        heard = energy[:, min(end + 2 * BLURRED[1], FRAMES)] - energy[:, first]
        share = float((gain**2 * sound.energies / (heard + TINY)).max())
        if is_whole and share > HEARD_WELL[label == COUGH] and not near_cough[first:end].any():
            audible.append((sound.segment, first, end))
        if label == COUGH:
            near_cough[max(first - 4, 0) : end + 6] = True
        if label == COUGH or share > STANDS_OUT[0]:
            _mark(
                activity[:, label],
                first,
                end,
                np.interp(share, STANDS_OUT, (label == COUGH, 1)) if is_whole else np.nan,
            )
    mask = np.full(power.shape, np.nan, np.float16)
    if near_cough.any():
        own = frame_power(mixture.coughs)[:, near_cough]
        mask[:, near_cough] = np.minimum(own / (power[:, near_cough] + TINY), 1)
    features = frame_features(mixture.audio, power).astype(np.float16)
    return Example(features, activity, mask, mixture.noise_db, np.array(audible, np.intp).reshape(-1, 3))


def from_recordings(bank: SoundBank, chances: tuple[Doubles, Doubles], equipment: Equipment, rng: Generator) -> Example:
    """One channel of real sounds with the audio around them, which holds textures that no cut sound has."""
    audio, activity = np.zeros(LENGTH, np.float32), np.full((FRAMES, len(CLASSES)), np.nan, np.float32)
    audible, room = [], LENGTH // RECORDED_SOUNDS
    for place in range(0, LENGTH - room + 1, room):
        recorded = chances[rng.random() > RECORDED_COUGH_SHARE] * ~bank.is_synthetic
        index = int(rng.choice(len(recorded), p=recorded / recorded.sum()))
        segment, speed = bank.segments[index], float(np.exp(rng.uniform(-COUGH_SPEED, COUGH_SPEED)))
        around = np.pad(at_speed(segment.audio.astype(np.float32), speed), room, "symmetric")
        length, lead = int((segment.end - segment.start) / speed), int(rng.integers(RATE // 3, RATE // 2))
        audio[place : place + room] = around[room + int(segment.start / speed) - lead :][:room]
        audio[place : place + room] /= band_level(segment.cut(HOP, HOP)) + TINY
        if segment.label != "cough" and not segment.certain:  # its whole recording has no cough
            activity[slice(*_frames(place + HOP, place + room - HOP)), COUGH] = 0
        first, end = _frames(place + lead, place + lead + length)
        activity[first:end] = np.arange(len(CLASSES)) == bank.classes[index]
        audible.append((index, first, max(end, first + 1)))
    channels = audio + equipment.fans(1, rng) * np.float32(10 ** (rng.uniform(*RECORDED_FANS_DB) / 20))
    features = frame_features(channels, frame_power(channels)).astype(np.float16)
    return Example(features, activity, np.full((1, FRAMES, BANDS), np.nan, np.float16), np.nan, np.array(audible))


def _frames(start: int, end: int) -> tuple[int, int]:
    return max(round(start / HOP), 0), min(round(end / HOP), FRAMES)


def _mark(track: Floats, first: int, end: int, value: float) -> None:
    around = track[max(first - BLURRED[0], 0) : end + BLURRED[1]]
    around[around == 0] = np.nan
    track[first:end] = np.fmax(track[first:end], value)
