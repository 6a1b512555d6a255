import numpy as np
import pytest

from flockear.behavior.model import load_behavior_model
from flockear.recognition.energy_detector import Detection
from flockear.recognition.model import load_model


def swelling_tone():
    noise = np.random.RandomState(1).standard_normal(16000)  # its stream is the same in every numpy
    return (0.05 * noise + 0.2 * np.sin(np.arange(16000) * 0.3) * np.hanning(16000)).astype(np.float32)


@pytest.mark.parametrize("name", ["cough.model", "paper.model"])
def test_a_cough_bundle_gives_the_same_numbers(v1, expected, name):
    model = load_model(v1 / name)
    embeddings = model.detector.embed(swelling_tone()[None], [Detection(6000, 10000, 0, [0], np.arange(4))])
    np.testing.assert_allclose(embeddings[0], expected[name]["embedding"], atol=1e-3)
    np.testing.assert_allclose(model.head.probabilities(embeddings)[0], expected[name]["probabilities"], atol=1e-3)


def test_a_behaviour_bundle_gives_the_same_numbers(v1, expected):
    model, was = load_behavior_model(v1 / "calls.behavior"), expected["calls.behavior"]
    embedding = model.encoder.embed(swelling_tone()[6000:10000])
    np.testing.assert_allclose(embedding, was["embedding"], atol=1e-3)
    np.testing.assert_allclose(model.distances(embedding), was["distances"], atol=1e-3)
    assert [cluster.name for cluster in model.clusters] == was["names"]
