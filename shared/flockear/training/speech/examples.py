"""Clips of a random house, with and without someone talking in it. No recording of a person is used."""

import io
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.random import Generator

from flockear.audio import RATE
from flockear.audio.recordings import read_audio
from flockear.messages import LABELS
from flockear.ndarrays import Floats
from flockear.simulation.benchmark import full_house
from flockear.simulation.full_house import FullHouse
from flockear.simulation.settings import HOURS
from flockear.simulation.sounds import Draw, at_unit_level, band_level, shaped, synthesise
from flockear.simulation.speech import talk
from flockear.training.behavior.voices import invent_call
from flockear.training.corpus import read_corpus
from flockear.training.recorded_sounds import RecordedSounds

VOICES, VOICE_S = 360, 4
WORDS, WORD_S, WORD_SHARE = 1000, (0.15, 0.35), 0.2  # of the speech is one word, called out alone
SOUNDS, RECORDINGS, BED_S = 2400, 500, 25
SPEECH_DB = (-9, 20)  # against all else in the clip; well under that, no word can be made out
DRY_SHARE = 0.15  # of the voices and sounds have no echo
ESPEAK_LANGUAGES = ("en", "es", "de", "pl", "pt", "nl", "ro", "hi", "vi", "cmn", "id", "tr")
ESPEAK_VARIANTS = (
    "m1",
    "m3",
    "m7",
    "f1",
    "f2",
    "f3",
    "f4",
    "f5",
    "klatt",
    "klatt2",
    "klatt4",
    "Annie",
    "steph",
    "linda",
)
ESPEAK_SPEED = (0.9, 1.25)  # resampling, which raises a voice and shortens its throat


class Clips:
    """`data` is the folder of the public recordings. It needs the program espeak-ng."""

    def __init__(self, data: Path, rng: Generator) -> None:
        self.rng, recorded = rng, RecordedSounds(data, "train")
        voices = [_espeak(rng) if index % 2 else talk(rng, VOICE_S) for index in range(VOICES)]
        words = (at_unit_level(self._stretch(voices, int(rng.uniform(*WORD_S) * RATE))) for _ in range(WORDS))
        self.words = [self._in_a_house(word) for word in words]
        self.voices = [self._in_a_house(voice)[: len(voice)] for voice in voices for _ in range(3)]
        self.sounds = [self._in_a_house(self._sound(recorded)) for _ in range(SOUNDS)]
        self.houses = [bed for draw in (recorded, synthesise) for bed in self._beds(draw)]
        paths = [one.path for one in read_corpus([data]) if one.split == "train"]
        self.recordings = [
            read_audio(paths[index])[: BED_S * RATE, 0] for index in rng.permutation(len(paths))[:RECORDINGS]
        ]

    def draw(self, samples: int, *, with_speech: bool) -> Floats:
        rng = self.rng
        clip = self._stretch(self.houses, samples) * self._gain(-25, 0)
        if rng.random() < 0.3:
            clip += self._stretch(self.recordings, samples) * self._gain(-10, 10)
        for _ in range(rng.integers(3)):
            sound, start = self.sounds[rng.integers(len(self.sounds))], rng.integers(samples * 2 // 3)
            clip[start:][: len(sound)] += sound[: samples - start] * self._gain(-12, 8)
        if with_speech and rng.random() < WORD_SHARE:
            word, start = self.words[rng.integers(WORDS)], rng.integers(samples - int(WORD_S[1] * RATE))
            word = word[: samples - start]
            clip[start:][: len(word)] += word / band_level(word) * band_level(clip) * self._gain(3, SPEECH_DB[1])
        elif with_speech:
            clip += self._stretch(self.voices, samples) * band_level(clip) * self._gain(*SPEECH_DB, skew=1.5)
        return clip

    def _gain(self, low_db: float, high_db: float, skew: float = 1) -> np.float32:
        return np.float32(10 ** ((low_db + (high_db - low_db) * self.rng.random() ** skew) / 20))

    def _stretch(self, bank: list[Floats], samples: int) -> Floats:
        """At unit level, and never from a pause."""
        while True:
            whole = bank[self.rng.integers(len(bank))]
            part = whole[self.rng.integers(max(len(whole) - samples, 1)) :][:samples]
            if len(part) == samples and part.std() > 0.5 * whole[::7].std():
                return part / np.float32(band_level(part) + 1e-9)

    def _sound(self, recorded: Draw) -> Floats:
        rng, source = self.rng, self.rng.random()
        if source < 0.15:
            return invent_call(rng).audio
        sound = (recorded if source < 0.8 else synthesise)(LABELS[rng.integers(len(LABELS))], rng)
        return _at_speed(sound, rng.uniform(0.9, 1.15))

    def _in_a_house(self, sound: Floats) -> Floats:
        """Through a random microphone too, which may have no bass."""
        rng = self.rng
        if rng.random() > DRY_SHARE:
            house = FullHouse.drawn(rng, aisle_m=1.1, row_m=1.2, top_m=2.7)
            mouth_m, mic_m = (rng.uniform(0.5, 7), rng.uniform(-1, 1), 1.6), (0, 0.5, rng.uniform(0.4, 2.7))
            sound = house.hear(sound, mouth_m, mic_m)[:, 0]
        corner_hz = rng.uniform(60, 400)
        colour = zip(np.geomspace(corner_hz, RATE / 2, 6), rng.normal(0, 3, 6), strict=True)
        coloured = shaped(sound, ((corner_hz / 2, -20), *colour))
        return np.asarray(coloured / band_level(coloured), np.float32)

    def _beds(self, draw: Draw) -> Iterator[Floats]:
        for hour in HOURS:
            for _ in range(2):
                settings = {"seed": int(self.rng.integers(2**32)), "rt60_s": self.rng.uniform(0.3, 0.9)}
                scene = full_house("spread", hour, coughs_per_minute=20, draw=draw, **settings)
                yield from np.ascontiguousarray(scene.audio(BED_S).T)


def _at_speed(audio: Floats, speed: float, rate: int = RATE) -> Floats:
    faster: Floats = soxr.resample(audio, rate * speed, RATE)
    return faster


def _espeak(rng: Generator) -> Floats:
    """Nonsense words."""
    syllables = [
        "".join(rng.choice(list(letters)) for letters in ("bdfghklmnprstvw", "aeiou", "lnrs    ")) for _ in range(22)
    ]
    text = "".join(
        syllable.strip() + rng.choice(["", " ", " ", "? ", "! "], p=[0.5, 0.2, 0.2, 0.05, 0.05])
        for syllable in syllables
    )
    voice = f"{rng.choice(ESPEAK_LANGUAGES)}+{rng.choice(ESPEAK_VARIANTS)}"
    manner = ["-v", voice, "-p", str(rng.integers(25, 90)), "-s", str(rng.integers(120, 190))]
    said = subprocess.run(["espeak-ng", "--stdout", *manner, text], capture_output=True, check=True).stdout
    audio, rate = soundfile.read(io.BytesIO(said), dtype="float32")
    return _at_speed(audio, rng.uniform(*ESPEAK_SPEED), rate)[: VOICE_S * RATE]
