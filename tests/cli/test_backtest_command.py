import csv
import json
from datetime import datetime
from zoneinfo import ZoneInfo

import msgspec
import pytest
import yaml
from click.testing import CliRunner

from flockear.outbreaks.hours import moment_of
from flockear.pipeline import backtest
from flockear.pipeline.times import parse_time
from flockear_services.cli.main import main
from tests.outbreaks.barn import HOUR, SICK, START, cough, farm_settings, healthy_hours, make_farm, short_outbreak

LATER = START + 20 * 24 * HOUR  # the 21st, which can only be a day


@pytest.fixture
def run(tmp_path):
    def invoke(content, *flags, encoding="utf-8", **farm):
        (tmp_path / "farm.yaml").write_text(yaml.safe_dump(farm_settings(**farm)))
        (tmp_path / "coughs").write_text(content, encoding=encoding)
        return CliRunner().invoke(main, ["backtest", f"{tmp_path}/coughs", "--farm", f"{tmp_path}/farm.yaml", *flags])

    return invoke


def table(coughs, form="%Y-%m-%dT%H:%M:%S.%f+00:00", separator=","):
    rows = [f"{moment_of(c.start_sample / 16000):{form}}{separator}{c.cage or ''}\n" for c in coughs]
    return f"time{separator}cage\n" + "".join(rows)


def alerts(result):
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.mark.parametrize(
    ("form", "separator", "encoding"),
    [
        ("%Y-%m-%dT%H:%M:%S.%fZ", ",", "utf-8"),
        ("%Y-%m-%d %H:%M:%S", ",", "utf-8-sig"),
        ("%d.%m.%Y %H:%M:%S", ";", "cp1252"),
        ("%m/%d/%Y %I:%M:%S %p", "\t", "utf-16"),
        ("%d/%m/%y %H:%M:%S", ",", "utf-8"),
        ("%d %b %Y %H:%M:%S", ",", "utf-8"),
    ],
)
def test_a_table_as_spreadsheets_save_it_gives_the_alert(run, form, separator, encoding):
    (alert,) = alerts(run(table(short_outbreak(LATER)[0], form, separator), "--json", encoding=encoding))
    assert (alert["scope"], alert["cages"]) == ("cage", [SICK])
    assert 0 < datetime.fromisoformat(alert["time"]).timestamp() - LATER <= 180


def test_rows_in_any_order_and_more_of_them_than_memory_holds_give_the_same(run, monkeypatch):
    coughs = healthy_hours(START, 30) + [cough(START + 25 * HOUR + 300 * n) for n in range(30)]
    (expected,) = alerts(run(table(coughs), "--json"))
    monkeypatch.setattr(backtest, "MAX_HELD_HOURS", 3)
    assert alerts(run(table(sorted(coughs * 2, key=lambda c: c.cage)), "--json")) == [expected]


@pytest.mark.parametrize("as_csv", [False, True])
def test_what_analyze_wrote_is_read_with_its_probabilities(run, tmp_path, as_csv):
    rows = [
        {"file": "a.wav", "array": c.array, "time": moment_of(c.start_sample / 16000).isoformat()}
        | {"start_s": c.start_sample / 16000, "label": "cough"}
        | {name: msgspec.structs.asdict(c)[name] for name in ("cage", "cage_probability", "outcome", "candidates")}
        for c in short_outbreak(0, strays=0)[0]
    ]
    rows += [rows[0] | {"label": "normal", "cage": None, "outcome": None, "candidates": None}]
    content = "".join(json.dumps(row) + "\n" for row in rows)
    if as_csv:
        with (tmp_path / "rows.csv").open("w") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(row | {"candidates": row["candidates"] and json.dumps(row["candidates"])} for row in rows)
        content = (tmp_path / "rows.csv").read_text()
    (alert,) = alerts(run(content, "--json"))
    assert (alert["cages"], alert["since"], alert["bouts"]) == ([SICK], "1970-01-01T00:00:00+00:00", 9.0)
    assert alert["expected_at_raise"] <= alert["expected"] < alert["bouts_at_raise"] <= alert["bouts"]


