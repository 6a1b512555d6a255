"""Feeds a backtest from files: a `time,cage` table, or what `analyze` wrote as CSV or JSON lines."""

import array
import json
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import msgspec
import numpy as np

from flockear.audio import RATE
from flockear.errors import InputError
from flockear.farm.cages import Cage
from flockear.messages import LABELS, LAST_SAMPLE, OUTCOMES, Located, Probability
from flockear.ndarrays import Doubles
from flockear.outbreaks.bouts import BOUT_GAP_S
from flockear.outbreaks.hours import HOUR_S
from flockear.outbreaks.layout import Layout
from flockear.pipeline.backtest import Backtest
from flockear.pipeline.times import DateOrder, date_order_shown, parse_time
from flockear.tables import Row, read_table, read_text

# A table does not say when nobody was listening. A silence of this many mean gaps between bouts is taken for that.
OUTAGE_GAPS = 20
MIN_OUTAGE_S, SURE_OUTAGE_S = HOUR_S, 24 * HOUR_S
MAX_RECORDING_S = 366 * 24 * HOUR_S

_CANDIDATES = msgspec.json.Decoder(dict[str, Probability])


class CoughHistory:
    """`read` each file, then `finish`."""

    def __init__(self, backtest: Backtest, date_order: DateOrder | None = None) -> None:
        self.backtest, self.farm, self.date_order = backtest, backtest.farm, date_order
        self.coughs = 0
        self._layouts = {house.id: Layout(house) for house in self.farm.houses}
        self._recordings: dict[tuple[str, str, int], tuple[float, float]] = {}  # the span of each, in seconds
        self._bare_times_s: dict[str, array.array[float]] = defaultdict(lambda: array.array("d"))  # by array
        self._find_cage = cache(self._look_up_cage)

    def read(self, path: Path) -> None:
        """Raises InputError, naming the line."""
        order, at_s = self.date_order, 0.0
        for number, row in enumerate(_rows(path)):
            if number == 0 and order is None and not row["time"][:4].isdigit():
                order = next(filter(None, (date_order_shown(each["time"]) for each in _rows(path))), None)
            try:
                at_s = parse_time(row["time"], self.farm.timezone, order=order, previous_s=at_s)
                self._add(row, at_s)
            except InputError as error:
                raise error if str(error).startswith(str(path)) else row.error(str(error)) from None

    def finish(self) -> float:
        """Tell the backtest when each array was listening. Returns the array-hours that were taken for outages."""
        for (array_id, _, _), (start_s, end_s) in self._recordings.items():
            self._hear(array_id, start_s, end_s)
        lost_s = 0.0
        for layout in self._layouts.values():
            times_s = {array_id: np.array(self._bare_times_s[array_id]) for array_id in layout.arrays}
            every_s = np.sort(np.concatenate([np.empty(0), *times_s.values()]))
            for start_s, end_s in _unbroken(every_s):
                for array_id, own_s in times_s.items():
                    within_s = np.sort(np.r_[start_s, own_s[(own_s >= start_s) & (own_s <= end_s)], end_s])
                    for span_s in _unbroken(within_s):
                        self._hear(array_id, *span_s)
                        lost_s -= span_s[1] - span_s[0]
            lost_s += len(times_s) * float(np.ptp(every_s)) if len(every_s) else 0
        return lost_s / HOUR_S

    def _add(self, row: Row, at_s: float) -> None:
        if not 0 <= at_s < LAST_SAMPLE / RATE:
            raise InputError(f"time is {row['time']!r}; it must lie between 1970 and 2100")
        cage, listener = self._find_cage(row["cage"]) if row["cage"] else (None, None)
        array_id = self.farm.site(row["array"]).array.id if row["array"] else listener or self._any_array(row["house"])
        if row["file"] and row["start_s"]:
            into_s = row.number("start_s")
            if not 0 <= into_s <= MAX_RECORDING_S:
                raise InputError(f"start_s is {row['start_s']!r}; it must be the seconds from its recording's start")
            key = array_id, row["file"], round(at_s - into_s)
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
                candidates=candidates,
            )
        )

    def _look_up_cage(self, name: str) -> tuple[str, str]:
        """Its name as the farm file spells it, and its array."""
        aisle_name, _, rest = name.rpartition("/")
        cage = Cage.parse(f"{aisle_name}/{rest.upper()}" if aisle_name else name)
        for spell in str, str.casefold:
            for house, aisle in self.farm.aisles.values():
                if spell(f"{house.id}/{aisle.id}") == spell(aisle_name) and aisle.arrays:
                    cage, layout = cage._replace(house=house.id, aisle=aisle.id), self._layouts[house.id]
                    cage.index_in(aisle)
                    if not len(layout.cells([str(cage)])):
                        # These coughs were placed by other means than the farm file's arrays, which reach less far.
                        layout = Layout(house, unlimited_reach=True)
                        self._layouts[house.id] = self.backtest.layouts[house.id] = layout
                    return str(cage), list(layout.arrays)[layout.listener[layout.cells([str(cage)])[0]]]
        raise InputError(f"cage is {name!r}, but the farm file has no aisle {aisle_name} with an array")

    def _any_array(self, house: str) -> str:
        layout = self._layouts.get(house or (self.farm.houses[0].id if len(self._layouts) == 1 else ""))
        if layout is None or not layout.arrays:
            raise InputError("a row with no cage needs a `house` or `array` that is in the farm file; add that column")
        return next(iter(layout.arrays))

    def _hear(self, array_id: str, start_s: float, end_s: float) -> None:
        self.backtest.hear(array_id, int(start_s) * RATE, (int(end_s) + 1) * RATE)


def _unbroken(times_s: Doubles) -> list[tuple[float, float]]:
    """The stretches of sorted times that hold no outage."""
    if not len(times_s):
        return []
    gaps_s = np.diff(times_s)
    between_bouts_s = gaps_s[(gaps_s > BOUT_GAP_S) & (gaps_s < SURE_OUTAGE_S)]
    limit_s = np.clip(OUTAGE_GAPS * between_bouts_s.sum() / max(len(between_bouts_s), 1), MIN_OUTAGE_S, SURE_OUTAGE_S)
    return [(float(part[0]), float(part[-1])) for part in np.split(times_s, np.flatnonzero(gaps_s > limit_s) + 1)]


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
