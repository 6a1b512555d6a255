"""Feeds a backtest from files: a `time,cage` table, or what `analyze` wrote of its sounds and its hearing."""

import array
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path

import msgspec
import numpy as np

from flockear.audio import RATE
from flockear.errors import InputError
from flockear.farm.cages import Cage
from flockear.messages import LABELS, LAST_SAMPLE, OUTCOMES, Located, Probability
from flockear.outbreaks.hours import HOUR_S
from flockear.outbreaks.layout import Layout
from flockear.pipeline.backtest import Backtest
from flockear.pipeline.silences import listening_spans
from flockear.pipeline.times import DateOrder, date_order_shown, parse_time
from flockear.tables import Row, read_table, read_text

MAX_RECORDING_S = 366 * 24 * HOUR_S

_CANDIDATES = msgspec.json.Decoder(dict[str, Probability])
_POSITION = msgspec.json.Decoder(tuple[float, float, float])
_STRETCH = msgspec.json.Decoder(tuple[float, float])


class CoughHistory:
    """`read` each file, then `finish`."""

    def __init__(self, backtest: Backtest, date_order: DateOrder | None = None) -> None:
        self.backtest, self.farm, self.date_order = backtest, backtest.farm, date_order
        self.coughs = 0
        self._layouts = {house.id: Layout(house) for house in self.farm.houses}
        self._recordings: dict[tuple[str, str, int], tuple[float, float]] = {}  # the span of each, in seconds
        self._models: dict[tuple[str, str], str] = {}  # by array and file
        self._hearing: list[tuple[str, str, float, float, list[float]]] = []  # array, file, from and to in seconds
        self._bare_times_s: dict[str, array.array[float]] = defaultdict(lambda: array.array("d"))  # by array
        self._find_cage = cache(self._look_up_cage)

    def read(self, path: Path) -> None:
        """Raises InputError, naming the line."""
        self._each_row(path, lambda: _rows(path), self._add)

    def read_hearing(self, path: Path) -> None:
        """What `analyze --hearing` wrote. It alone then says when its arrays were listening. Raises InputError."""
        self._each_row(path, lambda: read_table(path, ["time", "start_s", "end_s", "hearing"]), self._add_hearing)

    def finish(self) -> float:
        """Tell the backtest when each array was listening. Returns the array-hours that were taken for outages."""
        told = {array_id for array_id, *_ in self._hearing}
        models = {array_id: model for (array_id, _), model in self._models.items()}
        for array_id, file, start_s, end_s, hearing in sorted(self._hearing, key=lambda row: row[2]):
            # A recording in which nothing was found names no model, and is taken to have had the one before it.
            models[array_id] = self._models.get((array_id, file)) or models.get(array_id, "")
            self.backtest.hear(array_id, round(start_s * RATE), round(end_s * RATE), hearing, models[array_id])
        for (array_id, file, _), (start_s, end_s) in self._recordings.items():
            if array_id not in told:
                self._hear(array_id, start_s, end_s, self._models[array_id, file])
        lost_s = 0.0
        for layout in self._layouts.values():
            times_s = {a: np.sort(self._bare_times_s[a]) for a in layout.coverages if a not in told}
            spans_s, silent_s = listening_spans(times_s)
            lost_s += silent_s
            for array_id, start_s, end_s in spans_s:
                self._hear(array_id, start_s, end_s)
        return lost_s / HOUR_S

    def _each_row(self, path: Path, rows: Callable[[], Iterable[Row]], add: Callable[[Row, float], None]) -> None:
        order, at_s = self.date_order, 0.0
        for number, row in enumerate(rows()):
            if number == 0 and order is None and not row["time"][:4].isdigit():
                order = next(filter(None, (date_order_shown(each["time"]) for each in rows())), None)
            try:
                at_s = parse_time(row["time"], self.farm.timezone, order=order, previous_s=at_s)
                if not 0 <= at_s < LAST_SAMPLE / RATE:
                    raise InputError(f"time is {row['time']!r}; it must lie between 1970 and 2100")
                add(row, at_s)
            except InputError as error:
                raise error if str(error).startswith(str(path)) else row.error(str(error)) from None

    def _add_hearing(self, row: Row, at_s: float) -> None:
        seconds, hearing = (
            row.number("end_s") - row.number("start_s"),
            [row.number("hearing")] if row["hearing"] else [],
        )
        if not 0 <= seconds <= MAX_RECORDING_S:
            raise InputError(f"end_s is {row['end_s']!r}; it must come after start_s, and within a year of it")
        if hearing and not 0 <= hearing[0] <= 1:
            raise InputError(f"hearing is {row['hearing']!r}; write a number from 0 to 1")
        self._hearing.append(
            (self.farm.site(row["array"] or None).array.id, row["file"], at_s, at_s + seconds, hearing)
        )

    def _add(self, row: Row, at_s: float) -> None:
        cage, listener = self._find_cage(row["cage"]) if row["cage"] else (None, None)
        array_id = self.farm.site(row["array"]).array.id if row["array"] else listener or self._any_array(row["house"])
        if row["file"] and row["start_s"]:
            into_s = row.number("start_s")
            if not 0 <= into_s <= MAX_RECORDING_S:
                raise InputError(f"start_s is {row['start_s']!r}; it must be the seconds from its recording's start")
            key = array_id, row["file"], round(at_s - into_s)
            self._models[key[:2]] = row["model"]
            self._recordings[key] = max(at_s - into_s, 0), max(self._recordings.get(key, (0, 0))[1], at_s)
        else:
            self._bare_times_s[array_id].append(at_s)

        label, outcome = row["label"].lower() or "cough", row["outcome"].lower() or ("placed" if cage else "unclear")
        if label not in LABELS or outcome not in OUTCOMES:
            name, allowed = ("label", LABELS) if label not in LABELS else ("outcome", OUTCOMES)
            raise InputError(f"{name} is {row[name]!r}; write one of {', '.join(allowed)}")
        if label != "cough":
            return
        probability = row.number("cage_probability") if row["cage_probability"] else None
        if probability is not None and not 0 <= probability <= 1:
            raise InputError(f"cage_probability is {row['cage_probability']!r}; write a number from 0 to 1")
        try:
            candidates = _CANDIDATES.decode(row["candidates"]) if row["candidates"] else {}
        except msgspec.DecodeError as error:
            raise InputError(f"candidates must be JSON that gives each cage a probability: {error}") from None
        start = round(at_s * RATE)
        self.coughs += 1
        self.backtest.add(
            Located(
                array=array_id,
                start_sample=start,
                end_sample=start + 1,
                cough_probability=1,
                model="past",
                outcome=outcome,
                cage=cage,
                cage_probability=probability,
                candidates=candidates if outcome == "placed" else {},
                position_m=_position_m(row),
                stretch_m=_stretch_m(row),
            ),
            settled=True,
        )

    def _look_up_cage(self, name: str) -> tuple[str, str]:
        """Its name as the farm file spells it, and its array."""
        aisle_name, _, rest = name.rpartition("/")
        cage = Cage.parse(f"{aisle_name}/{rest.upper()}" if aisle_name else name)
        for spell in str, str.casefold:
            for house, aisle in self.farm.aisles.values():
                if aisle.arrays and spell(aisle_name) in (spell(f"{h}/{a}") for h in house.ids for a in aisle.ids):
                    cage, layout = cage._replace(house=house.id, aisle=aisle.id), self._layouts[house.id]
                    cage.index_in(aisle)
                    if not len(layout.cells([str(cage)])):
                        # These coughs were placed by other means than the farm file's arrays, which reach less far.
                        layout = Layout(house, unlimited_reach=True)
                        self._layouts[house.id] = self.backtest.layouts[house.id] = layout
                    return str(cage), self.farm.site(layout.array_of(cage)).array.id
        raise InputError(f"cage is {name!r}, but the farm file has no aisle {aisle_name} with an array")

    def _any_array(self, house: str) -> str:
        layout = self._layouts.get(house or (self.farm.houses[0].id if len(self._layouts) == 1 else ""))
        if layout is None or not layout.coverages:
            raise InputError("a row with no cage needs a `house` or `array` that is in the farm file; add that column")
        return next(iter(layout.coverages))

    def _hear(self, array_id: str, start_s: float, end_s: float, model: str = "") -> None:
        self.backtest.hear(array_id, int(start_s) * RATE, (int(end_s) + 1) * RATE, model=model)