def test_a_cage_beyond_the_arrays_reach_counts_if_the_table_names_it(run):
    far = "h1/a1/L090-3"
    (alert,) = alerts(run(table(short_outbreak(LATER)[0]).replace(SICK, far), "--json", columns=100))
    assert alert["cages"] == [far]


@pytest.mark.parametrize("array_at_m", [4.8, 180])
def test_cages_out_of_reach_do_not_make_those_within_it_look_sick(array_at_m):
    past = backtest.Backtest(make_farm(columns=250, arrays_at_m=[array_at_m]))
    past.hear("h1-a1", START * 16000, (START + 24 * HOUR) * 16000)
    for each in healthy_hours(START, 24, bouts_per_hour=0.5):
        past.add(each)
    assert past.spikes() == []


def test_a_long_silence_is_taken_as_not_listening(run):
    coughs = healthy_hours(START, 30, aisles=2)
    kept = [c for c in coughs if c.array == "h1-a1" or not 10 * HOUR < c.start_sample / 16000 - START < 20 * HOUR]
    assert "Alerts: 0. Silences of 10 array-hours" in run(table(kept), aisles=2).output


def test_a_table_with_no_rows_has_no_alert(run):
    assert run("time,cage\n").output == "Coughs: 0. Alerts: 0.\n"


def test_the_hour_that_the_clocks_repeat_is_read_in_the_order_of_the_rows():
    times_s = [0.0]
    for clock in ["01:10", "01:50", "01:05", "01:40", "02:10"]:
        times_s.append(parse_time(f"2026-10-25 {clock}", ZoneInfo("Europe/London"), order=None, previous_s=times_s[-1]))
    assert [f"{moment_of(at_s):%H:%M}" for at_s in times_s[1:]] == ["00:10", "00:50", "01:05", "01:40", "02:10"]


@pytest.mark.parametrize(
    ("row", "text"),
    [
        (f"01/03/2026 04:00,{SICK}", "add --date-order"),
        (f"2026-03-01,{SICK}", "write a date and time"),
        (f"12:34.5,{SICK}", "write a date and time"),
        (f"46082.17,{SICK}", "write a date and time"),
        (f"2026-03-01 04:00 CST,{SICK}", "write a date and time"),
        (f"1969-03-01 04:00,{SICK}", "between 1970 and 2100"),
        ("2026-03-01 04:00,L7", "is not a cage"),
        ("2026-03-01 04:00,h1/a9/L001-1", "no aisle h1/a9"),
        ("2026-03-01 04:00,h1/a1/L017-1", "columns 1 to 16"),
    ],
)
def test_a_bad_row_gives_one_line_that_names_it(run, row, text):
    result = run(f"time,cage\n{row}\n")
    (line,) = result.output.splitlines()
    assert result.exit_code == 1
    assert "line 2" in line
    assert text in line


def test_an_ambiguous_date_is_read_as_told(run):
    content = table(short_outbreak(START)[0], "%d/%m/%Y %H:%M:%S")
    assert alerts(run(content, "--json", "--date-order", "dmy"))[0]["time"].startswith("2026-03-01")
    assert alerts(run(content, "--json", "--date-order", "mdy"))[0]["time"].startswith("2026-01-03")


def test_the_quiet_hours_of_a_small_flock_are_heard(run):
    coughs = [c for c in healthy_hours(START, 72) if c.start_sample // 16000 // HOUR % 24 < 16]
    assert "Silences" not in run(table(coughs)).output


@pytest.mark.parametrize(("later", "raised"), [(0.3, 1), (0.9, 0)])
def test_a_rise_that_the_hearing_file_explains_is_no_alert(run, tmp_path, later, raised):
    coughs = healthy_hours(START, 78) + healthy_hours(START + 72 * HOUR, 6, bouts_per_hour=0.8, seed=1)
    rows = [
        f"a.wav,h1-a1,{moment_of(START + n * HOUR).isoformat()},0,{HOUR},{0.3 if n < 72 else later}\n"
        for n in range(78)
    ]
    (tmp_path / "hearing.csv").write_text("file,array,time,start_s,end_s,hearing\n" + "".join(rows))
    assert len(alerts(run(table(coughs), "--json", "--hearing", f"{tmp_path}/hearing.csv"))) == raised
