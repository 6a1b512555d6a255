"""A farm's flock and fans, as each of its arrays hears them."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from flockear.audio import RATE, Audio
from flockear.errors import InputError
from flockear.farm import Farm
from flockear.simulation.events import Event, Flock, in_order, seeded
from flockear.simulation.fans import BLOCK, fan_noise
from flockear.simulation.houses import aisle_origins_m, room_around
from flockear.simulation.settings import Settings
from flockear.simulation.sounds import Draw, synthesise

EARSHOT_M = 20  # from the nearest microphone; a sound from farther away is lost among the fans
LEVEL = 0.012  # of full scale, for a sound at 1 m: leaves room for the peaks of a hen beside a microphone
LOUDNESS_SPREAD_DB = 3  # each way, from one sound to the next
QUIET_END_S = 1.0  # no sound begins so late that the end of the recording cuts it


class Scene:
    """Nothing is kept between calls: any array can be rendered from any moment, in any thread."""

    def __init__(self, farm: Farm, settings: Settings, draw: Draw = synthesise) -> None:
        self.farm, self.settings, self.draw = farm, settings, draw
        self.flocks = {ids: Flock(house, aisle, settings) for ids, (house, aisle) in farm.aisles.items()}
        for cage in settings.sick:
            if (cage.house, cage.aisle) not in self.flocks:
                raise InputError(f"there is no cage {cage}: the farm has no aisle {cage.house}/{cage.aisle}")

    def events(self, seconds: float) -> Iterator[Event]:
        """All that the farm's hens do in a recording of this length, in order."""
        return _before(seconds - QUIET_END_S, in_order(flock.events() for flock in self.flocks.values()))

    def sound(self, event: Event) -> Audio:
        """One channel, as it would be at 1 m with no echo; its level is about 1."""
        rng = np.random.default_rng(event.seed)
        return self.draw(event.label, rng) * np.float32(10 ** (rng.uniform(-1, 1) * LOUDNESS_SPREAD_DB / 20))

    def blocks(self, array_id: str | None = None, seconds: float = math.inf, from_s: float = 0) -> Iterator[Audio]:
        """(frames, microphones) blocks of at most BLOCK frames, within full scale, in constant memory."""
        house, aisle, array = self.farm.site(array_id)
        settings, origins_m, room = self.settings, aisle_origins_m(house), room_around(house, self.settings.rt60_s)
        errors_m = seeded(settings.seed, f"mounting {array.id}").uniform(-1, 1, (len(array.mics_m), 3))
        mics_m = array.mics_m + origins_m[aisle.id] + errors_m * settings.mic_error_m
        flocks = [self.flocks[house.id, other.id] for other in house.aisles]
        events = _before(from_s + seconds - QUIET_END_S, in_order(flock.events(from_s) for flock in flocks))
        fan_level = LEVEL * min(1, 10 ** (-settings.snr_db / 20))
        sound_level = fan_level * 10 ** (settings.snr_db / 20)

        ringing: list[tuple[int, Audio]] = []  # the first frame of each sound that has not died away, and its audio
        event, start = next(events, None), round(from_s * RATE)
        last = start + round(seconds * RATE) if math.isfinite(seconds) else math.inf
        for fans in fan_noise(room, mics_m, seeded(settings.seed, f"fans {array.id}", start)):
            end = int(min(start + BLOCK, last))
            if end <= start:
                return
            while event and (onset := round(event.start_s * RATE)) < end:
                source_m = event.position_m + origins_m[event.cage.aisle]
                if np.linalg.norm(mics_m - source_m, axis=1).min() < EARSHOT_M:
                    ringing.append((onset, room.hear(self.sound(event) * sound_level, source_m, mics_m)))
                event = next(events, None)
            block = fans[: end - start] * fan_level
            for onset, heard in ringing:
                part = heard[max(start - onset, 0) : end - onset]
                block[max(onset - start, 0) :][: len(part)] += part
            ringing = [(onset, heard) for onset, heard in ringing if onset + len(heard) > end]
            yield np.ascontiguousarray(block.clip(-1, 1))
            start = end

    def audio(self, seconds: float, array_id: str | None = None) -> Audio:
        """A whole recording, (frames, microphones)."""
        return np.concatenate(list(self.blocks(array_id, seconds)))


def _before(end_s: float, events: Iterator[Event]) -> Iterator[Event]:
    return itertools.takewhile(lambda event: event.start_s < end_s, events)
