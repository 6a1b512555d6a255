import pytest

from flockear.errors import InputError
from flockear.tables import as_cell, read_table


def read(tmp_path, data):
    (tmp_path / "table.csv").write_bytes(data)
    return [(row.number("start_s"), row["note"]) for row in read_table(tmp_path / "table.csv", ["start_s", "note"])]


@pytest.mark.parametrize(
    "data",
    [
        "start_s,note\n1.5,café\n-2,b\n".encode(),
        "\ufeffNight of 3 May;;\r\n;;\r\nStart S;Note;\r\n1,5;café;\r\n;;\r\n-2; b ;\r\n".encode(),
        "note\tstart_s\r\ncafé\t1.5\r\nb\t-2".encode("utf-16"),
        'sep=,\r"start_s", "note"\r"1.5", "café"\r-2,b\r'.encode("cp1252"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, data):
    assert read(tmp_path, data) == [(1.5, "café"), (-2, "b")]


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"", "no header line with the columns start_s, note"),
        (b"start_s,note\n1,a\nsoon,b\n", "line 3: start_s is 'soon'"),
        (b"start_s,note\ninf,a\n", "line 2: start_s is 'inf'"),
        (b"start_s,note\n1,5,a\n", "line 2: 3 cells under 2 columns"),
        (b'start_s,note\n"1,234",a\n', "line 2: start_s is '1,234'"),
        (b'start_s,note\n1,"a\n2,b\n', "not a CSV table"),
        (b"start_s,note,start_s\n1,a,2\n", "two columns are named start_s"),
    ],
)
def test_a_table_that_could_be_misread_is_refused(tmp_path, data, expected):
    with pytest.raises(InputError, match=expected):
        read(tmp_path, data)


def test_text_cannot_become_a_formula():
    assert [as_cell(value) for value in ("=1+1", "@x", "hen", -1.5)] == ["'=1+1", "'@x", "hen", -1.5]
