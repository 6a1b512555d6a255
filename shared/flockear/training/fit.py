"""Trains the default model: the frame network, the mask network on top of it, its threshold, and its hearing."""

from collections.abc import Sequence

import torch
from msgspec.structs import replace
from numpy.random import Generator

from flockear.messages import masks
from flockear.recognition import frame_features, hearing, mask_features
from flockear.recognition.bundle import FrameBundle
from flockear.recognition.frame_detector import FrameDetector
from flockear.recognition.frame_events import Frames
from flockear.recognition.model import Model
from flockear.training.augment import Equipment
from flockear.training.calibrate import calibrated_head, head_of
from flockear.training.examples import Example, from_mixture
from flockear.training.export import export, quantised
from flockear.training.fit_frames import fit_frames, inputs_of
from flockear.training.fit_hearing import HearingNetwork, fit_hearing
from flockear.training.fit_masks import MaskNetwork, fit_masks, make_lessons
from flockear.training.frame_network import WIDTH, FrameNetwork
from flockear.training.mixtures import RandomHouse
from flockear.training.segments import Segment
from flockear.training.sound_bank import SoundBank
from flockear.training.synthetic import synthetic_segments
from flockear.training.trials import run_trials

# Examples of the frame network for each house of the later stages, so that one number sets the length of all.
PER_MASK_HOUSE, PER_TRIAL_HOUSE, PER_RANGE_HOUSE = 250, 200, 2000
RANGE_MIXTURES = 4


def fit(train: Sequence[Segment], val: Sequence[Segment], rng: Generator, *, examples: int, title: str) -> Model:
    """`val` only sets the threshold and teaches hearing."""
    backgrounds = [segment.background for segment in train]
    equipment = Equipment(backgrounds, rng, variety=min(examples // 50 + 8, 400))
    bank = SoundBank([*train, *synthetic_segments(backgrounds, rng, each=min(examples // 100 + 1, 120))])
    frames = fit_frames(bank, equipment, rng, examples=examples)
    masker = fit_masks(make_lessons(bank, equipment, frames, rng, houses=examples // PER_MASK_HOUSE + 1), rng)
    bundle = untuned_bundle(frames, masker, range_examples(bank, equipment, rng, examples), title)

    houses = examples // PER_TRIAL_HOUSE + 1
    trials = list(run_trials(FrameDetector(bundle), SoundBank(val), equipment, rng, houses=houses))
    head = calibrated_head(trials)
    return Model(replace(bundle, head=head, hearing=hearing_onnx(fit_hearing(trials, head, rng))))


def range_examples(bank: SoundBank, equipment: Equipment, rng: Generator, examples: int) -> list[Example]:
    """They show the range of the frame network's values, which 8 bits must span."""
    houses = [RandomHouse(bank, equipment, rng) for _ in range(examples // PER_RANGE_HOUSE + 1)]
    return [from_mixture(house.mix(), bank) for house in houses for _ in range(RANGE_MIXTURES)]


def untuned_bundle(frames: FrameNetwork, masker: MaskNetwork, examples: list[Example], title: str) -> FrameBundle:
    """It runs, but its threshold and its hearing mean nothing yet."""
    inputs = [dict(zip(("features", "groups", "homes"), inputs_of([one]), strict=True)) for one in examples]
    axes = {"features": {0: "channels", 1: "frames"}, "groups": {0: "groups", 1: "members"}, "homes": {0: "channels"}}
    cells = {"features": torch.zeros(2, mask_features.PLANES, 20, masks.BANDS)}
    return FrameBundle(
        title=title,
        settings=dict(frame_features.SETTINGS),
        network=quantised(export(frames, inputs[0], Frames._fields, free_axes=axes), inputs),
        masker=export(masker, cells, ["weights"], free_axes={"features": {0: "channels", 2: "frames"}}),
        hearing=hearing_onnx(HearingNetwork(torch.zeros(hearing.FEATURES), torch.ones(hearing.FEATURES))),
        head=head_of(WIDTH),
    )


def hearing_onnx(network: HearingNetwork) -> bytes:
    examples = {"features": torch.zeros(2, hearing.FEATURES)}
    return export(network, examples, ["hearing", "weight"], free_axes={"features": {0: "groups"}})
