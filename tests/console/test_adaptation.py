import json
from datetime import UTC
from types import SimpleNamespace

import msgspec
import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

from flockear.messages import encode
from flockear.recognition.clips import embedding_of
from flockear.recognition.model import load_model
from flockear.training.adaptation.adapt import adapt
from flockear.training.adaptation.likeness import support
from flockear.training.adaptation.outcome import Incumbent, Outcome
from flockear.training.adaptation.references import simulated_references
from flockear.training.corpus import read_corpus
from flockear_services.cli.main import main
from flockear_services.console import history
from flockear_services.console.reviews import set_verdict
from flockear_services.console.service import _refit_after_upgrade
from flockear_services.console.sounds import add_clip
from tests.support.nights import hear_farm
from tests.support.reviewers import REVIEWERS, effect, true_reviews


@pytest.fixture(scope="module")
def farm(model):
    *reviewed, later = hear_farm(model, "ratchet", 1, [130, 130, 200])
    return simulated_references(model), true_reviews(reviewed), later


@pytest.fixture
def reviewed(farm, folder):
    for number, review in enumerate(farm[1], 1):
        add_clip(folder, review.clip, UTC)
        set_verdict(folder, number, review.label)
    return folder


def run(folder, *flags):
    return CliRunner().invoke(main, ["adapt", "--console-data", str(folder.path), *map(str, flags)])


@pytest.mark.parametrize("reviewer", ["all right", "5% wrong"])
def test_a_hundred_reviews_remove_a_later_nights_false_coughs(model, farm, reviewer):
    accepted, removed, recall = effect(model, *farm, REVIEWERS[reviewer], seed=0)
    assert accepted
    assert removed >= 0.8
    assert recall >= -0.02


@pytest.mark.parametrize("reviewer", ["30% wrong", "50% wrong", "all wrong", "one night wrong", "rejects 1 cough in 2"])
def test_many_wrong_reviews_are_refused(model, farm, reviewer):
    assert not any(effect(model, *farm, REVIEWERS[reviewer], seed)[0] for seed in range(3))


def test_reviews_that_cannot_show_a_loss_are_not_enough(model, farm):
    references, reviews, _ = farm
    for some, reason in (
        ([], "So far there are 0 and 0"),
        ([one._replace(label="noise") for one in reviews], "So far there are 0 and 100"),
        ([one._replace(night="2026-03-01") for one in reviews], "another night"),
    ):
        outcome = adapt(model, some, references)
        assert outcome.head is None
        assert reason in outcome.reason


def test_reviews_still_teach_after_the_network_has_changed(model, farm):
    references, reviews, later = farm
    stale = [one._replace(clip=msgspec.structs.replace(one.clip, network="old", embedding=b"\0\0")) for one in reviews]
    accepted, removed, _ = effect(model, references, stale, later, REVIEWERS["all right"], seed=0)
    assert accepted
    assert removed >= 0.3  # one channel shows the network less than the live array did


def test_adapting_adds_no_false_cough_and_leaves_other_sounds_as_they_were(model, farm):
    references, reviews, later = farm
    head = adapt(model, reviews, references).head
    before, after = (one.logits(later.embeddings) for one in (model.head, head))
    assert (after <= before).all()
    assert (after[:, 1:] == before[:, 1:]).all()
    for coughs in references:
        assert (head.logits(coughs) == model.head.logits(coughs)).all(axis=1).mean() > 0.95


def test_no_confirmed_cough_that_was_found_is_lost_on_a_night_left_out(model, farm):
    references, reviews, _ = farm
    both = adapt(model, reviews, references).comparison
    assert both.new.coughs_found >= both.old.coughs_found
    assert 0.02 < both.most_lost < 0.1


def test_the_model_in_service_is_scored_on_the_same_terms_as_the_new_one(model, farm):
    references, reviews, _ = farm
    first = adapt(model, reviews, references)
    second = adapt(model, reviews, references, Incumbent(first.head, first.learned))
    assert second.comparison.old == second.comparison.new == first.comparison.new
    assert second.head is None


