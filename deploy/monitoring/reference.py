"""docs/metrics.md, from the metrics themselves."""

from prometheus_client.metrics import MetricWrapperBase

from flockear_services.alerting.exporter import FAMILIES
from flockear_services.console import intake
from flockear_services.runtime import metrics

PAGE = """\
<!-- {notice} -->
# Metrics

Every service serves `/metrics` on its `--port`. Scrape at least every 30 s, and attach no target label named `house`,
`aisle`, `cage`, `array` or `topic`.

## The farm

The alerting service reads these from Redis at each scrape. Every replica gives the same figures, so combine them with
`max by (...)`, never `sum`. `cage` is the full name, such as `h1/a1/L007-3`.

| Metric | Labels | Meaning |
|---|---|---|
{farm}

## Each process

| Metric | Labels | Meaning |
|---|---|---|
{process}

## Number of series

Each alerting replica exports 2 series for a cage, 10 for an array and one more for each behaviour that the array has
heard, 4 for an open spike and one for each cage that a spike named in the last 16 days. [Alerts](alerts.md#size) has
the total for 33,000 cages. To halve it, drop `flockear_cage_expected_coughs_per_hour`: only the cage dashboard uses it.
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
    return PAGE.format(notice=notice, farm="\n".join(farm), process="\n".join(process))
