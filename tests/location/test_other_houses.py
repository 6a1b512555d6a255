import numpy as np
import pytest
from click.testing import CliRunner

from flockear.errors import InputError
from flockear.farm import Aisle, Farm
from flockear.farm.cages import Cage, aisle_cages, cage_centres_m, cage_holding, has_cage
from flockear.farm.coverage import assign_cages
from flockear.location.locate import Locator
from flockear.simulation.trials import SPREAD, Ears, as_cough, hens, one_aisle
from flockear_services.cli.main import main
from tests.location.aisles import share_right, write_farm

OVER_A_FLOOR = [(1, 2, 2.4), (4, -2, 0.9), (8, 2, 0.9), (11, -2, 2.4), (6, 0, 2.6)]
AVIARY = {"kind": "aviary", "columns": 5, "tiers": 3, "width_m": 2, "height_m": 0.9, "depth_m": 1.5, "floor_gap_m": 0}


def floor():
    farm = one_aisle(OVER_A_FLOOR).model_dump()
    arrays = farm["houses"][0]["aisles"][0]["arrays"]
    farm["houses"][0]["aisles"] = [{"id": "a1", "floor": {"length_m": 11.5, "width_m": 6}, "arrays": arrays}]
    return Farm.model_validate(farm)


def answers(farm, places):
    locator, ears = Locator(farm), Ears(farm.site(None).array.mics_m)
    return [(cage, locator.locate(as_cough(ears.hear(at)))) for cage, at in places]


HOUSES = {
    "one side": one_aisle(SPREAD, sides="right"),
    "unequal sides": one_aisle(SPREAD, left={"first_column": 4, "last_column": 12, "tiers": 2}),
    "aviary": one_aisle(SPREAD, **AVIARY),
    "floor": floor(),
}


@pytest.mark.parametrize("farm", HOUSES.values(), ids=HOUSES)
def test_a_cough_is_put_in_its_cage_or_zone(farm):
    assert share_right(answers(farm, hens(farm, 15, np.random.default_rng(1)))) >= 0.8


@pytest.mark.parametrize("farm", HOUSES.values(), ids=HOUSES)
def test_the_cages_that_exist_are_covered_and_have_names_and_no_others(farm):
    house, aisle, _ = farm.site(None)
    there = has_cage(aisle)
    assert ((assign_cages(aisle)[0] == 0) == there).all()
    assert (cage_holding(aisle, cage_centres_m(aisle)) == np.where(there, np.arange(len(there)), -1)).all()
    for index, cage in enumerate(aisle_cages(house, aisle)):
        if there[index]:
            assert cage.index_in(aisle) == index
        else:
            with pytest.raises(InputError, match="side L of aisle a1 has"):
                cage.index_in(aisle)
    assert Aisle.model_validate(aisle.model_dump()).cages == aisle.cages


def test_a_sound_from_the_side_without_cages_gets_none():
    places = hens(one_aisle(SPREAD, sides="left"), 10, np.random.default_rng(2))
    assert sum(bool(located.cage) for _, located in answers(HOUSES["one side"], places)) <= 1


def test_a_hen_on_an_aviarys_litter_is_in_the_lowest_zone_beside_her():
    places = [("h1/a1/L002-1", (3, 0.25, 0.3)), ("h1/a1/R004-1", (7, -0.25, 0.3))]
    assert share_right(answers(HOUSES["aviary"], places)) == 1


def test_a_floor_is_cut_into_equal_zones_that_reach_its_edges():
    aisle = floor().site(None).aisle
    assert (aisle.cages.columns, aisle.length_m, aisle.width_m / 2 + aisle.cages.depth_m) == pytest.approx((4, 11.5, 3))
    with pytest.raises(InputError, match="there is no zone"):
        Cage.parse("h1/a1/L001-2").index_in(aisle)


@pytest.mark.parametrize(("house", "sick"), [("one side", "h1/a1/R007-2"), ("floor", "h1/a1/R003-1")])
def test_the_commands_go_from_a_plan_to_a_spike(tmp_path, monkeypatch, house, sick):
    monkeypatch.chdir(tmp_path)
    write_farm(tmp_path, HOUSES[house])
    for command in (
        "plan --farm farm.yaml --mics 6 --write planned.yaml",
        f"simulate heard --farm planned.yaml --minutes 2 --hour night --sick {sick}",
        "analyze heard --farm heard/farm.yaml --report report.html",
    ):
        result = CliRunner().invoke(main, command.split())
        assert result.exit_code == 0, result.output
    assert f"Spike at {sick}" in result.stdout
