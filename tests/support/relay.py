"""A service for testing the worker: it copies `sounds` to `located`, or fails as a message's model says."""

import asyncio
from pathlib import Path

import click

from flockear.errors import DeploymentError, OutageError
from flockear.messages import Sounds
from flockear_services.runtime import service as shell
from flockear_services.runtime.service import service_options
from flockear_services.streaming.delivery import Route
from flockear_services.streaming.kafka_settings import kafka_options
from flockear_services.streaming.topics import LOCATED, SOUNDS
from flockear_services.streaming.worker import consume


@click.command()
@click.option("--mended", type=Path, help="Nothing fails once this file exists.")
@click.option("--stuck-s", default=shell.STUCK_S)
@kafka_options
@service_options("localizer", port=0)
def main(mended, stuck_s, kafka, service):
    shell.STUCK_S = stuck_s

    async def handle(sounds):
        failures = {"outage": OutageError, "unknown": DeploymentError, "bug": ZeroDivisionError}
        if sounds.model in failures and not mended.exists():
            raise failures[sounds.model](sounds.model)
        if sounds.model == "hang":
            await asyncio.Future()
        await asyncio.sleep(0.02 * (sounds.model == "slow"))
        return [(LOCATED, sounds)]

    service.run(consume(service, kafka, [Route(SOUNDS, Sounds, handle)]))


if __name__ == "__main__":
    main()
