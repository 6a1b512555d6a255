"""A simulated new farm with a machine that fools the model, and a reviewer who answers from the simulation's truth."""

import dataclasses
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from flockear.audio import RATE, Audio
from flockear.chunking.chunks import cut_chunks
from flockear.messages import Clip, Label
from flockear.ndarrays import Floats
from flockear.recognition.bundle import CLASSES, Head
from flockear.recognition.classify import classify
from flockear.recognition.clips import pick_clips
from flockear.recognition.model import Model
from flockear.simulation.examples import example_farm
from flockear.simulation.scenes import Scene
from flockear.simulation.settings import Settings
from flockear.simulation.sounds import Draw, synthesise
from flockear_services.console.folder import Folder
from flockear_services.console.queue import next_sound
from flockear_services.console.reviews import set_verdict
from tests.support.confusers import Machine, build_machine

FIRST_NIGHT_S = 1_772_402_400  # 2026-03-01 22:00 UTC
SOUNDS_PER_S, COUGH_SHARE = 1.0, 0.35  # at random times, so some overlap; the machine makes about as many as the coughs
FOOLED_SHARE = 0.5  # of a machine's sounds that the model must call coughs, for it to be a confuser
TRIAL_S, MAX_TRIALS = 20, 30
EARLY_S = 0.15  # a sound may be found this long after it left its source


class Night(NamedTuple):
    clips: list[Clip]
    embeddings: Floats  # of every sound that was found
    truths: dict[int, Label]  # of those sounds, in order, by start_sample
    coughs: int  # that the hens made, found or not

    def score(self, head: Head) -> tuple[int, float]:
        """False coughs, and recall."""
        called = np.array(head.labels(head.probabilities(self.embeddings))) == "cough"
        true = np.array(list(self.truths.values())) == "cough"
        return int((called & ~true).sum()), float((called & true).sum() / max(self.coughs, 1))


def hear_night(model: Model, draw: Draw, settings: Settings, *, number: int, seconds: float) -> Night:
    """A sound is truly a cough if one begins within it, as a listener would say."""
    scene, first = Scene(example_farm(), settings, draw), (FIRST_NIGHT_S + number * 86_400) * RATE
    events = list(scene.events(seconds))
    clips, embeddings, truths = [], [], {}
    for chunk in cut_chunks(scene.blocks(seconds=seconds), array="h1-a1", start_sample=first):
        heard, _, rows = classify(chunk, model)
        clips += pick_clips(chunk, heard, rows, model)
        embeddings.append(rows)
        for sound in heard.sounds:
            start_s, end_s = (sound.start_sample - first) / RATE, (sound.end_sample - first) / RATE
            within = [event.label for event in events if start_s - EARLY_S <= event.start_s < end_s]
            nearest = min(events, key=lambda event: abs(event.start_s - start_s)).label
            truths[sound.start_sample] = min(within, key=CLASSES.index, default=nearest)
    return Night(clips, np.concatenate(embeddings), truths, sum(event.label == "cough" for event in events))


def find_confuser(model: Model, kind: str, seed: int) -> Machine:
    """The first machine of this kind and seed that fools the model."""
    for trial in range(MAX_TRIALS):
        machine = build_machine(kind, np.random.default_rng([seed, trial]))
        alone = Settings(seed=seed, sounds_per_s=1, cough_share=0, spaced=True)
        night = hear_night(model, lambda _, rng: machine(rng), alone, number=0, seconds=TRIAL_S)  # noqa: B023
        if night.score(model.head)[0] >= FOOLED_SHARE * TRIAL_S:
            return machine
    raise SystemExit(f"none of {MAX_TRIALS} machines of the kind {kind} fools this model")


def hear_farm(model: Model, kind: str, seed: int, seconds: list[float], hens: Draw = synthesise) -> list[Night]:
    """One night for each of `seconds`. The fans are louder on some nights than on others."""
    machine, house = find_confuser(model, kind, seed), np.random.default_rng(seed)

    def draw(label: Label, rng: Generator) -> Audio:
        return machine(rng) if label == "noise" and rng.random() < 0.8 else hens(label, rng)

    flock = Settings(sounds_per_s=SOUNDS_PER_S, cough_share=COUGH_SHARE, rt60_s=house.uniform(0.4, 0.7))
    return [
        hear_night(
            model,
            draw,
            dataclasses.replace(flock, seed=100 * seed + number, snr_db=house.uniform(20, 28)),
            number=number,
            seconds=length_s,
        )
        for number, length_s in enumerate(seconds)
    ]


def review(folder: Folder, nights: list[Night], count: int) -> None:
    """Answer the queue truthfully."""
    truths = {start: label for night in nights for start, label in night.truths.items()}
    for _ in range(count):
        if sound := next_sound(folder):
            set_verdict(folder, sound["id"], truths[sound["start_sample"]])
