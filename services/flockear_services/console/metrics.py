"""The console's figures for Prometheus, so that Grafana shows the same index and map as the pages."""

from collections.abc import Iterator
from datetime import timedelta

import numpy as np
from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from flockear.farm import House
from flockear.farm.cages import has_cage, wall_shape
from flockear_services.console.context import Console
from flockear_services.console.drawing.house_map import MIN_HEARD_H
from flockear_services.console.flock import archive
from flockear_services.console.flock.figures import PERIODS, figures_of
from flockear_services.console.messages import outbox

INDEX = (
    "flockear_house_index",
    ("house", "period"),
    "Bouts per 1,000 hens per hour of hearing, yesterday and today: in the `dark`, in the `light`, and in `all`.",
)
AGE = ("flockear_flock_age_days", ("house",), "The flock's age, by the diary.")
COLUMN = (
    "flockear_column_bouts_per_hour",
    ("house", "aisle", "column"),
    "Bouts per cage per hour of hearing, yesterday and today; absent where too little was heard.",
)
DESTINATIONS = ("flockear_console_destinations", (), "How many addresses the console sends messages to.")
UNDELIVERED = ("flockear_console_undelivered_messages", ("destination",), "Messages that it has not taken yet.")
FAMILIES = [INDEX, AGE, COLUMN, DESTINATIONS, UNDELIVERED]  # each with its labels and its meaning


class Exporter(Collector):
    """It reads only the console's folder."""

    def __init__(self, console: Console) -> None:
        self._console = console

    def page(self) -> bytes:
        return generate_latest(self)

    def collect(self) -> list[Metric]:
        console = self._console
        gauges = {name: GaugeMetricFamily(name, meaning, labels=labels) for name, labels, meaning in FAMILIES}
        gauges[DESTINATIONS[0]].add_metric([], len(console.destinations))
        for destination in console.destinations:
            gauges[UNDELIVERED[0]].add_metric([destination.name], len(outbox.waiting(console.folder, destination)))
        for house in console.farm.houses:
            for name, labels, value in self._of_house(house):
                gauges[name].add_metric([house.id, *labels], round(value, 3))
        return list(gauges.values())

    def _of_house(self, house: House) -> Iterator[tuple[str, list[str], float]]:
        folder, today = self._console.folder, self._console.today
        yesterday = today - timedelta(1)
        figures = figures_of(folder, house, today, first=yesterday)
        for period in PERIODS:
            if figures.per_hens and (value := figures.rate(figures.days.values(), period).value) is not None:
                yield INDEX[0], [period], value
        if (age_days := figures.flock.age_on(today)) is not None:
            yield AGE[0], [], age_days
        for aisle in house.aisles:
            counts = archive.cage_counts(folder, house, aisle, yesterday, today)
            cages, bouts, heard_h = (
                v.reshape(wall_shape(aisle)).sum(axis=(0, 2)) for v in (has_cage(aisle), *counts[1:])
            )
            for column in np.flatnonzero(heard_h >= MIN_HEARD_H * np.maximum(cages, 1)).tolist():
                yield COLUMN[0], [aisle.id, f"{column + 1:03}"], float(bouts[column] / heard_h[column])
