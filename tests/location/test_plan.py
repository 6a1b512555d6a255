import json

import numpy as np
import pytest
import yaml
from click.testing import CliRunner

from flockear.farm import Array, Farm
from flockear.farm.file import load_farm
from flockear.location.planning.expectation import expect
from flockear.location.planning.layouts import hang, is_own_mirror_image
from flockear.simulation.trials import BOARD, SPREAD, one_aisle
from flockear_services.cli.main import main
from tests.location.aisles import write_farm
from tests.report.browser import browser, open_page  # noqa: F401

WALL = "{{columns: {}, tiers: 4, width_m: 0.6, height_m: 0.6, depth_m: 0.5, floor_gap_m: 0.3}}"
HOUSES = f"""\
timezone: Europe/London
houses:
  - id: h1
    temperature_c: 20
    lights_on: 4:00
    vaccinations: [{{first_day: 2027-03-01, last_day: 2027-03-08}}]
    aisles:
      - {{id: a1, width_m: 1.1, cages: &wall {WALL.format(40)}, arrays: []}}
      - {{id: no, width_m: 1.1, cages: *wall, arrays: []}}
      - {{id: a3, width_m: 1.1, cages: {{<<: *wall, columns: 20, sides: left}}, arrays: []}}
  - id: h2
    temperature_c: 20
    aisles:
      - id: yard
        floor: {{length_m: 15, width_m: 6}}
        arrays: [{{id: h1-a1, source: "hw:1", board: {{model: respeaker-v2, position_m: [2, 0, 2.5]}}}}]
"""


def aisle(*arrays, **cages):
    return one_aisle(*arrays, **cages).houses[0].aisles[0]


def shares(count, columns, **cages):
    return expect(aisle(*hang(aisle(columns=columns, **cages), count, 64), columns=columns, **cages)).shares


def plan(folder, farm, *flags, status=0):
    if isinstance(farm, Farm):
        write_farm(folder, farm)
    else:
        (folder / "farm.yaml").write_text(farm)
    result = CliRunner().invoke(main, ["plan", "--farm", str(folder / "farm.yaml"), *map(str, flags)])
    assert result.exit_code == status, result.output
    return result.output


def test_more_microphones_and_a_quieter_hour_name_more_cages():
    thin, usual, dense = (shares(count, 40) for count in (3, 8, 20))
    for hour in ("night", "day"):
        assert thin[hour, "cage"] < usual[hour, "cage"] < dense[hour, "cage"] <= dense[hour, "found"]
    assert usual["day", "cage"] < usual["night", "cage"]


def test_one_recorder_hears_coughs_and_names_no_cage():
    expected = shares(1, 16)
    assert expected["night", "cage"] == 0 < expected["night", "found"]


@pytest.mark.parametrize("seed", range(30))
def test_every_layout_is_one_that_the_farm_file_takes(seed):
    count, columns, array_size = np.random.default_rng(seed).integers([1, 8, 1], [150, 400, 65]).tolist()
    count = min(count, columns)
    layout = hang(aisle(columns=columns), count, array_size)
    hung = aisle(*layout, columns=columns)
    assert sum(map(len, layout)) == count
    assert max(map(len, layout)) <= array_size
    assert all(0 <= x <= hung.length_m and abs(y) < 0.55 for mics_m in layout for x, y, _ in mics_m)


def test_no_suggested_array_is_the_same_from_both_ends():
    assert is_own_mirror_image(SPREAD)
    assert not any(is_own_mirror_image(*hang(aisle(columns=4 * count), count, 64)) for count in range(4, 61))


