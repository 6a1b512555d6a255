"""How pages and messages write days, figures and places."""

from datetime import date

from flockear.farm import House
from flockear.outbreaks.spike import listed
from flockear.report.render import counted
from flockear_services.console.flock.incidents import Extent


def day(on: date, form: str = "%d %b") -> str:
    return on.strftime(form.replace("%d", str(on.day)))


def figure(value: float) -> str:
    """To two or three digits."""
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 1 else f"{value:.2g}"


def place(name: str) -> str:
    """From the name of a cage, an aisle or a house."""
    house, *rest = name.split("/")
    return name if len(rest) > 1 else f"aisle {house}/{rest[0]}" if rest else "the whole house"


def places(extent: Extent, house: House) -> str:
    """With its first cages by name."""
    return _with_aisles(listed(extent.cages), extent, house)


def size(extent: Extent, house: House) -> str:
    return _with_aisles(counted(len(extent.cages), house.aisles[0].cages.noun) if extent.cages else "", extent, house)


def _with_aisles(cages: str, extent: Extent, house: House) -> str:
    aisles = f"all of aisle{'s' * (len(extent.aisles) > 1)} {', '.join(extent.aisles)}" if extent.aisles else ""
    if len(extent.aisles) == len(house.aisles):
        aisles = "the whole house"
    return " and ".join(filter(None, [cages, aisles])) or "no one place"
