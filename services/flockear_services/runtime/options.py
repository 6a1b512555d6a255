"""Flags that mean the same in every command. A `setting` can also be given as a FLOCKEAR_* variable."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])

# Existence is left to the readers, whose errors are one line.
PATH = click.Path(path_type=Path)


def setting(flag: str, *names: str, **attributes: Any) -> Callable[[F], F]:
    """An option that falls back on a variable: --redis-url on FLOCKEAR_REDIS_URL."""
    variable = "FLOCKEAR_" + flag.removeprefix("--").replace("-", "_").upper()
    return click.option(flag, *names, envvar=variable, show_envvar=True, **attributes)


def farm_option(*, required: bool = True) -> Callable[[F], F]:
    return setting("--farm", "farm_path", type=PATH, required=required, help="The farm file.")


array_option = setting("--array", "array_id", help="The array's id, where the farm has several.")
arrays_option = setting("--array", "array_ids", multiple=True, show_default="all", help="An array's id; repeatable.")
source_option = setting("--source", help="A file, folder, device, URL or - in place of the one array's own source.")
model_option = setting("--model", "model_path", type=PATH, help="A model bundle, in place of the shipped one.")
behavior_model_option = setting(
    "--behavior-model", "behavior_path", type=PATH, help="A behaviour bundle, in place of the shipped one."
)
redis_option = setting(
    "--redis-url", default="redis://127.0.0.1:6379/0", help="Redis; rediss:// for TLS. It may hold a password."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Write one JSON object a line to standard output.")
report_option = click.option(
    "--report", "report_path", type=PATH, help="Write a self-contained HTML page to this file."
)
plot_option = click.option(
    "--plot", type=PATH, default="precision-recall.png", help="Write the precision-recall plot to this PNG file."
)
seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="The same seed and input give the same result."
)
