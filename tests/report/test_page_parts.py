import io
import re

import numpy as np
import pytest
import soundfile
from PIL import Image

from flockear.audio import RATE, Pcm
from flockear.chunking.excerpts import clearest_channel
from flockear.farm.cages import Cage, has_cage
from flockear.farm.walls import Wall
from flockear.messages import Excerpt
from flockear.report.clips import spectrogram_png, wav_bytes
from flockear.report.render import duration
from flockear.report.wall import cage_wall
from tests.report.reports import farm_of

TONE = np.sin(2 * np.pi * 1000 * np.arange(8000) / RATE).astype(np.float32)


def test_a_spectrogram_shows_a_tone_at_its_time_and_pitch():
    clip = TONE * (np.arange(8000) > 4000)
    picture = np.array(Image.open(io.BytesIO(spectrogram_png(clip))).convert("L"))
    assert 1 - picture[:, -40].argmax() / len(picture) == pytest.approx(1000 / 4000, abs=0.03)
    assert picture[:, :140].max() == picture.min()


@pytest.mark.parametrize("gain", [1e-5, 30])
def test_a_clip_plays_at_the_same_level_whatever_its_gain(gain):
    audio, rate = soundfile.read(io.BytesIO(wav_bytes(gain * (TONE + 2))))
    assert rate == RATE
    assert audio[200:-200] == pytest.approx(0.5 * TONE[200:-200], abs=1e-3)


@pytest.mark.parametrize("frames", [1, 8000])
def test_silence_is_dark_and_silent(frames):
    silence = np.zeros(frames, np.float32)
    assert not soundfile.read(io.BytesIO(wav_bytes(silence)))[0].any()
    assert np.array(Image.open(io.BytesIO(spectrogram_png(silence))).convert("L")).max() < 20


def test_a_faulty_microphone_is_not_played_however_loud():
    pcm = Pcm.from_audio(TONE[:, None] * np.float32([0.1, 0.9, 0.3]))
    excerpt = Excerpt(array="a", start_sample=0, end_sample=8000, pcm=pcm, pcm_start_sample=0, faults={1: "noisy"})
    assert clearest_channel(excerpt) == 2


def test_durations_read_as_people_say_them():
    assert [duration(s) for s in (0, 0.3, 59.7, 270, 7500)] == ["0 s", "0.3 s", "1 min", "4 min 30 s", "2 h 5 min"]


def test_a_long_wall_shows_its_marked_cage_close_up_and_stays_small():
    house, aisle, _ = farm_of(250, 8).site("h1-a1")
    values = np.random.default_rng(0).poisson(2, 4000).astype(float)
    marked = Cage.parse("h1/a1/R249-8")
    values[marked.index_in(aisle)] = 77
    wall = cage_wall(house, aisle, values, marks=[marked], link=lambda cage: f'/cage?name={cage}&"')
    assert re.findall(r"Columns (\d+) to (\d+)", wall) == [("236", "250")]
    assert wall.count("h1/a1/R249-8: 77 coughs") == 2
    assert 'href="/cage?name=h1/a1/R249-8&amp;&#34;"' in wall
    assert len(wall) < 200_000


def test_a_place_without_a_cage_is_neither_quiet_nor_unheard():
    house, aisle, _ = farm_of().site("h1-a1")
    cages = aisle.cages.model_copy(update={"sides": "left", "left": Wall(last_column=10, tiers=3)})
    aisle = aisle.model_copy(update={"cages": cages})
    wall = cage_wall(house, aisle, np.where(has_cage(aisle), 0, np.nan))
    assert ("Right side" in wall, "not heard" in wall, wall.count(": 0 coughs")) == (False, False, 30)