def test_an_adaptation_is_refitted_once_for_a_new_network(model, farm, reviewed, console, monkeypatch):
    monkeypatch.setattr("flockear_services.console.adapting.simulated_references", lambda _: farm[0])
    _refit_after_upgrade(console)
    assert history.recent(reviewed) == []  # a farm that never adapted is left alone
    history.record(reviewed, SimpleNamespace(network_id="earlier"), Outcome("Better.", head=model.head))
    for number, review in enumerate(farm[1], 1):
        stale = msgspec.structs.replace(review.clip, network="earlier", embedding=b"\0\0")
        reviewed.clip_path(number).write_bytes(encode(stale))
    _refit_after_upgrade(console)
    attempt = history.standing(reviewed, model)
    assert "The network has changed" in attempt.outcome.reason
    assert farm[2].score(attempt.outcome.head)[0] < 0.7 * farm[2].score(model.head)[0]
    history.roll_back(reviewed, attempt.id)
    _refit_after_upgrade(console)
    assert history.standing(reviewed, model) is None


def test_the_command_adapts_once_writes_a_bundle_for_analyze_and_rolls_back(
    model, farm, reviewed, tmp_path, monkeypatch
):
    monkeypatch.setattr("flockear_services.console.adapting.simulated_references", lambda _: farm[0])
    assert "would be accepted" in run(reviewed, "--dry-run").output
    assert history.recent(reviewed) == []
    assert "In service: adapted-" in run(reviewed).output
    assert "Not put in service" in run(reviewed).output

    run(reviewed, "--out", tmp_path / "farm.model")
    bundle = load_model(tmp_path / "farm.model")
    assert bundle.head == history.head_in_service(reviewed, model) != model.head
    soundfile.write(tmp_path / "one.wav", farm[1][0].clip.pcm.audio(), 16_000)
    analyzed = CliRunner().invoke(
        main, ["analyze", str(tmp_path / "one.wav"), "--json", "--model", tmp_path / "farm.model"]
    )
    assert json.loads(analyzed.stdout.splitlines()[0])["model"] == bundle.name

    assert f"In service: {model.name}" in run(reviewed, "--rollback").output
    assert "nothing to roll back" in run(reviewed, "--rollback").stderr


def test_the_command_exports_to_a_new_folder_only(reviewed, tmp_path):
    assert run(reviewed, "--export", tmp_path / "out").exit_code == 0
    assert len(read_corpus([tmp_path / "out"])) == 100
    assert "is not empty" in run(reviewed, "--export", tmp_path / "out").stderr
    assert "holds no reviews" in run(reviewed, "--console-data", tmp_path / "elsewhere").stderr


def test_the_buttons_adapt_and_a_second_press_of_roll_back_goes_no_further(model, farm, reviewed, visitor):
    coughs = np.array([one.label == "cough" for one in farm[1]])
    slip = 1 + int((support(np.array([embedding_of(one.clip, model) for one in farm[1]]), coughs) * coughs).argmax())
    set_verdict(reviewed, slip, "noise", seen="cough")
    earlier = msgspec.structs.replace(model.head, threshold=model.head.threshold * 0.99)
    history.record(reviewed, model, Outcome("An earlier one.", head=earlier))
    with reviewed.db as db:
        db.execute("UPDATE adaptations SET at_s = 0")  # before any of these reviews
    assert visitor.post("/model/adapt").status_code == 303
    assert "of 100 reviews, of 2 nights, and does better" in visitor.page("/model")
    assert f'id="sound-{slip}"' in visitor.page("/model")
    assert history.head_in_service(reviewed, model) not in (earlier, None)
    for _ in range(2):
        visitor.post("/model/2/rollback")
    assert history.head_in_service(reviewed, model) == earlier
