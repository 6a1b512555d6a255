"""coughs -> located, and arrivals -> wiring"""

from pathlib import Path
from typing import Any

import click

from flockear.farm.file import load_farm
from flockear.location.locate import Locator
from flockear.location.wiring.corrected import locate_corrected
from flockear.messages import Cough
from flockear.messages.wiring import Arrivals
from flockear_services.localizer.self_check import SelfCheck
from flockear_services.runtime.options import farm_option
from flockear_services.runtime.service import Service, service_options
from flockear_services.streaming.delivery import Outputs, Route
from flockear_services.streaming.kafka_settings import KafkaSettings, kafka_options
from flockear_services.streaming.topics import ARRIVALS, COUGHS, LOCATED
from flockear_services.streaming.worker import consume


@click.command()
@farm_option()
@kafka_options
@service_options("localizer", port=9103)
def command(farm_path: Path, kafka: KafkaSettings, service: Service) -> None:
    """Find where each cough came from, and so its cage, and check each array's wiring."""
    farm = load_farm(farm_path)
    locator, check = Locator(farm), SelfCheck(farm)

    async def handle(cough: Cough) -> Outputs:
        return [(LOCATED, locate_corrected(locator, cough, await check.correction(cough)))]

    routes: list[Route[Any]] = [Route(COUGHS, Cough, handle), Route(ARRIVALS, Arrivals, check.judge)]
    service.run(consume(service, kafka, routes, check.verdicts.watch(service, kafka)))
