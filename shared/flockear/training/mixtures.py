"""Mixes a few seconds of a random house, in which every sound and its place are known."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import fft

from flockear.audio import RATE
from flockear.farm.boards import is_board
from flockear.ndarrays import Doubles, Floats
from flockear.simulation.full_house import FullHouse
from flockear.simulation.rooms import LATENCY, Room
from flockear.training.augment import LENGTH, Equipment
from flockear.training.sound_bank import LONGEST, SoundBank

MICS = {1: 0.2, 2: 0.1, 3: 0.05, 4: 0.5, 6: 0.05, 8: 0.1}  # microphones that are heard together, and how often
BOARD_SHARE = 0.5  # of the pairs; the classifier listens to two microphones of a board
THIN_SHARE = 0.1  # of the arrays have their microphones far apart
EMPTY_SHARE = 0.15  # of the houses are bare boxes, with strong echoes and few hens
# Calls a second from a square metre, and how often: a house by day, at dusk and at night.
DENSITIES = {(0.025, 0.075): 0.5, (0.005, 0.025): 0.28, (0.0004, 0.005): 0.22}
FANS_DB = (-34, -8)  # against a call at 1 m
FLOCK_DB, COUGH_DB, CALL_DB = (-4, 3), 4, 6  # a flock's coughs against its calls, and each sound's spread, each way
NEAR_M, FAR_M, FAR_AISLES = 3.0, 14.0, 2  # past the outermost microphones; what is farther is lost in the fans
COUGH_REACH_M = 1.2  # past them
POOLS = (60, 150, 30)  # coughs, near sounds and far sounds that are rendered for a house, and then mixed many times
COUGHS_PER_S, EXTRA_PER_S = (
    0.5,
    0.4,
)  # the second are other sounds from where the coughs are, so that place tells nothing
COUGH_GAP = RATE // 14  # samples between two coughs, at least
CLIPPED = 0.03  # of the mixtures overdrive the converter
SIZE = 18_432  # samples in a rendered sound, with its echoes
_HZ = fft.rfftfreq(SIZE, 1 / RATE)
_BAND = slice(*_HZ.searchsorted([400, 6000]))


class Rendered(NamedTuple):
    segment: int  # in the bank
    source_m: Doubles
    audio: Floats  # (microphones, samples)
    start: int  # the sample at which it reaches the nearest microphone
    length: int  # without its echoes
    energies: Floats  # at each microphone


class Played(NamedTuple):
    sound: Rendered
    start: int  # the sample of the mixture at which it reaches the nearest microphone
    gain: float


class Mixture(NamedTuple):
    audio: Floats  # (microphones, LENGTH)
    coughs: Floats  # the same, of the coughs alone
    played: list[Played]  # the coughs and the near sounds
    noise_db: float  # the chorus and the fans, against a call at 1 m


class RandomHouse:
    """A house, an array and a flock. Building one costs as much as some hundreds of its mixtures."""

    def __init__(self, bank: SoundBank, equipment: Equipment, rng: Generator, *, mics: int | None = None) -> None:
        self.bank, self.equipment, self.rng = bank, equipment, rng
        self.aisle_m, self.depth_m, self.top_m = rng.uniform(0.8, 1.4), rng.uniform(0.4, 0.8), rng.uniform(2, 3.4)
        self.mics_m = self._hang(mics or int(rng.choice(list(MICS), p=list(MICS.values()))))
        low, high = list(DENSITIES)[rng.choice(len(DENSITIES), p=list(DENSITIES.values()))]
        self.density = low * (high / low) ** rng.random()
        self.room: FullHouse | Room = FullHouse.drawn(
            rng, aisle_m=self.aisle_m, row_m=2 * self.depth_m, top_m=self.top_m
        )
        if rng.random() < EMPTY_SHARE:
            self.room, self.density = self._box(), self.density / 30
        self.cough_db = rng.uniform(*FLOCK_DB)

        coughs, others = bank.chances(rng)
        near_m, far_m = (np.ptp(self.mics_m[:, 0]) + 2 * reach_m for reach_m in (NEAR_M, FAR_M))
        near_m2, all_m2 = near_m * 3 * self._pitch_m, far_m * (2 * FAR_AISLES + 1) * self._pitch_m
        self.rates = self.density * near_m2, self.density * (all_m2 - near_m2)
        self.coughs = self._render(coughs, [self._hen(COUGH_REACH_M, 0) for _ in range(POOLS[0])])
        self.extras = self._render(others, [self._hen(COUGH_REACH_M, 0) for _ in range(POOLS[0])])
        self.near = self._render(others, [self._hen(NEAR_M, 1) for _ in range(POOLS[1] if self.rates[0] > 0.5 else 30)])
        self.far = self._render(others, [self._far_hen() for _ in range(POOLS[2] if self.rates[0] > 0.5 else 15)])
        self.chorus_power = sum(
            rate * float(np.mean([sound.energies for sound in pool])) / RATE
            for rate, pool in zip(self.rates, (self.near, self.far), strict=True)
        )

    def add_neighbours_coughs(self, count: int) -> None:
        """From the aisles on each side, and from past the array's ends."""
        self.coughs += self._render(self.bank.chances(self.rng)[0], [self._hen(NEAR_M, 1) for _ in range(count)])

    def mix(
        self, *, coughs_per_s: float = COUGHS_PER_S, extra_per_s: float = EXTRA_PER_S, fans_db: float | None = None
    ) -> Mixture:
        rng = self.rng
        coughs = np.zeros((len(self.mics_m), LENGTH), np.float32)
        played: list[Played] = []
        for cough in self._draw(self.coughs, coughs_per_s, self.cough_db, COUGH_DB):
            if all(_apart(cough, other) for other in played):
                played.append(cough)
                _add(coughs, cough)
        fans_db = rng.uniform(*FANS_DB) if fans_db is None else fans_db
        audio = coughs + self.equipment.fans(len(self.mics_m), rng) * np.float32(10 ** (fans_db / 20))
        near = self._draw(self.extras, extra_per_s, 0, CALL_DB) + self._draw(self.near, self.rates[0], 0, CALL_DB)
        for other in near + self._draw(self.far, self.rates[1], 0, CALL_DB):
            _add(audio, other)
        if rng.random() < CLIPPED:
            limit = np.abs(audio).max() * np.float32(rng.uniform(0.15, 0.7))
            audio.clip(-limit, limit, out=audio)
        return Mixture(audio, coughs, played + near, 10 * np.log10(self.chorus_power + 10 ** (fans_db / 10)))

    @property
    def _pitch_m(self) -> float:
        return float(self.aisle_m + 2 * self.depth_m)

    def _hang(self, count: int) -> Doubles:
        rng = self.rng
        if count == 2 and rng.random() < BOARD_SHARE:
            return rng.normal([0, 0, self.top_m + 0.1], 0.02, (2, 3))
        spacing_m = rng.uniform(4, 11) if rng.random() < THIN_SHARE else rng.uniform(1, 3.4) * min(1, 5 / count)
        x_m = (np.arange(count) + rng.uniform(-0.2, 0.2, count)) * spacing_m
        y_m = rng.choice([-1, 1], count) * (self.aisle_m / 2 - rng.uniform(0.02, 0.15, count))
        high = rng.permutation(count) % 2 == rng.integers(2)
        z_m = np.where(high, self.top_m - rng.exponential(0.25, count), 0.25 + rng.exponential(0.25, count))
        return np.column_stack([x_m, y_m, z_m.clip(0.2, self.top_m)])

    def _box(self) -> Room:
        rng, across_m = self.rng, 1.5 * self._pitch_m + self.rng.uniform(0.2, 2, 2)
        before_m, after_m = NEAR_M + rng.uniform(0.5, 10, 2)
        size_m = (np.ptp(self.mics_m[:, 0]) + before_m + after_m, across_m.sum(), self.top_m + rng.uniform(0.4, 2))
        return Room(size_m, rng.uniform(0.2, 1), corner_m=(self.mics_m[:, 0].min() - before_m, -across_m[0], 0))

    def _hen(self, reach_m: float, aisles: int) -> Doubles:
        rng, along_m = self.rng, self.mics_m[:, 0]
        if len(along_m) == 1 or is_board(self.mics_m):
            reach_m = max(reach_m, NEAR_M)
        y_m = rng.choice([-1, 1]) * (self.aisle_m / 2 + rng.uniform(0, 0.95) * self.depth_m)
        y_m += rng.integers(-aisles, aisles + 1) * self._pitch_m
        return np.array(
            [rng.uniform(along_m.min() - reach_m, along_m.max() + reach_m), y_m, rng.uniform(0.35, self.top_m)]
        )

    def _far_hen(self) -> Doubles:
        while isinstance(self.room, FullHouse):
            x_m, y_m, _ = hen_m = self._hen(FAR_M, FAR_AISLES)
            if abs(y_m) > 1.5 * self._pitch_m or np.abs(x_m - self.mics_m[:, 0]).min() > NEAR_M:
                return hen_m
        return self._hen(NEAR_M, 1)

    def _render(self, chances: Doubles, sources_m: list[Doubles]) -> list[Rendered]:
        rendered = []
        for source_m, (index, partner) in zip(
            sources_m, self.rng.choice(len(chances), (len(sources_m), 2), p=chances).tolist(), strict=True
        ):
            sound = self.bank.play(index, partner, self.rng)
            response = np.ascontiguousarray(self.room.response(source_m, self.mics_m).T[:, : SIZE - LONGEST])
            spectra = fft.rfft(response, SIZE)
            spectra *= fft.rfft(sound, SIZE) * self.equipment.colour(_HZ, self.rng)
            energies = np.vecdot(spectra[:, _BAND], spectra[:, _BAND]).real * (2 / SIZE)
            start = LATENCY + int(np.linalg.norm(self.mics_m - source_m, axis=1).min() / self.room.speed_m_s * RATE)
            audio = fft.irfft(spectra)[:, : len(sound) + response.shape[1]].copy()
            rendered.append(Rendered(index, source_m, audio, start, len(sound), energies))
        return rendered

    def _draw(self, pool: list[Rendered], per_s: float, level_db: float, spread_db: float) -> list[Played]:
        """Some began before the mixture does."""
        count = self.rng.poisson(per_s * (LENGTH + RATE // 2) / RATE)
        starts, gains_db = self.rng.integers(-RATE // 2, LENGTH, count), self.rng.uniform(-spread_db, spread_db, count)
        return [
            Played(pool[index], start, 10 ** ((level_db + gain_db) / 20))
            for index, start, gain_db in zip(
                self.rng.integers(len(pool), size=count), starts.tolist(), gains_db.tolist(), strict=True
            )
        ]


def _apart(one: Played, other: Played) -> bool:
    first, second = sorted((one, other), key=lambda played: played.start)
    return second.start - first.start - first.sound.length > COUGH_GAP


def _add(track: Floats, played: Played) -> None:
    start = played.start - played.sound.start
    part = played.sound.audio[:, max(-start, 0) : max(LENGTH - start, 0)]
    track[:, max(start, 0) :][:, : part.shape[1]] += part * np.float32(played.gain)