def test_a_budget_is_shared_by_length_and_all_else_is_written_as_it_was(tmp_path):
    text = plan(tmp_path, HOUSES, "--mics", 25, "--house", "h1", "--array-size", 8, "--write", tmp_path / "new.yaml")
    before, after = load_farm(tmp_path / "farm.yaml"), load_farm(tmp_path / "new.yaml")
    sizes = [[len(array.mics_m) for array in one.arrays] for one in after.houses[0].aisles]
    assert sizes == [[5, 5], [5, 5], [5]]
    assert after.houses[1] == before.houses[1]
    assert after.houses[0].model_dump(exclude={"aisles"}) == before.houses[0].model_dump(exclude={"aisles"})
    assert "h1/a1, h1/no: no microphones yet" in text
    assert ["Suggested", "25", "5"] in [line.split()[:3] for line in text.splitlines()]


def test_every_aisle_gets_arrays_of_its_own_with_ids_that_are_free(tmp_path):
    blocks = plan(tmp_path, HOUSES, "--mics", 15, "--house", "h1").split("\n\n")
    found = [yaml.safe_load(block)["arrays"] for block in blocks if block.startswith("# ")]
    assert [Array(**array).id for arrays in found for array in arrays] == ["h1-a1-1", "h1-no", "h1-a3"]


def test_it_names_the_gaps_and_what_it_writes_needs_no_change(tmp_path):
    text = plan(tmp_path, one_aisle(SPREAD, columns=40), "--write", tmp_path / "new.yaml")
    assert "Not covered: 160 cages, in L021-L040, R021-R040" in text
    assert "the same from both ends" in text
    assert "No change" in plan(tmp_path, (tmp_path / "new.yaml").read_text())


def test_a_higher_target_takes_more_microphones(tmp_path):
    modest, keen = (
        json.loads(plan(tmp_path, one_aisle(columns=60), "--json", "--target", target)) for target in (0.4, 0.7)
    )
    assert len(modest["suggested_mics_m"][0]) < len(keen["suggested_mics_m"][0])
    assert 0.4 <= modest["suggested_mean_chance"] < 0.7 <= keen["suggested_mean_chance"]


def test_json_lists_only_the_cages_that_exist(tmp_path):
    line = json.loads(plan(tmp_path, one_aisle(columns=3, sides="right"), "--json"))
    assert (line["mean_chance"], np.shape(line["suggested_mics_m"])) == (0, (1, 4, 3))
    assert line["uncovered"] == list(line["chances"]) == [f"h1/a1/R00{c}-{t}" for c in (1, 2, 3) for t in (1, 2, 3, 4)]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--mics", 2], "give at least 3 microphones"),
        (["--mics", 9, "--target", 0.5], "one of the two"),
        (["--house", "h3"], "its houses are h1, h2"),
        (["--write", "kept.yaml"], "kept.yaml exists"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_lost(tmp_path, monkeypatch, flags, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "kept.yaml").write_text("measured")
    assert message in plan(tmp_path, HOUSES, *flags, status=1)
    assert (tmp_path / "kept.yaml").read_text() == "measured"


@pytest.mark.system
def test_the_page_has_totals_the_worst_cages_and_a_table_to_hang_from(tmp_path, open_page):  # noqa: F811
    plan(tmp_path, one_aisle(BOARD), "--mics", 6, "--report", tmp_path / "plan.html")
    page = open_page((tmp_path / "plan.html").as_uri())
    assert page.locator("table.totals tbody th").all_text_contents() == ["As hung", "Suggested", "With more"]
    assert "h1/a1/L016-1: not covered" in page.locator("figure.wall").first.text_content()
    (mics_m,) = hang(aisle(), 6, 64)
    rows = [row.split() for row in page.locator("table.hooks tbody tr").all_inner_texts()]
    assert [(float(row[2]), row[4], float(row[6])) for row in rows] == [
        (x, "left" if y > 0 else "right", z) for x, y, z in mics_m
    ]
    worst = float(page.locator("table.worst").last.locator("td.number").first.inner_text().rstrip("%"))
    assert worst == pytest.approx(100 * expect(aisle(mics_m)).night.cage.min(), abs=0.5)
