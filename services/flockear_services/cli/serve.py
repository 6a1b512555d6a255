"""`flockear serve NAME`. Each service's own flags stand in its service.py."""

import click

from flockear_services.cli.main import LazyGroup

SERVICES = {
    "ingest": "Send an array's audio to Kafka in chunks.",
    "classifier": "Tag each sound as cough, normal or noise.",
    "localizer": "Find each cough's cage.",
    "alerting": "Count coughs in Redis and export spikes to Prometheus.",
    "console": "Serve the pages for listening and correcting.",
}


@click.group(cls=LazyGroup, summaries=SERVICES, module="flockear_services.{}.service")
def command() -> None:
    """Run one service until SIGTERM. Every flag can also be set as a FLOCKEAR_* variable."""
