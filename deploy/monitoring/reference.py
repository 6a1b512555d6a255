"""docs/metrics.md, from the metrics themselves."""

from prometheus_client.metrics import MetricWrapperBase

from flockear_services.alerting.exporter import FAMILIES
from flockear_services.console import intake
from flockear_services.console.metrics import FAMILIES as CONSOLE_FAMILIES
from flockear_services.runtime import metrics

PAGE = """\
<!-- {notice} -->
# Metrics

Every service serves `/metrics` on its `--port`. Scrape at least every 30 s, and attach no target label named `house`,
`aisle`, `cage`, `array` or `topic`.

## The farm

The alerting service reads these from Redis at each scrape. Every replica gives the same figures, so combine them with
`max by (...)`, never `sum`. `cage` is the full name, such as `h1/a1/L007-3`.

A series that ends in `open_timestamp_seconds` exists only while its event is open. Its value is the time of the last
evaluation, so a rule can tell an event that has ended from a service that is restarting. A cough reaches its cage's
counter after 20 s, since it may prove to belong to another cage or array. If that shows later still, the counter does
not fall; it skips the cage's next cough.

| Metric | Labels | Meaning |
|---|---|---|
{farm}

## The console

The console gives these from its own folder, so that Grafana shows the same index and map as its pages.

| Metric | Labels | Meaning |
|---|---|---|
{console}

## Each process

| Metric | Labels | Meaning |
|---|---|---|
{process}

## Number of series

Each alerting replica exports two series for each cage. An array has about a dozen, and one
more for each behaviour that it has heard. An open spike or incident has about four, and a cage that a spike named in
the last 16 days has one. [Alerts](alerts.md#size) has the total for 33,000 cages. To halve it, drop
`flockear_cage_expected_coughs_per_hour`, which only the cage dashboard uses.
"""


def _row(name: str, labels: tuple[str, ...], meaning: str) -> str:
    return f"| `{name}` | {', '.join(labels)} | {meaning} |"


def metrics_page(notice: str) -> str:
    process = [
        _row(family.name + "_total" * (family.type == "counter"), metric._labelnames, family.documentation)
        for metric in (vars(metrics) | vars(intake)).values()
        if isinstance(metric, MetricWrapperBase)
        for family in metric.describe()
    ]
    farm = [_row(*family) for family in FAMILIES]
    console = [_row(*family) for family in CONSOLE_FAMILIES]
    return PAGE.format(notice=notice, farm="\n".join(farm), console="\n".join(console), process="\n".join(process))
