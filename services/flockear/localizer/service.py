"""coughs -> located"""

from pathlib import Path

import click

from flockear.delivery import Outputs, Route
from flockear.farm_file import load_farm
from flockear.kafka_settings import KafkaSettings, kafka_options
from flockear.localizer.locate import Locator
from flockear.messages import Cough
from flockear.options import farm_option
from flockear.service import Service, service_options
from flockear.topics import COUGHS, LOCATED
from flockear.worker import consume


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
