"""The processing services, started together, and their metrics."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from deploy.local.processes import FlockEarService, Process, http_get

PROCESSING = ("classifier", "localizer", "alerting")


@contextmanager
def services(
    folder: Path, env: Mapping[str, str], names: Sequence[str] = PROCESSING
) -> Iterator[list[FlockEarService]]:
    """Yield once all are ready. A name that is given twice starts two replicas."""
    with ExitStack() as stack:
        started = [stack.enter_context(FlockEarService(name, folder, env)) for name in names]
        yield [service.wait() for service in started]


def scrape(replicas: Sequence[Process], name: str, by: str = "", **labels: str) -> dict[str, float]:
    """One metric, summed over the replicas and all labels but `by`."""
    totals: dict[str, float] = defaultdict(float)
    for replica in replicas:
        lines = [line for line in http_get(f"{replica.url}/metrics").splitlines() if line.startswith(name)]
        for family in text_string_to_metric_families("\n".join(lines)):
            for sample in family.samples:
                if labels.items() <= sample.labels.items():
                    totals[sample.labels.get(by, "")] += sample.value
    return totals


def total(replicas: Sequence[Process], name: str) -> float:
    return sum(scrape(replicas, name).values())
