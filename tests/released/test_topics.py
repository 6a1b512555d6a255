import numpy as np
import pytest

from flockear.location.locate import Locator
from flockear.messages import Chunk, Clip, Cough, Located, Sounds, decode
from flockear.messages.versioned import decode_versioned
from flockear.recognition.classify import classify
from flockear.recognition.clips import embedding_of
from flockear_services.streaming.bus import Publisher, Record
from flockear_services.streaming.dead_letters import letters
from flockear_services.streaming.heads import Order, adapted
from flockear_services.streaming.topics import DEAD, HELD


@pytest.fixture
def was(expected):
    return expected["messages"]


def test_a_chunk_is_still_classified(records, model, was):
    chunk = decode(records["audio"]["value"], Chunk)
    assert (chunk.array, chunk.start_sample, chunk.pcm.channels) == ("h1-a1", was["start_sample"], 4)
    found = classify(chunk, model)
    assert [sound.label for sound in found.sounds.sounds] == [label for _, label, _ in was["sounds"]]
    assert abs(found.coughs[0].start_sample - was["cough_start_sample"]) < 320


def test_sounds_keep_their_labels_and_behaviours(records, was):
    heard = decode(records["sounds"]["value"], Sounds)
    assert heard.model == was["model"]
    assert [[sound.start_sample, sound.label, sound.behavior] for sound in heard.sounds] == was["sounds"]


def test_a_cough_is_still_located_in_its_cage(records, farm, was):
    cough = decode(records["coughs"]["value"], Cough)
    assert (cough.start_sample, cough.cough_probability) == (was["cough_start_sample"], was["cough_probability"])
    assert Locator(farm).locate(cough).cage == was["cage"]


def test_a_located_cough_keeps_its_place(records, was):
    located = decode(records["located"]["value"], Located)
    assert (located.outcome, located.cage, list(located.position_m)) == ("placed", was["cage"], was["position_m"])
    assert located.candidates[located.cage] == pytest.approx(located.cage_probability, abs=1e-3)


def test_a_clip_and_an_adapted_head_still_fit_their_network(records, model, was):
    clip = decode(records["clips"]["value"], Clip)
    assert (clip.label, clip.start_sample) == ("cough", was["cough_start_sample"])
    assert clip.network == records["heads"]["key"].decode() == model.network_id
    head = decode_versioned(records["heads"]["value"], Order, latest=1, what="head order").head
    logits = adapted(model, head).head.logits(embedding_of(clip, model)[None])[0]
    np.testing.assert_allclose(logits, was["adapted_logits"], atol=1e-3)


def test_a_rollback_orders_the_bundles_own_head(records):
    assert decode_versioned(records["heads-rollback"]["value"], Order, latest=1, what="head order").head is None


@pytest.mark.parametrize(
    ("shelf", "service", "source", "reason"),
    [(DEAD, "classifier", "audio", "Chunk"), (HELD, "alerting", "located", "h9-a9")],
)
async def test_a_letter_can_still_be_replayed(records, kafka, shelf, service, source, reason):
    stored = records[shelf.name]
    async with Publisher(kafka) as publisher:
        await publisher.publish([Record(shelf, stored["key"], stored["value"], list(map(tuple, stored["headers"])))])
    (letter,) = [one async for one in letters(kafka, shelf, group="upgrade")]
    assert (letter.service, letter.record.topic.name, letter.record.value) == (service, source, stored["value"])
    assert reason in letter.reason
