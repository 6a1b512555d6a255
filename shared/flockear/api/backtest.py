"""`flockear.backtest`"""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import tzinfo
from typing import get_args

from msgspec.structs import replace

from flockear.api.arguments import PathLike, as_farm, as_list, as_path
from flockear.errors import InputError
from flockear.farm import Farm
from flockear.outbreaks.spike import Spike
from flockear.pipeline.backtest import Backtest
from flockear.pipeline.cough_history import CoughHistory
from flockear.pipeline.times import DateOrder


@dataclass(frozen=True)
class Alert:
    """A line of `flockear backtest --json`, and a sentence for it as it was raised.

    Times are ISO 8601, in the farm's zone.
    """

    time: str
    scope: str
    cages: list[str]
    later_cages: list[str]
    house: str
    aisle: str | None
    since: str
    resolved: str | None
    bouts: float
    expected: float
    bouts_at_raise: float
    expected_at_raise: float
    kind: str
    stretch_m: list[float] | None
    incident: str
    sentence: str

    def as_dict(self) -> dict[str, object]:
        return {name: value for name, value in asdict(self).items() if name != "sentence"}


class Alerts(list[Alert]):
    """In order of time. It also has the number of coughs that were read, the array-hours that were taken as not heard,
    and a sentence for each routine that was known at the end.
    """

    def __init__(self, alerts: Iterable[Alert], coughs: int, unheard_hours: float, routines: list[str]) -> None:
        super().__init__(alerts)
        self.coughs, self.unheard_hours, self.routines = coughs, unheard_hours, routines


def backtest(
    coughs: PathLike | Iterable[PathLike],
    farm: Farm | PathLike,
    *,
    hearing: PathLike | Iterable[PathLike] | None = None,
    date_order: DateOrder | None = None,
) -> Alerts:
    """The alerts that past coughs would have raised. Raises InputError.

    `coughs` is one or more CSV tables of time and cage, or files of what `analyze` found, as CSV or JSON lines.
    `hearing` is one or more tables from `analyze --hearing`. `date_order` says how to read a date such as 01/03/2026.
    """
    if date_order not in (None, *get_args(DateOrder)):
        raise InputError(f"date_order is {date_order!r}; write 'dmy' or 'mdy'")
    farm = as_farm(farm)
    history = CoughHistory(Backtest(farm), date_order)
    files = [(history.read, as_path(path, "coughs")) for path in as_list(coughs)]
    files += [
        (history.read_hearing, as_path(path, "hearing")) for path in ([] if hearing is None else as_list(hearing))
    ]
    for read, path in files:
        try:
            read(path)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from error
    unheard_hours = history.finish()
    spikes, _, routines = history.backtest.run()
    alerts = (_alert(spike, farm.timezone) for spike in spikes)
    return Alerts(alerts, history.coughs, unheard_hours, [routine.sentence() for routine in routines])


def _alert(spike: Spike, timezone: tzinfo) -> Alert:
    bouts, expected = spike.bouts_at_raise or 0, spike.expected_at_raise or 0
    as_raised = replace(spike, cages=spike.cages[: spike.first_named], bouts=bouts, expected=expected)
    return Alert(
        time=spike.time.astimezone(timezone).isoformat(),
        scope=spike.scope,
        cages=list(spike.cages[: spike.first_named]),
        later_cages=list(spike.cages[spike.first_named :]),
        house=spike.house,
        aisle=spike.aisle,
        since=spike.since.astimezone(timezone).isoformat(),
        resolved=spike.resolved.astimezone(timezone).isoformat() if spike.resolved else None,
        bouts=round(spike.bouts, 1),
        expected=round(spike.expected, 2),
        bouts_at_raise=round(bouts, 1),
        expected_at_raise=round(expected, 2),
        kind=spike.kind,
        stretch_m=list(spike.stretch_m) if spike.stretch_m else None,
        incident=spike.incident,
        sentence=as_raised.sentence(timezone),
    )
