"""Reads class names, and the label files that Audacity and Raven export."""

from pathlib import Path
from typing import NamedTuple

from flockear.messages import Label
from flockear.tables import Row, read_table, read_text

# Besides our own: the names in the public recordings, and in the cough paper.
NAMES: dict[str, Label] = {
    "cough": "cough",
    "unhealthy": "cough",
    "sick": "cough",
    "normal": "normal",
    "healthy": "normal",
    "noise": "noise",
    "environment": "noise",
}
RAVEN_TIMES = ("begin_time_(s)", "end_time_(s)")
RAVEN_LABELS = ("label", "annotation", "class", "type", "species")  # Raven's users name this column themselves


class Mark(NamedTuple):
    start_s: float
    end_s: float
    label: Label


def label_named(name: str) -> Label | None:
    """Ignores case and a plural."""
    name = name.strip().lower()
    return NAMES.get(name) or NAMES.get(name.removesuffix("s"))


def label_in(row: Row, column: str) -> Label:
    if label := label_named(row[column]):
        return label
    raise row.error(f"{column} is {row[column]!r}; write cough, normal or noise")


def read_marks(path: Path) -> list[Mark]:
    """In order of time. Raises InputError."""
    text = read_text(path)
    marks = _raven(path) if "begin time (s)" in text.lower() else _audacity(path, text)
    return sorted(set(marks))  # Raven lists a selection once for each view


def _raven(path: Path) -> list[Mark]:
    marks = []
    for row in read_table(path, RAVEN_TIMES):
        column = next((name for name in RAVEN_LABELS if row[name]), None)
        if column is None:
            raise row.error("the selection has no class; write cough, normal or noise in a column named Annotation")
        marks.append(_mark(row, *RAVEN_TIMES, column))
    return marks


def _audacity(path: Path, text: str) -> list[Mark]:
    columns = ("start", "end", "label")
    return [
        _mark(Row(path, number, dict(zip(columns, line.strip().split(maxsplit=2), strict=False)), "\t"), *columns)
        for number, line in enumerate(text.splitlines(), 1)
        if line.strip() and not line.startswith("\\")  # such a line gives the frequencies of the label above
    ]


def _mark(row: Row, start: str, end: str, label: str) -> Mark:
    mark = Mark(row.number(start), row.number(end), label_in(row, label))
    if not 0 <= mark.start_s <= mark.end_s:
        raise row.error(f"the label runs from {mark.start_s} s to {mark.end_s} s; give its start, then its end")
    return mark
