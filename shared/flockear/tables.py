"""Reads tables as people and spreadsheets save them."""

import csv
import io
import itertools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from charset_normalizer import from_bytes

from flockear.errors import InputError

MAX_BYTES = 1_000_000_000  # years of one house's coughs
MAX_TITLE_LINES = 30  # that may stand above the header
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # what spreadsheets save


@dataclass(frozen=True, slots=True)
class Row:
    path: Path
    line: int
    cells: dict[str, str]
    delimiter: str

    def __getitem__(self, column: str) -> str:
        """The trimmed cell; empty where the row or the table lacks it."""
        return self.cells.get(column, "")

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.path}: line {self.line}: {problem}")

    def file(self, column: str) -> Path:
        """A file that exists, named from the table's folder with either kind of slash."""
        path = self.path.parent / PureWindowsPath(self[column]).as_posix()
        if not path.is_file():
            raise self.error(f"there is no file {path}; give its path from the table's folder")
        return path

    def number(self, column: str) -> float:
        """A finite number, with a decimal point or comma."""
        text = self[column].replace("\N{MINUS SIGN}", "-")
        if self.delimiter == "," and re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text):
            raise self.error(f"{column} is {text!r}; its comma could mark thousands or decimals, so write it without")
        try:
            value = float(text.replace(",", "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.error(f"{column} is {text!r}; write a plain number such as 1.5")
        return value


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: larger than {MAX_BYTES:,} bytes; split it")
        text = from_bytes(path.read_bytes(), cp_isolation=ENCODINGS, threshold=1).best()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if text is None:
        raise InputError(f"{path}: not a text file; save it as CSV")
    return str(text)


def read_table(path: Path, columns: Sequence[str]) -> Iterator[Row]:
    """Yield the rows under the header that has all of `columns`, whether commas, semicolons or tabs part them.

    Header names are matched in lower case, with `_` for spaces. Titles above the header and empty rows are skipped.
    """
    text = io.TextIOWrapper(io.BytesIO(read_text(path).encode()), "utf-8")  # StringIO takes four bytes a character
    try:
        for line, candidate in enumerate(itertools.islice(text, MAX_TITLE_LINES), 1):
            for delimiter in ",;\t":
                (cells,) = csv.reader([candidate], delimiter=delimiter, skipinitialspace=True)
                header = [re.sub(r"\s+", "_", cell.strip().lower()) for cell in cells]
                if set(columns) <= set(header):
                    if repeated := [column for column in columns if header.count(column) > 1]:
                        raise InputError(f"{path}: line {line}: two columns are named {repeated[0]}; rename one")
                    yield from _rows(path, text, delimiter, header, line)
                    return
    except csv.Error as error:
        raise InputError(f"{path}: not a CSV table: {error}") from error
    raise InputError(f"{path}: no header line with the columns {', '.join(columns)}; add one")


def _rows(path: Path, text: Iterator[str], delimiter: str, header: list[str], header_line: int) -> Iterator[Row]:
    reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True, strict=True)
    for raw in reader:
        cells = [cell.strip() for cell in raw]
        row = Row(path, header_line + reader.line_num, dict(zip(header, cells, strict=False)), delimiter)
        if any(cells[len(header) :]):
            raise row.error(f"{len(cells)} cells under {len(header)} columns; quote any value that holds {delimiter!r}")
        if any(cells):
            yield row


def as_cell(value: object) -> object:
    """A value for a CSV cell. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value
