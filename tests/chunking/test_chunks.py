import numpy as np
import pytest
from scipy.signal import lfilter

from flockear.audio import RATE
from flockear.chunking.chunks import LEAD, SPAN, TAIL, cut_chunks


def house(seed=0, seconds=5):
    """Four microphones that hear the same fans, each with a little hiss of its own."""
    rng = np.random.default_rng(seed)
    fans = lfilter([1], [1, -0.95], rng.normal(0, 0.003, seconds * RATE))
    return (fans[:, None] + rng.normal(0, 0.0002, (seconds * RATE, 4))).astype(np.float32)


def faults(audio):
    (chunk,) = cut_chunks([audio], array="a")
    return chunk.faults


@pytest.mark.parametrize("frames", [1, SPAN - 1, SPAN, SPAN + 1, SPAN + TAIL, 2 * SPAN + TAIL - 1, 3 * SPAN + 20_000])
def test_spans_tile_the_audio_with_margins_however_it_is_split(frames):
    rng = np.random.default_rng(frames)
    audio = (rng.integers(-32768, 32768, (frames, 2)) / 32768).astype(np.float32)
    chunks = list(cut_chunks([audio], array="a", start_sample=7))
    assert list(cut_chunks(np.split(audio, np.sort(rng.integers(0, frames, 30))), array="a", start_sample=7)) == chunks
    assert len(chunks) == -(-frames // SPAN)
    for start, chunk in zip(range(0, frames, SPAN), chunks, strict=True):
        assert (chunk.start_sample, chunk.end_sample) == (7 + start, 7 + min(start + SPAN, frames))
        assert chunk.pcm_start_sample == 7 + max(start - LEAD, 0)
        np.testing.assert_array_equal(chunk.pcm.audio(), audio[max(start - LEAD, 0) : start + SPAN + TAIL])


@pytest.mark.parametrize("peak", [0, 1, 255, 256, 16384, 32767, 32768])
def test_16_bit_blocks_give_the_chunks_that_the_same_audio_gives_as_floats(peak):
    samples = np.random.default_rng(peak).integers(-peak, max(peak, 1), (6 * RATE, 4), np.int16)
    samples[::RATE] = -peak
    assert list(cut_chunks([samples], array="a")) == list(cut_chunks([samples / np.float32(32768)], array="a"))


@pytest.mark.parametrize("seed", range(10))
def test_a_healthy_array_has_no_faults(seed):
    rng = np.random.default_rng(seed)
    board = house(seed)
    spread = board * 10 ** rng.uniform(-0.75, 0.75, 4)
    loud = spread.copy()
    for start in rng.integers(0, 4 * RATE, 5):
        loud[start : start + RATE // 4, 0] += rng.normal(0, 2, RATE // 4)
    hiss = rng.normal(0, 0.001, board.shape) * 10 ** rng.uniform(0, 1.3, 4)
    near_silence = np.rint(rng.normal(0, [0.15, 0.2, 0.2, 0.7], board.shape)) / 32768
    for audio in board, spread, loud.clip(-1, 1), hiss, near_silence, board * 1e-4, board * 100, board + 0.2:
        assert faults(audio) == {}


@pytest.mark.parametrize(
    ("fault", "spoil"),
    [
        ("dead", lambda audio, noise: 0),
        ("dead", lambda audio, noise: 0.3),
        ("dead", lambda audio, noise: noise * 2e-5),
        ("duplicated", lambda audio, noise: audio[:, 0]),
        ("clipped", lambda audio, noise: (audio[:, 2] * 100).clip(-1, 1)),
        ("noisy", lambda audio, noise: noise * 0.03),
        ("noisy", lambda audio, noise: (noise * 2).clip(-1, 1)),
    ],
)
def test_a_broken_channel_is_named(fault, spoil):
    audio = house()
    audio[:, 2] = spoil(audio, np.random.default_rng(1).normal(size=len(audio)))
    assert faults(audio) == {2: fault}


def test_raw_channels_that_are_all_zero_are_all_dead():
    assert faults(house() * 0) == dict.fromkeys(range(4), "dead")


def test_mono_firmware_shows_as_duplicates():
    assert faults(house()[:, [0, 0, 0, 0]]) == dict.fromkeys([1, 2, 3], "duplicated")
