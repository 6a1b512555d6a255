import json

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from sklearn.metrics import f1_score

from flockear.recognition.bundle import CLASSES
from flockear.recognition.frame_events import Frames
from flockear.recognition.frame_features import SIZE
from flockear.recognition.model import load_model
from flockear.recognition.model_files import open_network
from flockear.training.calibrate import THRESHOLDS, false_limit
from flockear.training.examples import Example
from flockear.training.fit import untuned_bundle
from flockear.training.fit_frames import inputs_of
from flockear.training.fit_masks import MaskNetwork
from flockear.training.frame_network import FrameNetwork
from flockear.training.paper_network import Paper, to_model
from flockear.training.scores import Scores
from flockear.training.segments import Segment
from flockear.training.sound_bank import SoundBank
from flockear_services.cli.main import main
from tests.training.corpora import class_folders


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return class_folders(tmp_path_factory.mktemp("data"))


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_a_trained_model_learns_and_evaluate_repeats_its_scores(data, tmp_path):
    trained = json.loads(run("train", data, "--out", "farm.model", "--examples", 480, "--json").stdout)
    assert trained["classes"]["cough"]["f1"] > 0.8
    assert trained["model"] == load_model(tmp_path / "farm.model").name
    assert json.loads(run("evaluate", data, "--model", "farm.model", "--plot", "pr.png", "--json").stdout) == trained
    assert (tmp_path / "pr.png").read_bytes().startswith(b"\x89PNG")


def test_the_seed_decides_the_model(data):
    runs = [run("train", data, "--out", "a.model", "--examples", 48, "--seed", seed, "--json") for seed in (1, 1, 2)]
    first, again, other = (json.loads(result.stdout)["model"] for result in runs)
    assert first == again != other


def test_the_papers_preset_trains_the_papers_network(data, tmp_path):
    assert run("train", data, "--out", "paper.model", "--preset", "paper", "--epochs", 1).exit_code == 0
    bundle = load_model(tmp_path / "paper.model").bundle
    assert bundle.front_end == "paper"
    assert len(bundle.network) / 4 == pytest.approx(9.3e6, rel=0.01)


def test_onnx_gives_what_the_papers_network_gives():
    torch.manual_seed(0)
    network = Paper(torch.rand(81), 1 + torch.rand(81), hidden=16)
    model, batch = to_model(network, torch.rand(8, 20, 81), "test"), 2 * torch.rand(3, 7, 81)
    expected = network.head(network.eval()(batch)).detach().numpy()
    np.testing.assert_allclose(model.head.logits(model.detector.run(batch.numpy())), expected, atol=1e-4)


def test_the_8_bit_frame_network_follows_the_trained_one_on_other_shapes():
    torch.manual_seed(0)
    network = FrameNetwork()
    examples = [Example(3 * np.random.default_rng(seed).random((4, 50, SIZE)), *[None] * 4) for seed in range(4)]
    for _ in range(30):  # lets the normalisation settle
        network(*inputs_of(examples))
    session = open_network(untuned_bundle(network, MaskNetwork(), examples, "test").network)
    inputs = {"features": 3 * torch.rand(5, 31, SIZE), "groups": torch.tensor([[0, 1, 2], [2, 3, 4]])}
    inputs["homes"] = torch.tensor([0, 0, 0, 1, 1])
    answers = session.run(Frames._fields, {name: tensor.numpy() for name, tensor in inputs.items()})
    for answer, expected in zip(answers, network.eval()(**inputs), strict=True):
        assert np.corrcoef(answer.ravel(), expected.detach().ravel().numpy())[0, 1] > 0.97


def test_training_stops_at_once_on_what_it_cannot_use(data, tmp_path):
    assert "cannot write" in run("train", data, "--out", "absent/a.model").stderr
    assert "the train split has no cough" in run("train", data / "noise", "--out", "a.model").stderr
    assert "use --split all" in run("evaluate", data / "cough/0.wav").stderr
    assert not (tmp_path / "a.model").exists()


def test_evaluate_prints_the_tables(data):
    lines = [line.split() for line in run("evaluate", data, "--split", "all").stdout.splitlines()]
    assert ["cough", "20", "1.000", "1.000", "1.000"] in lines
    assert ["cough", "20", "0", "0", "0"] in lines


def test_the_shipped_model_keeps_to_its_card_on_the_public_recordings(public_data):
    scores = json.loads(run("evaluate", public_data, "--split", "val", "--json").stdout)
    assert scores["false_cough_share"] <= 0.02
    assert scores["classes"]["cough"]["recall"] >= 0.8


def test_scores_match_scikit_learn_and_a_missed_sound_is_an_error():
    rng = np.random.default_rng(0)
    truths, answers = rng.choice(CLASSES, 200).tolist(), rng.choice([*CLASSES, ""], 200).tolist()
    summary = Scores(truths, [answer or None for answer in answers]).summary()
    expected = f1_score(truths, answers, labels=CLASSES, average=None)
    assert [one["f1"] for one in summary["classes"].values()] == pytest.approx(expected, abs=1e-4)
    assert summary["macro_f1"] == pytest.approx(expected.mean(), abs=1e-4)


def test_the_threshold_allows_so_many_false_coughs_and_keeps_within_its_bounds():
    scores, weights = np.linspace(-3, 2, 501), np.full(501, 0.5)
    assert (scores > false_limit(scores, weights, 10)).sum() == 20
    assert false_limit(scores, weights, 1000) == THRESHOLDS[0]
    assert false_limit(scores + 50, weights, 10) == THRESHOLDS[1]


def test_the_bank_favours_hard_negatives_and_doubts_only_coughs_that_nobody_marked():
    kinds = [("cough", False), ("cough", False), ("cough", True), ("noise", False), ("noise", False)]
    bank = SoundBank([Segment(label, "a", np.zeros(1), 0, 1, np.ones(1), 60, certain) for label, certain in kinds])
    bank.observe(np.arange(5).repeat(9), np.repeat([0.9, 0.1, 0.1, 0.9, 0.1], 9))
    believed, doubted, marked, hard, easy = sum(bank.chances(np.random.default_rng(0)))
    assert believed == pytest.approx(marked)
    assert doubted < believed / 2
    assert hard > 1.5 * easy
