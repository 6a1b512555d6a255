"""What microphones hear of a sound in a house that is full of cages and hens.

The direct sound and its first echoes are dulled by the rows of cages that they cross. Everything later has been
scattered by birds and metal, so it arrives as a diffuse tail, which is fainter and builds up more slowly the farther
it has come. None of this was measured in a real house, which is why training draws every number from a wide range.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike
from scipy import fft

from flockear.audio import RATE, Audio
from flockear.ndarrays import Doubles, Floats
from flockear.simulation.rooms import DECAY_PER_RT60, LATENCY, NEAREST_M, Points, convolve, diffuse_noise, speed_in_air

TAPS = 2 * LATENCY  # of the filter that delays and dulls one path
GLINTS = 6  # single echoes from troughs and cage fronts, which differ for every hen and microphone
GLINT_DETOUR_M = (0.15, 4.0)
TAIL_NOISE = 1 << 16  # samples of diffuse noise, from which each tail takes a stretch
TREBLE_HZ = 2000  # above this, feathers absorb more and the tail dies sooner
FIRST_SCATTER_S = 0.004  # the tail takes this long to build up, even beside the hen
HEARD_DECAY = 0.8  # of the reverberation time is rendered; by then the tail has fallen 48 dB
_KHZ = fft.rfftfreq(TAPS, 1000 / RATE)
_TAPER = np.hanning(TAPS + 1)[:-1]


@dataclass(frozen=True, kw_only=True)
class FullHouse:
    """Aisles run along x, with one centred on y = 0 and a row of cages between each and the next."""

    aisle_m: float = 1.1
    row_m: float = 1.2
    roof_m: float = 3.7
    temperature_c: float = 20.0
    rt60_s: float = 0.5
    treble_share: float = 0.8  # the reverberation time of the treble, as a share of that
    shadow_db_per_m: float = 2.5  # inside a row, at 1 kHz
    shadow_slope: float = 0.6  # the power of the frequency with which that grows
    floor_gain: float = 0.6  # of an echo's amplitude
    roof_gain: float = 0.55
    glint_gain: float = 0.15
    beak_db: float = 1.5  # the deviation of a hen's loudness towards a microphone, at 1 kHz, as she turns her head
    reverberation: float = 0.9  # the tail's energy beside the hen, against the direct sound's at 1 m
    fade_db_per_m: float = 1.6  # of that energy
    build_up_s_per_m: float = 0.003
    early_decay: float = 0.5  # from 0 to 1: how much faster the tail falls at first, as it spreads out

    @property
    def speed_m_s(self) -> float:
        return speed_in_air(self.temperature_c)

    @classmethod
    def drawn(cls, rng: Generator, *, aisle_m: float, row_m: float, top_m: float) -> "FullHouse":
        """Any house whose cages are `top_m` high, from nearly dead to very live."""
        return cls(
            aisle_m=aisle_m,
            row_m=row_m,
            roof_m=top_m + rng.uniform(0.3, 2.0),
            temperature_c=rng.normal(20, 2),
            rt60_s=float(np.exp(rng.uniform(np.log(0.25), np.log(0.95)))),
            treble_share=rng.uniform(0.55, 1.05),
            shadow_db_per_m=rng.uniform(0.3, 4.5),
            shadow_slope=rng.uniform(0.2, 1),
            floor_gain=rng.uniform(0.25, 0.9),
            roof_gain=rng.uniform(0.15, 0.9),
            glint_gain=rng.uniform(0, 0.25),
            beak_db=rng.uniform(0, 2.5),
            reverberation=rng.uniform(0.25, 1.7),
            fade_db_per_m=rng.uniform(0.9, 2.6),
            build_up_s_per_m=rng.uniform(0.0005, 0.006),
            early_decay=rng.random(),
        )

    def response(self, source_m: ArrayLike, mics_m: ArrayLike) -> Audio:
        """(frames, microphones), with gain 1 at 1 m. The sound leaves at frame LATENCY. The same on every call."""
        source, mics = np.asarray(source_m, float), np.asarray(mics_m, float).reshape(-1, 3)
        rng = np.random.default_rng(np.vstack([source, mics[0]]).view(np.uint32).ravel())
        paths_m, gains = self._paths(source, mics, rng)
        delays = paths_m * (RATE / self.speed_m_s)
        tail_frames = int(HEARD_DECAY * self.rt60_s * RATE)
        response = np.zeros((len(mics), int(delays.max()) + TAPS + tail_frames), np.float32)
        for row, tail, delay in zip(response, self._tails(mics, paths_m[:, 0], rng), delays[:, 0], strict=True):
            row[int(delay) + LATENCY :][:tail_frames] = tail
        loss_db = self.shadow_db_per_m * self._share_in_cages(source[1], mics[:, 1])[:, None] * paths_m
        beak_db = self._beak_db(source, mics, rng)[:, None, None] * np.sqrt(_KHZ)
        spectra = (gains / paths_m)[..., None] * 10 ** ((beak_db - loss_db[..., None] * _KHZ**self.shadow_slope) / 20)
        turns = np.exp(-2j * np.pi * (delays % 1 + LATENCY)[..., None] * (_KHZ * 1000 / RATE))
        places = np.arange(len(mics))[:, None, None], delays.astype(np.intp)[..., None] + np.arange(TAPS)
        np.add.at(response, places, (fft.irfft(spectra * turns) * _TAPER).astype(np.float32))
        return response.T

    def hear(self, sound: Audio, source_m: ArrayLike, mics_m: ArrayLike) -> Audio:
        """(frames, microphones) of a one-channel sound that leaves its source at frame 0, echoes included."""
        return convolve(sound, self.response(source_m, mics_m))

    def _paths(self, source: Doubles, mics: Doubles, rng: Generator) -> tuple[Doubles, Doubles]:
        """Lengths and gains, (microphones, paths). The direct path comes first."""
        z, both = source[2], self.floor_gain * self.roof_gain
        heights_m = np.array([z, -z, 2 * self.roof_m - z, 2 * self.roof_m + z, z - 2 * self.roof_m])
        across_m = np.linalg.norm(mics[:, :2] - source[:2], axis=1, keepdims=True)
        mirrored_m = np.maximum(np.hypot(across_m, mics[:, 2:] - heights_m), NEAREST_M)
        # A glint comes from a point, so that microphones which are close together hear it alike.
        rays = rng.standard_normal((GLINTS, 3))
        glints_m = source + rays / np.linalg.norm(rays, axis=1, keepdims=True) * rng.uniform(0.2, 1.5, (GLINTS, 1))
        by_glint_m = np.linalg.norm(glints_m - source, axis=1) + np.linalg.norm(glints_m - mics[:, None], axis=2)
        by_glint_m = np.clip(by_glint_m, *(mirrored_m[:, :1] + detour_m for detour_m in GLINT_DETOUR_M))
        gains = np.r_[1, self.floor_gain, self.roof_gain, both / 2, both / 2, rng.normal(0, self.glint_gain, GLINTS)]
        return np.hstack([mirrored_m, by_glint_m]), gains

    def _share_in_cages(self, source_y: float, mics_y: Doubles) -> Doubles:
        pitch_m, ends = self.aisle_m + self.row_m, np.r_[source_y, mics_y + 1e-6] - self.aisle_m / 2
        caged_m = ends // pitch_m * self.row_m + np.minimum(ends % pitch_m, self.row_m)
        share: Doubles = (caged_m[1:] - caged_m[0]) / (ends[1:] - ends[0])
        return share

    def _beak_db(self, source: Doubles, mics: Doubles, rng: Generator) -> Doubles:
        rays = mics - source
        towards: Doubles = rays / (np.linalg.norm(rays, axis=1, keepdims=True) + 1e-9) @ rng.standard_normal(3)
        return self.beak_db * towards

    def _tails(self, mics: Doubles, direct_m: Doubles, rng: Generator) -> Floats:
        """(microphones, frames), from the direct sound's arrival."""
        times_s = np.arange(1, int(HEARD_DECAY * self.rt60_s * RATE) + 1, dtype=np.float32) / RATE
        bass, treble = _tail_noise(tuple(map(tuple, (mics - mics[0]).round(4))), round(self.speed_m_s))
        # Each microphone's stretch begins when the sound reaches it, which keeps a board's tails in step.
        starts = rng.integers(TAIL_NOISE // 2) + (direct_m - direct_m.min()) * RATE / self.speed_m_s
        starts = starts.astype(np.intp) % (TAIL_NOISE - len(times_s))
        decay = np.float32(-DECAY_PER_RT60 / 2 / self.rt60_s) * times_s
        faster = np.exp(decay * np.float32(1 / self.treble_share - 1))
        tails = np.stack(
            [
                low[at : at + len(times_s)] + high[at : at + len(times_s)] * faster
                for low, high, at in zip(bass, treble, starts, strict=True)
            ]
        )
        build_up_s = (FIRST_SCATTER_S + self.build_up_s_per_m * direct_m[:, None]).astype(np.float32)
        spreading = np.log1p(times_s / build_up_s) * np.float32(-self.early_decay / 2)
        envelopes = np.exp(decay + spreading) * (times_s / (times_s + build_up_s / 2))
        energies = self.reverberation * 10 ** (-self.fade_db_per_m * direct_m / 10)
        tails *= envelopes * np.sqrt(energies / np.vecdot(envelopes, envelopes)).astype(np.float32)[:, None]
        return tails


@lru_cache(maxsize=32)
def _tail_noise(mics_m: Points, speed_m_s: float) -> tuple[Floats, Floats]:
    """The bass and the treble, each (microphones, TAIL_NOISE), of a diffuse noise of unit power."""
    noise = np.ascontiguousarray(diffuse_noise(mics_m, TAIL_NOISE, speed_m_s, np.random.default_rng(0)).T)
    low_pass = 1 / (1 + (fft.rfftfreq(TAIL_NOISE, 1 / RATE).astype(np.float32) / TREBLE_HZ) ** 2)
    bass = fft.irfft(fft.rfft(noise) * low_pass)
    return bass, noise - bass
