"""coughs -> located"""

from pathlib import Path

import click

from flockear.farm.file import load_farm
from flockear.location.locate import Locator
from flockear.messages import Cough
from flockear_services.runtime.options import farm_option
from flockear_services.runtime.service import Service, service_options
from flockear_services.streaming.delivery import Outputs, Route
from flockear_services.streaming.kafka_settings import KafkaSettings, kafka_options
from flockear_services.streaming.topics import COUGHS, LOCATED
from flockear_services.streaming.worker import consume


@click.command()
@farm_option()
@kafka_options
@service_options("localizer", port=9103)
def command(farm_path: Path, kafka: KafkaSettings, service: Service) -> None:
    """Find where each cough came from, and so its cage."""
    locator = Locator(load_farm(farm_path))

    async def handle(cough: Cough) -> Outputs:
        return [(LOCATED, locator.locate(cough))]

    service.run(consume(service, kafka, [Route(COUGHS, Cough, handle)]))
