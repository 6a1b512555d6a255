"""Templates. A page extends base.html, and fills its blocks `title` and `content`."""

from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from flockear.farm.cages import Cage
from flockear.report.words import counted as counted
from flockear.report.words import duration

SIDE_NAMES = {"L": "left", "R": "right"}


def directions(cage: Cage) -> str:
    return (
        f"House {cage.house}, aisle {cage.aisle}, {SIDE_NAMES[cage.side]} side, column {cage.column}, tier {cage.tier}"
    )


@cache
def environment(*packages: str) -> Environment:
    """Finds templates in each package's `templates` folder, then the shared ones. All values are escaped."""
    pages = Environment(
        loader=ChoiceLoader([PackageLoader(package) for package in (*packages, "flockear.report")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters.update(
        duration=duration, counted=counted, directions=directions, number="{:,.0f}".format, percent="{:.0%}".format
    )
    return pages


def write_page(path: Path, package: str, template: str, /, **values: Any) -> None:
    text = environment(package).get_template(template).render(values)
    path.write_text(text, "utf-8", "replace")  # a file's name need not be valid Unicode
