import json

import numpy as np
import pytest
import yaml
from click.testing import CliRunner

from flockear.farm import Array
from flockear.location.plan import current, suggested
from flockear.simulation.trials import BOARD, SPREAD, one_aisle
from flockear_services.cli.main import main
from tests.location.aisles import share_right, trial, write_farm
from tests.report.browser import browser, open_page  # noqa: F401


def aisle(*arrays, **cages):
    return one_aisle(*arrays, **cages).houses[0].aisles[0]


def plan(folder, farm, *flags):
    result = CliRunner().invoke(main, ["plan", "--farm", str(write_farm(folder, farm)), *map(str, flags)])
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.mark.parametrize(
    ("mics_m", "columns"),
    [(SPREAD, 16), (BOARD, 6), (SPREAD * [1, 0, 1], 16), (SPREAD * [0.5, 1, 1], 24)],
    ids=["spread", "board", "down-the-middle", "half-covered"],
)
def test_the_prediction_comes_true(mics_m, columns):
    measured = share_right(trial(mics_m, columns, 120))
    assert current(aisle(mics_m, columns=columns)).mean == pytest.approx(measured, abs=0.12)


def test_a_suggestion_does_what_it_promises():
    (mics_m,) = suggested(aisle(columns=14), 0.9).arrays
    assert share_right(trial(mics_m, 14)) >= 0.9


def test_a_higher_target_takes_more_arrays_and_leaves_no_gap():
    modest, keen = (suggested(aisle(columns=250), target) for target in (0.85, 0.96))
    assert 13 <= len(modest.arrays) < len(keen.arrays)
    assert keen.mean >= 0.96
    assert not len(modest.uncovered)


def test_it_names_the_gaps_and_prints_arrays_that_the_farm_file_takes(tmp_path):
    text = plan(tmp_path, one_aisle(SPREAD, columns=40))
    assert "Not covered: 160 cages, in L021-L040, R021-R040" in text
    arrays = yaml.safe_load(text[text.index("arrays:\n") :].split("\n\n")[0])["arrays"]
    assert "No change" in plan(tmp_path, one_aisle(*(Array(**array).mics_m for array in arrays), columns=40))


def test_json_for_an_aisle_with_no_array_yet(tmp_path):
    line = json.loads(plan(tmp_path, one_aisle(columns=3), "--json"))
    assert (line["mean_chance"], len(line["uncovered"]), np.shape(line["suggested_mics_m"])) == (0, 24, (1, 4, 3))


@pytest.mark.system
def test_the_page_draws_the_aisle_as_hung_and_as_suggested(tmp_path, open_page):  # noqa: F811
    plan(tmp_path, one_aisle(BOARD), "--report", tmp_path / "plan.html")
    page = open_page((tmp_path / "plan.html").as_uri())
    assert page.locator("figure.wall").count() == 2
    assert "h1/a1/L016-1: not covered" in page.locator("figure.wall").first.text_content()
