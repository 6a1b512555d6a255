"""`flockear.backtest`"""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import tzinfo
from typing import get_args

from flockear.api.arguments import PathLike, as_farm, as_list, as_path
from flockear.errors import InputError
from flockear.farm import Farm
from flockear.outbreaks.spike import Spike
from flockear.pipeline.backtest import Backtest
from flockear.pipeline.cough_history import CoughHistory
from flockear.pipeline.times import DateOrder


@dataclass(frozen=True)
class Alert:
    """A line of `flockear backtest --json`, and the same as a sentence. Times are ISO 8601, in the farm's zone."""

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
    sentence: str

    def as_dict(self) -> dict[str, object]:
        return {name: value for name, value in asdict(self).items() if name != "sentence"}


class Alerts(list[Alert]):
    """In order of time, with the number of coughs that were read and the array-hours that were taken as not heard."""

    def __init__(self, alerts: Iterable[Alert], coughs: int, unheard_hours: float) -> None:
        super().__init__(alerts)
        self.coughs, self.unheard_hours = coughs, unheard_hours


def backtest(
    coughs: PathLike | Iterable[PathLike], farm: Farm | PathLike, *, date_order: DateOrder | None = None
) -> Alerts:
    """The alerts that past coughs would have raised. Raises InputError.

    `coughs` is one or more CSV tables of time and cage, or files of what `analyze` found, as CSV or JSON lines.
    `date_order` says how to read a date such as 01/03/2026.
    """
    if date_order not in (None, *get_args(DateOrder)):
        raise InputError(f"date_order is {date_order!r}; write 'dmy' or 'mdy'")
    farm = as_farm(farm)
    history = CoughHistory(Backtest(farm), date_order)
    for path in as_list(coughs):
        try:
            history.read(as_path(path, "coughs"))
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from error
    unheard_hours = history.finish()
    return Alerts((_alert(spike, farm.timezone) for spike in history.backtest.spikes()), history.coughs, unheard_hours)


def _alert(spike: Spike, timezone: tzinfo) -> Alert:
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
        sentence=spike.sentence(timezone),
    )
