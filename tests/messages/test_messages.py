from contextlib import suppress

import msgspec
import numpy as np
import pytest

from flockear.audio import Pcm
from flockear.errors import DeploymentError, InputError
from flockear.messages import Chunk, Located, decode, encode


def chunk(**changes):
    fields = {"array": "a", "start_sample": 12, "end_sample": 18, "pcm_start_sample": 10, "pcm": Pcm(2, bytes(40))}
    return Chunk(**fields | changes)


@pytest.mark.parametrize("peak", [1, 100, 16384, 32767, 32768])
def test_16_bit_audio_is_kept_exactly(peak):
    samples = np.random.default_rng(peak).integers(-peak, peak, (500, 3))
    samples[0, 0] = -peak
    audio = (samples / 32768).astype(np.float32)
    np.testing.assert_array_equal(Pcm.from_audio(audio).audio(), audio)


@pytest.mark.parametrize("gain", [1e-5, 1, 3e4])
def test_very_quiet_and_very_loud_audio_keep_their_detail(gain):
    audio = np.random.default_rng(0).normal(0, gain, (500, 4)).astype(np.float32)
    assert np.abs(Pcm.from_audio(audio).audio() - audio).max() < gain * 2e-4


def test_a_version_1_message_is_still_read():
    stored = {"version": 1, "array": "a", "start_sample": 5, "end_sample": 9, "cough_probability": 0.5, "model": "m"}
    stored |= {"outcome": "placed", "position_m": [1, 2, 3], "cage": "h/a/L001-1", "cage_probability": 0.9}
    located = decode(msgspec.msgpack.encode(stored), Located)
    assert (located.id, located.cage, located.position_m) == ("a:5", "h/a/L001-1", (1, 2, 3))


def test_a_chunk_that_does_not_say_it_is_from_a_board_is_heard_on_every_channel():
    stored = {key: value for key, value in msgspec.structs.asdict(chunk()).items() if key != "is_board"}
    assert decode(msgspec.msgpack.encode(stored), Chunk) == chunk(is_board=False)


def test_a_later_version_is_told_from_a_broken_message():
    with pytest.raises(DeploymentError, match="version 2"):
        decode(encode(chunk(version=2)), Chunk)
    with pytest.raises(InputError, match="not a Located message"):
        decode(encode(chunk()), Located)


@pytest.mark.parametrize(
    "changes", [{"end_sample": 12}, {"end_sample": 21}, {"start_sample": 9}, {"faults": {2: "dead"}}]
)
def test_a_chunk_that_contradicts_itself_is_refused(changes):
    with pytest.raises(InputError, match="not a Chunk message"):
        decode(msgspec.msgpack.encode(msgspec.structs.asdict(chunk()) | changes), Chunk)


def test_damage_to_a_message_raises_nothing_but_input_errors():
    whole, rng = encode(chunk()), np.random.default_rng(1)
    assert decode(whole, Chunk) == chunk()
    for _ in range(3000):
        damaged = bytearray(whole)
        damaged[rng.integers(len(whole))] = rng.integers(256)
        with suppress(InputError):
            found = decode(bytes(damaged), Chunk)
            assert len(found.pcm.audio()[found.span]) == found.end_sample - found.start_sample
