"""A rise that no cage spike explains: in the whole house, or along a whole aisle. Coughs with no cage count here."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from flockear.ndarrays import Doubles
from flockear.outbreaks.baseline import mask_spikes, spike_rows
from flockear.outbreaks.daily_pattern import DAY_HOURS, departures, learn_pattern
from flockear.outbreaks.hours import HOUR_S, moment_of
from flockear.outbreaks.ledger import History
from flockear.outbreaks.spike import ROUNDING_BOUTS, Spike

WINDOWS_H = np.array([1, 2, 3, 6, 12, DAY_HOURS])
LOOKS_PER_MONTH = 40  # how many independent tests those windows amount to. Set on `python -m bench.alerts`
AISLES_SHARE = 0.15  # of these false alarms; the rest are the whole house's
HYSTERESIS = 1.5  # in surprise
QUIET_HOURS, QUIET_SURPRISE = 12, 1.8  # a rise ends after this long within about one standard deviation


class Rises:
    """Column 0 is the house, and the others are its aisles."""

    def __init__(self, history: History, spikes: Sequence[Spike]) -> None:
        self.history, layout = history, history.layout
        sick = mask_spikes(history, spikes)
        bouts = history.by_aisle(history.array_bouts)
        np.subtract.at(bouts.T, sick.cells % layout.shape[2] // 2, (history.cage_bouts[:, sick.cells] * sick.hours).T)
        exposure = history.exposure(history.array_bouts)

        # An aisle in a rise of its own is left out of the house, so that it neither raises nor hides another.
        normal = np.ones((history.rows, 1 + len(layout.aisles)), bool)
        self._explained_rows = np.zeros(normal.shape[1], int)  # for each column, the hours that a spike accounts for
        apart = np.zeros_like(normal[:, 1:])
        for spike in spikes:
            if spike.scope == "house" and spike.aisle in (None, *layout.aisles):
                rows, columns = spike_rows(history, spike), self._column(spike) or slice(None)
                normal[rows, columns] = False
                self._explained_rows[columns] = np.maximum(self._explained_rows[columns], rows.stop)
                if spike.aisle:
                    apart[rows, layout.aisles[spike.aisle]] = True
        bouts, exposure = (np.column_stack([(matrix * ~apart).sum(1), matrix]) for matrix in (bouts.clip(0), exposure))
        # Bouts need not spread evenly over an hour, so the open hour is set against all that the whole one will bring.
        self._elapsed = (int(history.spans_s[-1, 1] - 1) % HOUR_S + 1) / HOUR_S
        exposure[-1] /= self._elapsed
        self._bouts = bouts[:, 0]
        self.pattern = learn_pattern(history, bouts, exposure, normal)

    def strongest(self, *, false_alarms: float) -> tuple[Spike, float]:
        """The likeliest rise, and its surprise less the bar: it is a spike from zero. `false_alarms` is per month."""
        history, aisles = self.history, self.history.layout.house.aisles
        found = departures(self.pattern, WINDOWS_H)
        unexplained = np.maximum(history.rows - WINDOWS_H, 0)[:, None] >= self._explained_rows
        found = found._replace(surprise=np.where(unexplained, found.surprise, -np.inf))
        shares = np.array([1 - AISLES_SHARE] + [AISLES_SHARE / len(aisles)] * len(aisles))
        bars = np.maximum(np.log(LOOKS_PER_MONTH / (shares * false_alarms)), QUIET_SURPRISE + HYSTERESIS)
        window, column = np.unravel_index((found.surprise - bars).argmax(), found.surprise.shape)
        margin = float(found.surprise[window, column] - bars[column])
        if unexplained[window, 0]:
            column = np.intp(_source(*(each[window] for each in found)))
        starts_s = history.spans_s[-WINDOWS_H[window] :]
        since = moment_of(int(starts_s[starts_s[:, 1] > 0][0, 0]))
        aisle = aisles[column - 1].id if column else None
        spike = Spike(
            id=f"{history.layout.house.id}/{aisle or ''}@{since:%Y%m%dT%H}",
            scope="house",
            house=history.layout.house.id,
            aisle=aisle,
            cages=[],
            bouts=float(found.counts[window, column]),
            expected=float(found.expected[window, column]),
            since=since,
            time=moment_of(int(history.spans_s[-1, 1])),
            founding_bouts=float(found.counts[window, column]),
            bar=float(min(bars[column], found.surprise[window, column])),
        )
        return spike, margin

    def is_supported(self, spike: Spike) -> bool:
        """False once the bouts that raised it are gone. After a day they are no longer under test."""
        if spike.aisle is not None and spike.aisle not in self.history.layout.aisles:
            return False
        start, raised = self.history.row(spike.since), spike.hour_raised - self.history.first_hour + 1
        founding = self.pattern.counts[start:raised, self._column(spike)].sum()
        if raised < self.history.rows - DAY_HOURS or start < 0 or founding >= spike.founding_bouts - ROUNDING_BOUTS:
            return True
        return any(
            departures(self.pattern, np.array([end - start]), end=end).surprise[0, self._column(spike)]
            >= spike.bar - HYSTERESIS
            for end in range(max(raised, start + 1), self.history.rows + 1)
        )

    def follow(self, spike: Spike) -> tuple[Spike, bool]:
        """The spike as it now stands, and whether it has died down."""
        rows, column = spike_rows(self.history, spike), self._column(spike)
        expected = self.pattern.most[rows, column]
        spike = replace(
            spike,
            bouts=float(self.pattern.counts[rows, column].sum()),
            expected=float(expected[:-1].sum() + expected[-1] * self._elapsed),
        )
        arrays = self.history.by_aisle(self.history.heard[rows])
        listened = (arrays.sum(1) if spike.aisle is None else arrays[:, column - 1])[-QUIET_HOURS - 1 :]
        lately = departures(self.pattern, np.array([QUIET_HOURS // 2, QUIET_HOURS]), end=self.history.rows - 1)
        # With no pattern left to compare with, as after two weeks of rise, the new level is the normal one.
        enough = np.count_nonzero(listened) > QUIET_HOURS
        return spike, bool(enough and lately.surprise[:, column].max() < QUIET_SURPRISE)

    def last_whole_hour(self) -> tuple[float | None, float | None]:
        """The house's bouts and those expected; None for what is not known yet."""
        if self.history.rows < 2 or not self.history.heard[-2].any():
            return None, None
        return float(self._bouts[-2]), float(self.pattern.most[-2, 0]) if self.pattern.known[-2, 0] else None

    def _column(self, spike: Spike) -> int:
        return 0 if spike.aisle is None else 1 + self.history.layout.aisles[spike.aisle]


def _source(counts: Doubles, expected: Doubles, surprise: Doubles) -> int:
    """The column to blame: an aisle if the others have risen less than half as much, in logs, or else the house."""
    aisle = 1 + int(surprise[1:].argmax())
    own = (counts[aisle] + 1) / (expected[aisle] + 1)
    others = (counts[0] - counts[aisle] + 1) / (max(expected[0] - expected[aisle], 0) + 1)
    return aisle if len(counts) > 2 and surprise[aisle] > surprise[0] and others**2 < own else 0
