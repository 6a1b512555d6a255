import json

import numpy as np
import pytest
import yaml
from click.testing import CliRunner

from flockear.farm import Array
from flockear.farm.boards import PRESETS, place
from flockear.farm.cages import Cage
from flockear.location.claps import clap_place_m
from flockear.simulation.trials import BOARD, SPREAD, Ears, one_aisle
from flockear_services.cli.main import main
from tests.location.aisles import clap, write_farm, write_recording

WIDE = ["L001-1", "R002-4", "L005-4", "R006-1", "L010-2", "R011-3", "L016-4", "R016-1"]
NEAR = ["L001-1", "R001-4", "L002-4", "R003-1", "L004-2", "R004-3", "L006-4", "R006-1"]
LONG = np.vstack([SPREAD, np.add(SPREAD, [12.5, 0, 0])])
PRESET = {"model": "xvf3100", "position_m": [1.8, 0, 2.9]}


def calibrate(folder, true_m, cages, *flags, named=None, stated_m=SPREAD):
    """The farm file has `stated_m` for the cages WIDE, and PRESET for NEAR."""
    farm, ears = one_aisle(stated_m), Ears(true_m)
    path = write_farm(folder, farm)
    if cages is NEAR:
        tree = yaml.safe_load(path.read_text())
        tree["houses"][0]["aisles"][0]["arrays"] = [{"id": "m0", "source": "m.wav", "board": PRESET}]
        path.write_text(yaml.safe_dump(tree))
    places_m = [clap_place_m(farm.houses[0].aisles[0], Cage.parse(f"h1/a1/{cage}")) for cage in cages]
    recording = write_recording(folder, ears, [(ears.rng.normal(at, 0.05), clap(ears.rng)) for at in places_m])
    return CliRunner().invoke(main, ["calibrate", str(recording), *(named or cages), "--farm", str(path), *flags])


def corrected(result):
    """By channel, the microphones of the entry that is printed."""
    array = Array(id="m0", source="m.wav", **yaml.safe_load(result.stdout.split("\n\n")[-1]))
    return np.array(array.mics_m)[np.argsort(array.channels)]


@pytest.mark.parametrize(("true_m", "cages"), [(SPREAD, WIDE), (BOARD, NEAR)], ids=["spread", "board"])
def test_a_sound_array_is_left_alone(tmp_path, true_m, cages):
    report = json.loads(calibrate(tmp_path, true_m, cages, "--json").stdout)
    assert (report["trusted"], report["findings"], report["corrected"]) == (True, [], {})
    assert np.median([each["error_m"] for each in report["claps"]]) < 0.25


@pytest.mark.parametrize(
    ("true_m", "cages", "finding"),
    [
        (SPREAD[[0, 2, 1, 3]], WIDE, "Channels 1 and 2 are swapped"),
        (SPREAD[[1, 2, 3, 0]], WIDE, "The channels are rotated"),
        (BOARD[[2, 3, 0, 1]], NEAR, "The channels are rotated"),
    ],
)
def test_crossed_channels_are_put_back(tmp_path, true_m, cages, finding):
    result = calibrate(tmp_path, true_m, cages)
    assert finding in result.stdout
    assert np.allclose(corrected(result), true_m)


def test_a_misplaced_microphone_is_found_behind_a_swap(tmp_path):
    true_m = (SPREAD + np.outer([0, 0, 1, 0], [0.4, 0, 0.5]))[[3, 1, 2, 0]]
    result = calibrate(tmp_path, true_m, WIDE)
    assert "The microphone on channel 2 is 0." in result.stdout
    assert np.allclose(corrected(result), true_m, atol=0.12)


def test_a_turned_board_gets_its_angles(tmp_path):
    true_m = place(PRESETS["xvf3100"], PRESET["position_m"], (0, 0, 30))
    found_m = corrected(calibrate(tmp_path, true_m, NEAR))
    assert np.allclose(found_m - found_m.mean(axis=0), true_m - true_m.mean(axis=0), atol=0.005)


def test_one_clap_at_the_wrong_cage_is_marked_and_moves_nothing(tmp_path):
    result = calibrate(tmp_path, SPREAD, WIDE, named=[*WIDE[:4], "L013-2", *WIDE[5:]])
    assert [line.split()[2] for line in result.stdout.splitlines() if "does not fit" in line] == ["h1/a1/L013-2"]
    assert "agrees with the farm file" in result.stdout


@pytest.mark.parametrize(
    ("named", "message"),
    [
        ([WIDE[index] for index in (3, 7, 0, 5, 1, 6, 2, 4)], "No change to the array explains"),
        (WIDE[:3], "clap at 4 or more"),
        (WIDE * 2, "16 cages are named and 8 sounds"),
        ([*WIDE[:7], "L017-1"], "there is no cage h1/a1/L017-1"),
        ([*WIDE[:7], "h1/a2/L001-1"], "is not in h1/a1"),
    ],
)
def test_claps_that_prove_nothing_correct_nothing(tmp_path, named, message):
    result = calibrate(tmp_path, SPREAD, WIDE, named=named)
    assert result.exit_code == 1
    assert message in result.output
    assert "mics_m" not in result.output


def test_a_long_array_is_tested_by_the_microphones_beside_the_claps(tmp_path):
    report = json.loads(calibrate(tmp_path, LONG, WIDE, "--json", stated_m=LONG).stdout)
    assert (report["trusted"], report["findings"], report["tested_channels"]) == (True, [], [0, 1, 2, 3])


def test_cables_from_the_far_end_of_a_long_array_are_found(tmp_path):
    assert np.allclose(corrected(calibrate(tmp_path, LONG[::-1], WIDE, stated_m=LONG)), LONG[::-1])


def test_claps_cannot_place_a_pair_of_microphones(tmp_path):
    assert "fewer than 4 microphones" in calibrate(tmp_path, SPREAD[:2], WIDE, stated_m=SPREAD[:2]).stderr
