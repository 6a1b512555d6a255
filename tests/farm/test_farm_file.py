from datetime import time

import pytest

from flockear.errors import DeploymentError, InputError
from flockear.farm.cages import Cage, aisle_cages, cage_centres_m
from flockear.farm.file import load_farm

FARM = """\
timezone: Europe/London
houses:
  - id: 1
    lights_on: "04:00"
    lights_off: 20:00
    temperature_c: 20
    aisles:
      - id: no
        width_m: 1.0
        cages: &wall {columns: 3, tiers: 2, width_m: 0.6, height_m: 0.5, depth_m: 0.4, floor_gap_m: 0.3}
        arrays:
          - id: one
            source: rtsp://user:hunter2@camera/1
            channels: [0, 1, 2, 3]
            mics_m: [[0, 0, 1], [1, 0, 2], [2, 0.5, 1], [3, -0.5, 2]]
      - {id: a2, width_m: 1.0, cages: {<<: *wall, tiers: 5}, arrays: []}
"""
VACCINATED = "    vaccinations: [{{first_day: {}, last_day: {}}}]\n    aisles:"


@pytest.fixture
def load(tmp_path):
    def write_and_load(text, encoding="utf-8"):
        (tmp_path / "farm.yaml").write_bytes(text.encode(encoding))
        return load_farm(tmp_path / "farm.yaml")

    return write_and_load


def test_values_mean_what_the_farmer_typed_not_what_yaml_guesses(load):
    (house,) = load(FARM).houses
    assert (house.id, house.aisles[0].id, house.lights_off) == ("1", "no", time(20))
    assert (house.aisles[1].cages.columns, house.aisles[1].cages.tiers) == (3, 5)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(load, encoding):
    assert load(FARM.replace("\n", "\r\n"), encoding) == load(FARM)


def test_the_hours_of_light_may_be_left_out(load):
    (house,) = load("".join(line for line in FARM.splitlines(True) if "lights_" not in line)).houses
    assert (house.lights_on, house.lights_off) == (None, None)


def test_an_hour_needs_no_leading_zero(load):
    assert load(FARM.replace('"04:00"', "4:00")) == load(FARM)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("columns: 3", "colums: 3", "cages.colums is not a known key here; did you mean columns?"),
        ("tiers: 2", "tiers: 0", "cages.tiers is '0'; it must be greater than or equal to 1"),
        ("    temperature_c: 20\n", "", "houses[0].temperature_c is missing; add it"),
        ("temperature_c: 20", "temperature_c: nan", "temperature_c is 'nan'; it must be a finite number"),
        ("Europe/London", "London", "timezone is 'London'; write an IANA time zone"),
        ("Europe/London", "Europe", "timezone is 'Europe'; write an IANA time zone"),
        ("20:00", "8pm", "lights_off is '8pm'; write a 24-hour time"),
        ("20:00", "20", "lights_off is '20'; write a 24-hour time"),
        ("id: one", "id: a/b", "id is 'a/b'; use only letters"),
        ("[0, 1, 2, 3]", "[0, 1, 2]", "arrays[0]: 3 channels for 4 mics_m"),
        ("[0, 1, 2, 3]", "[0, 1, 2, 2]", "channel 2 appears 2 times"),
        ("id: a2", "id: no", "aisle id 'no' appears 2 times"),
        (
            "temperature_c: 20",
            "temperature_c: 20\n    temperature_c: 21",
            "line 7: not a valid farm file: temperature_c is",
        ),
        ("    lights_on", "\tlights_on", "line 4: not a valid farm file"),
        ("    lights_off", "\tlights_off", "use no tabs"),
        ("[3, -0.5, 2]", "[300, -50, 200]", "write metres"),
        ("[3, -0.5, 2]", "[120, 0, 2]", "far outside this aisle of 1.8 m; write metres"),
        ("    aisles:", VACCINATED.format("2027-01-05", "9999-12-31"), "last_day is '9999-12-31'; write a year"),
        ("    aisles:", VACCINATED.format("2027-01-05", "2072-01-12"), "last_day 2072-01-12 makes it 16,444 days"),
        ("    aisles:", "    flock_placed: 0001-01-01\n    aisles:", "flock_placed is '0001-01-01'; write a year"),
        (FARM, f"a: &a {'x' * 100_000}\nhouses: [{'{*a : 1}, ' * 9000}]", "more than 1,000,000 values"),
        (FARM, "a: &a [x, x]\n*a : 1", "a key must be a word"),
        ("tiers: 5", "left: {last_column: 4}", "the left side has columns 1 to 4 and 2 tiers; keep them within"),
        ("tiers: 5", "sides: left, right: {tiers: 1}", "it describes the right side, but sides is left"),
        ("tiers: 5", "sides: L", "sides is 'L'; it must be 'both', 'left' or 'right'"),
        ("id: a2,", "id: a2, floor: {length_m: 60, width_m: 8},", "a floor takes the place of"),
        ("width_m: 1.0, cages: {<<: *wall, tiers: 5}", "floor: {length_m: 60, width_m: 80}", "floor.width_m is '80'"),
        (FARM, "", "timezone is missing"),
        (FARM, "[" * 30, "nests more than 20 deep"),
        (FARM, "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)), "values"),
    ],
    ids=lambda value: value[:24],
)
def test_an_error_names_the_key_the_value_and_the_fix_and_no_password(load, old, new, expected):
    with pytest.raises(InputError) as caught:
        load(FARM.replace(old, new))
    assert expected in str(caught.value)
    assert "hunter2" not in str(caught.value)
    assert "\n" not in str(caught.value)


def test_an_array_is_found_by_id_or_by_being_the_only_one(load):
    farm = load(FARM)
    assert farm.site(None) == farm.site("one")
    with pytest.raises(DeploymentError, match="no array 'two'; its arrays are one"):
        farm.site("two")


def test_names_indices_and_places_of_cages_agree(load):
    house, aisle, _ = load(FARM).site("one")
    cages = aisle_cages(house, aisle)
    assert [Cage.parse(str(cage)).index_in(aisle) for cage in cages] == list(range(12))
    assert cage_centres_m(aisle)[Cage.parse("1/no/R003-2").index_in(aisle)] == pytest.approx([1.5, -0.7, 1.05])
    with pytest.raises(InputError, match="has columns 1 to 3 and 2 tiers"):
        Cage.parse("1/no/L004-1").index_in(aisle)
