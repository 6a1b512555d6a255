import json

import pytest
import soundfile
from click.testing import CliRunner

from flockear.audio import RATE
from flockear.simulation.benchmark import full_house
from flockear.simulation.examples import example_farm
from flockear_services.cli.main import main
from tests.location.aisles import write_farm

FILE_S, FILES = 20, 4


@pytest.fixture(scope="module")
def night():
    return full_house("spread", "night", coughs_per_minute=30, seed=1).audio(FILE_S * FILES)


def analyze(folder, audio):
    """In files that are each too short to show a fault."""
    for number, part in enumerate(audio.reshape(FILES, FILE_S * RATE, -1)):
        minutes, seconds = divmod(number * FILE_S, 60)
        soundfile.write(folder / f"20270301_02{minutes:02}{seconds:02}.wav", part, RATE)
    flags = ["--farm", str(write_farm(folder, example_farm())), "--json", "--report", str(folder / "report.html")]
    result = CliRunner().invoke(main, ["analyze", str(folder), *flags])
    coughs = [row for row in map(json.loads, result.stdout.splitlines()) if row["label"] == "cough"]
    assert len(coughs) >= 20
    return [cough["cage"] for cough in coughs if cough["cage"]], result.stderr + (folder / "report.html").read_text()


def test_swapped_cables_are_named_and_no_cage_is_given_even_before_that(tmp_path, night):
    cages, said = analyze(tmp_path, night[:, [2, 1, 0, 3]])
    assert said.count("swapped cables: channels 0 and 2") == 2
    assert cages == []


def test_a_sound_array_keeps_its_cages(tmp_path, night):
    cages, said = analyze(tmp_path, night)
    assert "swapped" not in said
    assert len(cages) >= 10
