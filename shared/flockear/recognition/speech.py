"""The one rule by which audio that may hold human speech is withheld. docs/speech.md gives its miss rate."""

from functools import cache
from pathlib import Path

import onnxruntime

from flockear.ndarrays import Floats
from flockear.recognition.model_files import open_network
from flockear.recognition.speech_features import speech_features

NETWORK = Path(__file__).with_name("speech.onnx")  # `python -m bench.speech fit` trains it
THRESHOLD = -1.0  # a logit; below 0, since a missed word costs more than a withheld clip


def is_speech_like(audio: Floats) -> bool:
    """Of one channel, at any gain. Ask it of exactly the audio that would be kept or shown."""
    return speech_logit(audio) > THRESHOLD


def speech_logit(audio: Floats) -> float:
    return float(_network().run(None, {"features": speech_features(audio)[None]})[0].item())


@cache
def _network() -> onnxruntime.InferenceSession:
    return open_network(NETWORK.read_bytes())
