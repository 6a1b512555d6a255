"""A made-up clock stands in for hours of a sound card's life."""

import itertools
from operator import itemgetter

import numpy as np
import pytest

from flockear.audio import RATE
from flockear_services.ingest.timeline import Timeline

EPOCH_S = 1_800_000_000
BLOCK_S = 0.125


class Card:
    """Each frame holds the true time at which it was captured, in seconds."""

    def __init__(self, used_until=0):
        self.now_s = self.captured_s = self.step_s = 0.0
        self.gaps = []
        self.timeline = Timeline(self.gaps.append, self.clocks, used_until=used_until)

    def clocks(self):
        return round((EPOCH_S + self.now_s + self.step_s) * RATE), round(self.now_s * RATE)

    def play(self, seconds, *, ppm=0, delay=lambda: 0):
        for _ in range(round(seconds / BLOCK_S)):
            began_s = self.captured_s
            self.captured_s += BLOCK_S / (1 + ppm / 1e6)
            self.now_s = max(self.now_s, self.captured_s + delay())
            yield np.linspace(began_s, self.captured_s, int(BLOCK_S * RATE), endpoint=False)[:, None]

    def then(self, **changes):
        for name, change in changes.items():
            setattr(self, name, getattr(self, name) + change)
        yield from ()

    def runs(self, *parts):
        """Of one connection: each run's start, in seconds since EPOCH_S, and its frames."""
        stamped = itertools.groupby(self.timeline.stamp(itertools.chain(*parts)), itemgetter(0))
        return [(start / RATE - EPOCH_S, np.concatenate([block[:, 0] for _, block in run])) for start, run in stamped]


def errors_s(run):
    """How much later than the truth each frame is stamped."""
    start_s, frames = run
    return start_s + np.arange(len(frames)) / RATE - frames


def assert_no_time_is_used_twice(runs):
    for (start_s, frames), (next_s, _) in itertools.pairwise(runs):
        assert start_s + len(frames) / RATE < next_s


@pytest.mark.parametrize("ppm", [-400, -80, 80, 400])
def test_drift_is_followed_without_a_break(ppm):
    card, rng = Card(), np.random.default_rng(0)
    (run,) = card.runs(card.play(600, ppm=ppm, delay=lambda: rng.exponential(0.03)))
    assert abs(errors_s(run)).max() < 0.04
    assert np.diff(run[1]).max() < 3.5 / RATE


def test_a_true_clock_leaves_the_audio_untouched_by_jitter():
    card, rng = Card(), np.random.default_rng(1)
    (run,) = card.runs(card.play(120, delay=lambda: rng.exponential(0.1) * rng.integers(2)))
    assert len(run[1]) == 120 * RATE
    assert abs(errors_s(run)).max() < 0.001


@pytest.mark.parametrize("stall_s", [0.5, 8, 60])
def test_audio_that_was_only_delayed_is_no_gap(stall_s):
    card = Card()
    (run,) = card.runs(card.play(10), card.then(now_s=stall_s), card.play(90))
    assert abs(errors_s(run)).max() < 0.001
    assert card.gaps == []


@pytest.mark.parametrize("lost_s", [0.25, 3, 600])
def test_an_overrun_is_a_gap_just_where_it_happened(lost_s):
    card = Card()
    runs = card.runs(card.play(10), card.then(captured_s=lost_s), card.play(10))
    assert [(start_s, len(frames) / RATE) for start_s, frames in runs] == [(0, 10), (10 + lost_s, 10)]
    assert card.gaps == [lost_s * RATE]


def test_an_outage_between_connections_is_a_gap_and_a_buffer_on_connecting_is_dated_back():
    card = Card()
    card.runs(card.play(10))
    (run,) = card.runs(card.then(captured_s=30, now_s=32), card.play(10))
    assert abs(errors_s(run)).max() < 0.001
    assert card.gaps == [30 * RATE]


def test_a_clock_set_forward_is_followed_at_once():
    card = Card()
    runs = card.runs(card.play(10), card.then(step_s=3600), card.play(10))
    assert [(start_s, len(frames) / RATE) for start_s, frames in runs] == [(0, 10), (3610, 10)]


@pytest.mark.parametrize("back_s", [0.5, 4, 45])
def test_a_clock_set_back_is_met_without_repeating_a_time_or_going_deaf(back_s):
    card = Card()
    runs = card.runs(card.play(50), card.then(step_s=-back_s), card.play(1200 if back_s < 1 else 300))
    assert_no_time_is_used_twice(runs)
    assert errors_s(runs[-1])[-1] == pytest.approx(-back_s, abs=0.04)
    assert all(after[0] - before[-1] < 10.2 for (_, before), (_, after) in itertools.pairwise(runs))
    assert sum(card.gaps) / RATE == pytest.approx(back_s if back_s > 1 else 0, abs=0.2)


@pytest.mark.parametrize("ahead_s", [90, 7200, 86_000, 1e8])
def test_a_clock_that_was_far_ahead_is_forgotten_once_it_is_mended(ahead_s):
    card = Card()
    runs = card.runs(card.play(10), card.then(step_s=-ahead_s), card.play(10))
    assert [(start_s, len(frames) / RATE) for start_s, frames in runs] == [(0, 10), (10 - ahead_s, 10)]
    restarted = Card(used_until=round((EPOCH_S + ahead_s) * RATE))
    assert restarted.runs(restarted.play(10))[0][0] == 0


def test_a_restart_with_the_clock_set_back_repeats_no_time():
    card = Card(used_until=(EPOCH_S + 30) * RATE)
    runs = card.runs(card.play(300))
    assert runs[0][0] > 30
    assert_no_time_is_used_twice(runs)
    assert errors_s(runs[-1])[-1] == pytest.approx(0, abs=0.2)


def test_a_restart_after_a_stream_that_ran_a_little_ahead_skips_nothing():
    card = Card(used_until=(EPOCH_S + 8) * RATE)
    ((start_s, frames),) = card.runs(card.play(10))
    assert start_s > 8
    assert len(frames) == 10 * RATE


@pytest.mark.parametrize("seed", range(8))
def test_whatever_happens_no_time_is_used_twice(seed):
    card, rng = Card(), np.random.default_rng(seed)

    def mishaps():
        for _ in range(8):
            size_s = rng.exponential(5)
            yield from card.then(**{rng.choice(["now_s", "captured_s", "step_s"]): size_s})
            yield from card.then(step_s=-rng.exponential(5) * rng.integers(2))
            yield from card.play(rng.uniform(0, 8), ppm=rng.normal(0, 500), delay=lambda: rng.exponential(0.1))

    runs = [run for _ in range(4) for run in card.runs(mishaps())]
    assert len(runs) > 4
    assert_no_time_is_used_twice(runs)
