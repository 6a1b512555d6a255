"""Real sounds for a scene, cut from a folder of recordings."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import ndimage, signal

from flockear.audio import RATE, Audio, as_audio
from flockear.audio.recordings import read_blocks
from flockear.errors import InputError
from flockear.messages import LABELS, Label
from flockear.simulation.sounds import Curve, at_unit_level, shaped, synthesise
from flockear.training.corpus import read_corpus

MAX_SOUNDS = 3000  # of a label: about 50 MB, and more than a listener can tell apart
CLIP = RATE  # frames; a file no longer than this is one sound already
STRETCH = 30 * RATE  # frames of a long recording that share a noise floor
STEP = RATE // 200  # frames between measures of loudness
SMOOTHING = 7  # steps; bridges the gaps within a rattle
RISE_DB = 15  # over the median of the quieter half, for a sound to be taken
EDGE = 0.55  # of that rise, below the peak, where the sound begins and ends
LENGTH_S, MARGIN_S = (0.06, 0.7), 0.02
NO_RUMBLE: Curve = ((150, -60), (300, 0))  # a recording's mains hum must not travel with its sounds
HEN_BAND: Curve = ((300, -60), (500, 0), (3000, 0), (4000, -60))


class RecordedSounds:
    """A `Draw` over subfolders cough, normal and noise, or over a files.csv, split as `flockear train` splits them.

    A label that has no recordings is synthesised, and listed in `missing`.
    """

    def __init__(self, folder: Path, split: str | None = None) -> None:
        self.sounds: dict[Label, list[Audio]] = {label: [] for label in LABELS}
        files = [(one.label, one.path) for one in read_corpus([folder]) if one.label and split in (None, one.split)]
        if not files:
            within = f" in the split {split!r}" if split else ""
            raise InputError(f"{folder}: no recording{within} is labelled as a whole, by its folder or in a files.csv")
        for index in np.random.default_rng(0).permutation(len(files)):  # so that the limit favours no part of the list
            label, path = files[index]
            kept = self.sounds[label]
            for sound in cut_sounds(path) if len(kept) < MAX_SOUNDS else ():
                kept.append(sound)
                if len(kept) == MAX_SOUNDS:
                    break
        self.missing = [label for label, sounds in self.sounds.items() if not sounds]
        if len(self.missing) == len(LABELS):
            raise InputError(f"{folder}: no sound stands {RISE_DB} dB out of these recordings; cut them into clips")

    def __call__(self, label: Label, rng: np.random.Generator) -> Audio:
        sounds = self.sounds[label]
        return sounds[rng.integers(len(sounds))] if sounds else synthesise(label, rng)


def cut_sounds(path: Path) -> Iterator[Audio]:
    """Each sound that stands out of a recording, as one channel at unit level."""
    held, whole = np.zeros(0, np.float32), True
    for block in read_blocks(path):
        held = np.concatenate([held, as_audio(block).mean(axis=1)])
        if len(held) >= STRETCH:
            yield from _standing_out(held)
            held, whole = held[:0], False
    if len(held) > CLIP:
        yield from _standing_out(held)
    elif whole and len(held) > STEP and held.std() > 0:
        yield at_unit_level(shaped(held, NO_RUMBLE))


def _standing_out(audio: Audio) -> Iterator[Audio]:
    power = (shaped(audio, HEN_BAND)[: len(audio) // STEP * STEP].reshape(-1, STEP) ** 2).mean(axis=1)
    power = np.maximum(ndimage.uniform_filter1d(power, SMOOTHING), power.max() * 1e-6 + 1e-30)
    over_db = np.maximum(10 * np.log10(power / np.quantile(power, 0.25)), 0)
    _, peaks = signal.find_peaks(over_db, prominence=RISE_DB, width=np.multiply(LENGTH_S, RATE / STEP), rel_height=EDGE)
    clean, margin = shaped(audio, NO_RUMBLE), int(MARGIN_S * RATE)
    for left, right in zip(peaks["left_ips"], peaks["right_ips"], strict=True):
        yield at_unit_level(clean[max(int(left * STEP) - margin, 0) : int(right * STEP) + margin])
