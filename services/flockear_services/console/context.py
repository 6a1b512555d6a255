"""What every page works with."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime

from flask import current_app

from flockear.farm import Farm
from flockear.messages.wiring import Wiring
from flockear.recognition.model import Model
from flockear_services.console.folder import Folder
from flockear_services.console.messages.destinations import Destination
from flockear_services.console.queue import Offers
from flockear_services.counts.store import Store

NUMBER = "int(max=9000000000000000000)"  # in a route: what SQLite can hold


@dataclass(frozen=True)
class Console:
    folder: Folder
    store: Store
    model: Model  # before adaptation; the same as the classifiers'
    destinations: list[Destination] = field(default_factory=list)
    notified_elsewhere: bool = False  # by Grafana or an Alertmanager
    wiring: Mapping[str, Wiring] = field(default_factory=dict)  # the self-check's latest verdict, by array
    offers: Offers = field(default_factory=Offers)

    @property
    def farm(self) -> Farm:
        return self.store.farm

    @property
    def today(self) -> date:
        return datetime.now(self.farm.timezone).date()


def current() -> Console:
    console: Console = current_app.extensions["flockear"]
    return console
