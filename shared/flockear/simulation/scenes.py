"""A farm's flock and fans, as each of its arrays hears them."""

import heapq
import itertools
import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from flockear.audio import RATE, Audio
from flockear.errors import InputError
from flockear.farm import Farm, House
from flockear.farm.parts import Site
from flockear.ndarrays import Doubles
from flockear.simulation.chorus import Arrival, chorus
from flockear.simulation.events import Event, Flock, in_order, seeded, sound_of
from flockear.simulation.fans import BLOCK, fan_noise, scattered_fan_noise
from flockear.simulation.full_house import FullHouse
from flockear.simulation.houses import aisle_origins_m, full_house_around, room_around
from flockear.simulation.rooms import Room
from flockear.simulation.settings import Settings
from flockear.simulation.sounds import Draw, synthesise

EARSHOT_M = 20  # from the nearest microphone; a sound from farther away is lost among the fans
LEVEL = 0.012  # of full scale, for a sound at 1 m: leaves room for the peaks of a hen beside a microphone
QUIET_END_S = 1.0  # no sound begins so late that the end of the recording cuts it
WARM_UP_S = 1.0  # the chorus begins this much earlier than a recording, which would otherwise open with a hush
GROUP = 8  # microphones that are rendered together; a long array is cut into such groups, each with its own earshot
UNRELATED_M = 1.0  # microphones this far apart share nothing of a diffuse noise, so they may be in different groups


class Scene:
    """Nothing is kept between calls: any array can be rendered from any moment, in any thread."""

    def __init__(self, farm: Farm, settings: Settings, draw: Draw = synthesise) -> None:
        self.farm, self.settings, self.draw = farm, settings, draw
        self.flocks = {ids: Flock(house, aisle, settings) for ids, (house, aisle) in farm.aisles.items()}
        for cage in settings.sick:
            if (cage.house, cage.aisle) not in self.flocks:
                raise InputError(f"there is no cage {cage}: the farm has no aisle {cage.house}/{cage.aisle}")

    def events(self, seconds: float) -> Iterator[Event]:
        """All that the farm's hens do in a recording of this length, in order, but for the chorus."""
        return _before(seconds - QUIET_END_S, in_order(flock.events() for flock in self.flocks.values()))

    def sound(self, event: Event) -> Audio:
        """One channel, as it would be at 1 m with no echo; its level is about 1."""
        return sound_of(event.label, event.seed, self.draw)

    def end_s(self, event: Event) -> float:
        return event.start_s + len(self.sound(event)) / RATE

    def blocks(self, array_id: str | None = None, seconds: float = math.inf, from_s: float = 0) -> Iterator[Audio]:
        """(frames, microphones) blocks of at most BLOCK frames, within full scale, in constant memory."""
        site, settings = self.farm.site(array_id), self.settings
        errors_m = seeded(settings.seed, f"mounting {site.array.id}").uniform(-1, 1, (len(site.array.mics_m), 3))
        mics_m = site.array.mics_m + errors_m * settings.mic_error_m
        groups = _groups(mics_m, np.arange(len(mics_m)))
        streams = [self._group_blocks(site, mics_m[group], int(group[0]), from_s, seconds) for group in groups]
        order = np.concatenate(groups).argsort()
        left = round(seconds * RATE) if math.isfinite(seconds) else math.inf
        while left > 0:
            block = np.hstack([next(stream) for stream in streams])[: int(min(BLOCK, left)), order]
            yield np.ascontiguousarray(block.clip(-1, 1))
            left -= BLOCK

    def audio(self, seconds: float, array_id: str | None = None) -> Audio:
        """A whole recording, (frames, microphones)."""
        return np.concatenate(list(self.blocks(array_id, seconds)))

    def _group_blocks(self, site: Site, mics_m: Doubles, first: int, from_s: float, seconds: float) -> Iterator[Audio]:
        (house, aisle, array), settings, start = site, self.settings, round(from_s * RATE)
        fans_rng = seeded(settings.seed, f"fans {array.id}" + (f" {first}" if first else ""), start)
        origin_m, end_s = aisle_origins_m(house)[aisle.id], from_s + seconds - QUIET_END_S
        if settings.hour:
            full = full_house_around(house, aisle, settings.rt60_s)
            fans = scattered_fan_noise(mics_m, full.speed_m_s, fans_rng)
            arrivals: Iterator[Arrival] = heapq.merge(
                self._arrivals(house, full, mics_m, origin_m, from_s, end_s),
                chorus(house, aisle, mics_m, full, settings, self.draw, from_s - WARM_UP_S),
                key=lambda arrival: arrival.start_s,
            )
        else:
            room = room_around(house, settings.rt60_s)
            fans = fan_noise(room, mics_m + origin_m, fans_rng)
            arrivals = self._arrivals(house, room, mics_m + origin_m, np.zeros(3), from_s, end_s)
        fan_level = LEVEL * min(1, 10 ** (-settings.din.snr_db / 20))
        sound_level = fan_level * 10 ** (settings.din.snr_db / 20)
        for noise, sounds in zip(fans, _mixed(arrivals, start, len(mics_m)), strict=True):
            yield noise * fan_level + sounds * sound_level

    def _arrivals(
        self, house: House, acoustics: Room | FullHouse, mics_m: Doubles, origin_m: Doubles, from_s: float, end_s: float
    ) -> Iterator[Arrival]:
        """The house's events. `origin_m` is the place in the house from which the acoustics measure."""
        origins_m = aisle_origins_m(house)
        for event in _before(end_s, in_order(self.flocks[house.id, one.id].events(from_s) for one in house.aisles)):
            source_m = event.position_m + origins_m[event.cage.aisle] - origin_m
            if np.linalg.norm(mics_m - source_m, axis=1).min() < EARSHOT_M:
                yield Arrival(event.start_s, acoustics.hear(self.sound(event), source_m, mics_m))
            else:  # silence, so that the mixer never looks far ahead for an event within earshot
                yield Arrival(event.start_s, np.zeros((0, len(mics_m)), np.float32))


def _mixed(arrivals: Iterator[Arrival], start: int, channels: int) -> Iterator[Audio]:
    """Their sum from frame `start`, in blocks without end."""
    ringing: list[tuple[int, Audio]] = []  # the first frame of each sound that has not died away, and its audio
    arrival = next(arrivals, None)
    while True:
        end, block = start + BLOCK, np.zeros((BLOCK, channels), np.float32, order="F")  # as the sounds are
        while arrival and (onset := round(arrival.start_s * RATE)) < end:
            ringing.append((onset, arrival.audio))
            arrival = next(arrivals, None)
        for onset, heard in ringing:
            part = heard[max(start - onset, 0) : end - onset]
            block[max(onset - start, 0) :][: len(part)] += part
        ringing = [(onset, heard) for onset, heard in ringing if onset + len(heard) > end]
        yield block
        start = end


def _groups(mics_m: Doubles, chosen: NDArray[np.intp]) -> list[NDArray[np.intp]]:
    """Halves the chosen microphones until they are few, at a gap along the aisle."""
    along = chosen[mics_m[chosen, 0].argsort(kind="stable")]
    cuts = np.flatnonzero(np.diff(mics_m[along, 0]) >= UNRELATED_M) + 1
    if len(chosen) <= GROUP or not len(cuts):
        return [np.sort(chosen)]
    cut = cuts[np.abs(cuts - len(chosen) / 2).argmin()]
    return _groups(mics_m, along[:cut]) + _groups(mics_m, along[cut:])


def _before(end_s: float, events: Iterator[Event]) -> Iterator[Event]:
    return itertools.takewhile(lambda event: event.start_s < end_s, events)
