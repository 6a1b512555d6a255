"""Plays random houses to a finished detector, to learn where its threshold belongs and how much it then hears."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from flockear.audio import RATE
from flockear.chunking.groups import group_mics
from flockear.ndarrays import Floats, Mask
from flockear.progress import progress_bar
from flockear.recognition.frame_detector import FrameDetector
from flockear.recognition.frame_events import embed_events, find_events
from flockear.recognition.frame_features import HOP
from flockear.recognition.hearing import hearing_features
from flockear.training.augment import LENGTH, Equipment
from flockear.training.mixtures import Mixture, RandomHouse
from flockear.training.sound_bank import SoundBank

SICK, HEALTHY = 8, 12  # mixtures of a trial with coughs, and without
TRIALS_PER_HOUSE = 3  # each with other fans
FANS_DB = (-32, 4)  # against a call at 1 m; up to where nothing can be heard
COUGHS_PER_S = 1.0
EDGE = RATE // 3  # samples at each end of a mixture, where the network lacks its context
SECONDS = (LENGTH - 2 * EDGE) / RATE


class Trial(NamedTuple):
    """A minute or so of one house, with its fans at one level."""

    coughs: int  # that were played
    found: Floats  # the embeddings of those that were put to the head
    others: Floats  # the embeddings of all else that was put to it, in the HEALTHY mixtures
    summaries: Floats  # the `hearing_features` of each mixture, the SICK ones first


def run_trials(
    detector: FrameDetector, bank: SoundBank, equipment: Equipment, rng: Generator, *, houses: int
) -> Iterator[Trial]:
    with progress_bar("Measuring", houses) as progress:
        for _ in range(houses):
            house = RandomHouse(bank, equipment, rng)
            for fans_db in rng.uniform(*FANS_DB, TRIALS_PER_HOUSE):
                yield _trial(detector, house, fans_db)
            progress.update()


def _trial(detector: FrameDetector, house: RandomHouse, fans_db: float) -> Trial:
    groups = group_mics((0.0,) * len(house.mics_m))._replace(along_m=house.mics_m[:, 0])
    played, found, others, summaries = 0, [], [], []
    for number in range(SICK + HEALTHY):
        mixture = house.mix(coughs_per_s=COUGHS_PER_S * (number < SICK), extra_per_s=0, fans_db=fans_db)
        power, frames = detector.listen(mixture.audio, groups)
        events = [event for event in find_events(frames.activity) if event.is_suspect]
        embeddings, spans = embed_events(frames, events), np.array([event[:2] for event in events]).reshape(-1, 2) * HOP
        summaries.append(hearing_features(power, frames, groups)[0])
        if number >= SICK:
            others.append(embeddings[(spans[:, 0] >= EDGE) & (spans[:, 0] < LENGTH - EDGE)])
        for matches in _matches(mixture, house.bank, spans):
            played += 1
            found.append(embeddings[matches][:1])
    return Trial(played, np.concatenate([others[0][:0], *found]), np.concatenate(others), np.array(summaries))


def _matches(mixture: Mixture, bank: SoundBank, spans: Floats) -> Iterator[Mask]:
    for sound, start, _ in mixture.played:
        if bank.is_cough[sound.segment] and EDGE <= start < LENGTH - EDGE:
            yield (spans[:, 0] < start + sound.length) & (spans[:, 1] > start)
