import numpy as np
import pytest

from flockear.messages import Chunk, decode
from flockear_services.alerting.evaluator import Evaluator
from flockear_services.console.folder import Folder
from flockear_services.console.history import head_in_service, recent
from flockear_services.console.reviews import labelled_clips, sync_verdicts
from flockear_services.console.sounds import find_sound
from flockear_services.console.visits import all_visits
from flockear_services.ingest.spool import Spool


@pytest.fixture
def folder(unpack):
    return Folder(unpack("console"), create=False)


def test_a_spool_keeps_its_clock_and_gives_its_chunks_in_order(unpack, expected):
    spool, start = Spool(unpack("spool"), "h1-a1", 10**7), expected["messages"]["start_sample"]
    assert abs(spool.used_until - (start + 3200)) <= 1  # tar keeps the time as a float
    for number in range(2):
        entry, data = spool.oldest()
        chunk = decode(data, Chunk)
        assert (chunk.start_sample, chunk.faults) == (start + 1600 * number, {3: "dead"})
        tone = 0.1 * np.sin(np.arange(1600) * 2 * np.pi * (number + 1) / 32)
        np.testing.assert_allclose(chunk.pcm.audio()[:, 0], tone, atol=1e-3)
        spool.remove(entry)
    assert spool.oldest() is None


def test_reviews_keep_their_verdicts_and_clips(folder, model):
    verdicts = [find_sound(folder, number)["verdict"] for number in range(1, 7)]
    assert verdicts == ["cough", "normal", "unsure", "dismissed", None, "noise"]
    reviews = list(labelled_clips(folder))
    assert [(review.id, review.label) for review in reviews] == [(1, "cough"), (2, "normal"), (6, "noise")]
    assert {(one.night, one.cage, one.clip.network) for one in reviews} == {
        ("2025-03-04", "h1/a1/L007-3", model.network_id)
    }


def test_an_unsynced_verdict_reaches_redis_once(folder, store, expected):
    (spike,) = store.open_spikes()

    def coughs():
        return sum(count.coughs for count in store.counts(spike.since, spike.time))

    before = coughs()
    assert [sync_verdicts(folder, store, 10) for _ in range(2)] == [1, 0]
    assert Evaluator(store).evaluate(expected["redis"]["evaluated_s"] + 60)
    assert coughs() == before - 1


def test_a_visit_is_kept(folder, expected):
    (visit,) = all_visits(folder)
    assert visit["spike"] == expected["redis"]["spike"]["id"]
    assert (visit["place"], visit["finding"], visit["note"]) == ("h1/a1/L007-3", "sick", "Two hens are gasping.")


def test_an_adaptation_stays_in_service(folder, model, expected):
    assert head_in_service(folder, model).bias == expected["messages"]["adapted_bias"]
    accepted, refused = recent(folder)
    assert (accepted.standing, accepted.outcome.comparison.old.false_coughs, accepted.outcome.doubted) == (True, 9, [2])
    assert (refused.standing, refused.outcome.reason) == (False, "Too few reviews.")


def test_secrets_are_not_replaced(folder):
    assert folder.secret("password", 8) == "dummy-password"
    assert folder.secret("session-key", 8) == "dummy-session-key"
