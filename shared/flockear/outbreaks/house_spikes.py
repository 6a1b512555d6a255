"""A rise that no cage spike explains: in the whole house, or along a whole aisle. Coughs with no cage count here."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal

import numpy as np
from msgspec.structs import replace

from flockear.ndarrays import Doubles
from flockear.outbreaks.baseline import mask_spikes, spike_rows
from flockear.outbreaks.daily_pattern import DAY_HOURS, departures, learn_pattern, roughness
from flockear.outbreaks.hearing import DEAF
from flockear.outbreaks.hours import HOUR_S
from flockear.outbreaks.ledger import TINY, History
from flockear.outbreaks.other_aisles import NEW_HOURS, Contrast, contrast
from flockear.outbreaks.slow_rise import Trend, find_trend
from flockear.outbreaks.spike import ROUNDING_BOUTS, Spike

WINDOWS_H = np.array([1, 2, 3, 6, 12, DAY_HOURS])
LOOKS_PER_MONTH = 40  # how many independent tests those windows amount to. Set on `python -m bench.alerts`
ROUGHNESS_ALLOWANCE = 3  # where hours swing by themselves, short windows are many more tests than that
AISLES_SHARE = 0.15  # of these false alarms; the rest are the whole house's
HYSTERESIS = 1.5  # in surprise
QUIET_HOURS, QUIET_SURPRISE = 12, 1.8  # a rise ends after this long within about one standard deviation ...
QUIET_HEARD_HOURS = 6  # ... that held this many hours of hearing
SLOW_SHARE = 0.15  # of these false alarms are added for slow rises
VACCINATION_RISE = 10  # times the usual rate may be a reaction to a vaccine; an assumption
HEARING_DOUBT = 0.5  # a change of hearing by some factor may really be one by that factor to this power more or less


class Rises:
    """Column 0 is the house, and the others are its aisles."""

    def __init__(self, history: History, spikes: Sequence[Spike]) -> None:
        self.history, layout = history, history.layout
        sick = mask_spikes(history, spikes)
        self._spikes, bouts = spikes, layout.by_aisle(history.all_bouts)
        self._in_spikes = bouts.copy()
        np.subtract.at(bouts.T, sick.cells % layout.shape[2] // 2, (history.cage_bouts[:, sick.cells] * sick.hours).T)
        self._in_spikes -= bouts
        exposure = history.aisle_exposure()
        self._heard, self._listened = (_with_house(history.cage_hours(h)) for h in (history.heard, history.listened))
        self._cages = _with_house(layout.by_aisle(layout.column_cages[None].astype(float)))[0]

        # An aisle in a rise of its own is left out of the house, so that it neither raises nor hides another.
        normal = np.tile(~history.vaccinated[:, None], 1 + len(layout.aisles))
        self._explained_rows = np.zeros(normal.shape[1], int)  # for each column, the hours that a spike accounts for
        apart = np.zeros_like(normal[:, 1:])
        for spike in spikes:
            if spike.scope == "house" and spike.kind != "slow" and spike.aisle in (None, *layout.aisles):
                rows, columns = spike_rows(history, spike), self._column(spike) or slice(None)
                normal[rows, columns] = False
                self._explained_rows[columns] = np.maximum(self._explained_rows[columns], rows.stop)
                if spike.aisle:
                    apart[rows, layout.aisles[spike.aisle]] = True
        bouts, exposure = (np.column_stack([(matrix * ~apart).sum(1), matrix]) for matrix in (bouts.clip(0), exposure))
        # Bouts need not spread evenly over an hour, so the open hour is set against all that the whole one will bring.
        self._elapsed = (int(history.spans_s[-1, 1] - 1) % HOUR_S + 1) / HOUR_S
        exposure[-1] /= self._elapsed
        self._bouts, self._exposure = bouts, exposure
        pattern = learn_pattern(history, bouts, exposure, normal)
        self.pattern = pattern._replace(most=pattern.most * np.where(history.vaccinated, VACCINATION_RISE, 1)[:, None])

    def new_spikes(self, *, false_alarms: float) -> Iterator[Spike]:
        """`false_alarms` is per month."""
        history = self.history
        risen = {spike.aisle for spike in self._spikes if spike.scope == "house" and spike.resolved is None}
        rise, margin = self._strongest(false_alarms=false_alarms)
        if margin >= 0:
            yield rise
            return
        if None not in risen and (trend := self._trend) and trend.margin(false_alarms=SLOW_SHARE * false_alarms) >= 0:
            yield self._spike("slow", None, trend.first_row, trend.bouts, trend.expected)
        hours = np.count_nonzero(self._heard[:, 1:], axis=0)
        if len(new := np.flatnonzero((hours > 0) & (hours <= NEW_HOURS))):
            found, first_row = self._contrast(DAY_HOURS), max(history.rows - DAY_HOURS, 0)
            for number in filter(found.stands_out, new.tolist()):
                aisle, bouts, expected = (
                    history.layout.house.aisles[number].id,
                    found.bouts[number],
                    found.expected[number],
                )
                # Not all of a sick cage's coughs are placed, and the others are no second outbreak.
                if aisle not in risen and self._in_spikes[first_row:, number].sum() < (bouts - expected) / 3:
                    yield self._spike("against_others", aisle, first_row, bouts, expected)

    def _strongest(self, *, false_alarms: float) -> tuple[Spike, float]:
        """The likeliest rise, and its surprise less the bar: it is a spike from zero. `false_alarms` is per month."""
        history, aisles = self.history, self.history.layout.house.aisles
        pattern = self.pattern._replace(most=self.pattern.most * self._hearing_leeway())
        found = departures(pattern, WINDOWS_H, hourly=ROUGHNESS_ALLOWANCE * roughness(pattern))
        unexplained = np.maximum(history.rows - WINDOWS_H, 0)[:, None] >= self._explained_rows
        found = found._replace(surprise=np.where(unexplained, found.surprise, -np.inf))
        shares = np.array([1 - AISLES_SHARE] + [AISLES_SHARE / len(aisles)] * len(aisles))
        bars = np.maximum(np.log(LOOKS_PER_MONTH / (shares * false_alarms)), QUIET_SURPRISE + HYSTERESIS)
        window, column = np.unravel_index((found.surprise - bars).argmax(), found.surprise.shape)
        margin = float(found.surprise[window, column] - bars[column])
        if unexplained[window, 0]:
            column = np.intp(_source(*(each[window] for each in found)))
        aisle, first_row = aisles[column - 1].id if column else None, max(history.rows - int(WINDOWS_H[window]), 0)
        bouts, expected = (float(each[window, column]) for each in found[:2])
        spike = self._spike("sudden", aisle, first_row, bouts, expected)
        return replace(spike, bar=float(min(bars[column], found.surprise[window, column]))), margin

    def is_supported(self, spike: Spike) -> bool:
        """False once the bouts that raised it are gone. After a day they are no longer under test."""
        if spike.aisle is not None and spike.aisle not in self.history.layout.aisles:
            return False
        start, raised = self.history.row(spike.since), spike.hour_raised - self.history.first_hour + 1
        if spike.kind == "slow" or start < 0:
            return True
        if spike.kind == "against_others":
            number, founding = self._column(spike) - 1, self._bouts[start:raised, self._column(spike)].sum()
            return bool(founding >= spike.founding_bouts / 2) or self._contrast(DAY_HOURS).stands_out(number)
        founding = self.pattern.counts[start:raised, self._column(spike)].sum()
        vaccinated = self.history.vaccinated[start:raised].any()  # which may have been entered only afterwards
        if not vaccinated and (
            raised < self.history.rows - DAY_HOURS or founding >= spike.founding_bouts - ROUNDING_BOUTS
        ):
            return True
        return any(
            departures(self.pattern, np.array([end - start]), end=end).surprise[0, self._column(spike)]
            >= spike.bar - HYSTERESIS
            for end in range(max(raised, start + 1), self.history.rows + 1)
        )

    def follow(self, spike: Spike) -> tuple[Spike, bool]:
        """The spike as it now stands, and whether it has died down."""
        rows, column = spike_rows(self.history, spike), self._column(spike)
        if spike.kind == "slow":
            trend = self._trend
            return (
                (replace(spike, bouts=trend.bouts, expected=trend.expected), trend.is_over) if trend else (spike, False)
            )
        if spike.kind == "against_others":
            found = self._contrast(rows.stop - rows.start)
            spike = replace(spike, bouts=float(found.bouts[column - 1]), expected=float(found.expected[column - 1]))
            return spike, self._contrast(DAY_HOURS).is_over(column - 1)
        expected = self.pattern.most[rows, column]
        spike = replace(
            spike,
            bouts=float(self.pattern.counts[rows, column].sum()),
            expected=float(expected[:-1].sum() + expected[-1] * self._elapsed),
        )
        hearing = self._heard[rows, column][:-1] / max(self._cages[column], 1)
        heard = (hearing * (hearing > 1.01 * DEAF))[::-1].cumsum()
        hours = max(int(heard.searchsorted(QUIET_HEARD_HOURS)) + 1, QUIET_HOURS)
        if hours > len(heard) or self.history.vaccinated[-hours - 1 :].any():
            return spike, False
        # With no pattern left to compare with, as after two weeks of rise, the new level is the normal one.
        lately = departures(self.pattern, np.array([hours // 2, hours]), end=self.history.rows - 1)
        return spike, bool(lately.surprise[:, column].max() < QUIET_SURPRISE)

    def last_whole_hour(self) -> tuple[float | None, float | None]:
        """The house's bouts and those expected; None for what is not known yet."""
        if self.history.rows < 2 or not self.history.heard[-2].any():
            return None, None
        return float(self._bouts[-2, 0]), float(self.pattern.most[-2, 0]) if self.pattern.known[-2, 0] else None

    @cached_property
    def _trend(self) -> Trend | None:
        """Of the whole hours. An empty one goes in front, so that they still make up as many days."""
        counts = ~self.history.vaccinated
        bouts, exposure = (np.r_[0, (hours[:, 0] * counts)[:-1]] for hours in (self._bouts, self._exposure))
        return find_trend(np.roll(self.history.facts["clock"], 1), bouts, exposure)

    def _contrast(self, hours: int) -> Contrast:
        return contrast(self._bouts[-hours:, 1:], self._heard[-hours:, 1:], self._cages[1:])

    def _hearing_leeway(self) -> Doubles:
        """Hearing is an estimate, and false coughs do not follow it. So more is allowed where it is not as usual."""
        clock = self.history.facts["clock"]
        same_time = (np.arange(DAY_HOURS)[:, None] == clock).astype(float)
        usual = ((same_time @ self._heard) / np.maximum(same_time @ self._listened, TINY))[clock]
        hearing = self._heard / np.maximum(self._listened, TINY)
        leeway: Doubles = np.exp(HEARING_DOUBT * abs(np.log(np.maximum(hearing, DEAF) / np.maximum(usual, DEAF))))
        return leeway

    def _spike(
        self,
        kind: Literal["sudden", "slow", "against_others"],
        aisle: str | None,
        row: int,
        bouts: float,
        expected: float,
    ) -> Spike:
        house, since = self.history.layout.house.id, self.history.start(row)
        return Spike(
            id=f"{house}/{aisle or ''}@{since:%Y%m%dT%H}" + f"-{kind}" * (kind != "sudden"),
            scope="house",
            kind=kind,
            house=house,
            aisle=aisle,
            cages=[],
            bouts=float(bouts),
            expected=float(expected),
            bouts_at_raise=float(bouts),
            expected_at_raise=float(expected),
            since=since,
            time=self.history.now,
            founding_bouts=float(bouts),
        )

    def _column(self, spike: Spike) -> int:
        return 0 if spike.aisle is None else 1 + self.history.layout.aisles[spike.aisle]


def _with_house(by_aisle: Doubles) -> Doubles:
    return np.column_stack([by_aisle.sum(1), by_aisle])


def _source(counts: Doubles, expected: Doubles, surprise: Doubles) -> int:
    """The column to blame: an aisle if the others have risen less than half as much, in logs, or else the house."""
    aisle = 1 + int(surprise[1:].argmax())
    own = (counts[aisle] + 1) / (expected[aisle] + 1)
    others = (counts[0] - counts[aisle] + 1) / (max(expected[0] - expected[aisle], 0) + 1)
    return aisle if len(counts) > 2 and surprise[aisle] > surprise[0] and others**2 < own else 0