def _position_m(row: Row) -> tuple[float, float, float] | None:
    if row["x_m"] and row["y_m"] and row["z_m"]:
        return row.number("x_m"), row.number("y_m"), row.number("z_m")
    try:
        return _POSITION.decode(row["position_m"]) if row["position_m"] else None
    except msgspec.DecodeError as error:
        raise InputError(f"position_m must be a JSON list of three numbers: {error}") from None


def _stretch_m(row: Row) -> tuple[float, float] | None:
    if row["stretch_from_m"]:
        return row.number("stretch_from_m"), row.number("stretch_to_m")
    try:
        return _STRETCH.decode(row["stretch_m"]) if row["stretch_m"] else None
    except msgspec.DecodeError as error:
        raise InputError(f"stretch_m must be a JSON list of two numbers: {error}") from None


def _rows(path: Path) -> Iterator[Row]:
    with path.open("rb") as file:
        is_json = file.read(64).lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"{")
    if not is_json:
        yield from read_table(path, ["time", "cage"])
        return
    for line, text in enumerate(read_text(path).split("\n"), 1):
        if text.strip():
            try:
                fields = msgspec.json.decode(text, type=dict[str, object])
            except (msgspec.DecodeError, RecursionError) as error:
                raise InputError(f"{path}: line {line}: not a JSON object: {error}") from None
            cells = {k: v if isinstance(v, str) else json.dumps(v) for k, v in fields.items() if v is not None}
            yield Row(path, line, cells, ",")
