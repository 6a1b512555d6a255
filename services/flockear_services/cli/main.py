"""Finds the subcommand, and turns an expected failure into one line."""

import gc
import os
from importlib import import_module
from typing import Any

import click

from flockear.errors import InputError, OutageError

# The matrices are small, so BLAS threads only spin. More cores are used through processes and replicas.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Once glibc has freed so large a block, it keeps each chunk's memory for the next and does not ask the kernel again.
# This saves about a tenth of the CPU on a long recording (bench.shortcuts).
WARM_HEAP_BYTES = 8_000_000

# Summaries stand here so that --help need not import numpy, faust or a model.
COMMANDS = {
    "analyze": "Find the coughs in recordings, and their cages.",
    "locate": "Find where each sound in a recording came from.",
    "backtest": "Replay past coughs through spike detection.",
    "simulate": "Make a virtual house's audio, to a file or live.",
    "plan": "Predict which cages the microphones can name.",
    "calibrate": "Check an installed array from claps at known cages.",
    "devices": "List this machine's sound cards.",
    "check": "Test the farm file, arrays, model and servers.",
    "serve": "Run one service.",
    "dead-letters": "List or replay messages that were set aside.",
    "train": "Train a cough model on labelled audio.",
    "evaluate": "Score a cough model on labelled audio.",
    "behavior": "Cluster normal calls into behaviours.",
    "adapt": "Refit the model from the console's reviews.",
}


class LazyGroup(click.Group):
    """Imports `command` from the module that is named for the subcommand, once it is chosen."""

    def __init__(self, *args: Any, summaries: dict[str, str], module: str, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.summaries, self.module = summaries, module

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.summaries)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.summaries:
            return None
        command: click.Command = import_module(self.module.format(cmd_name.replace("-", "_"))).command
        if not gc.isenabled():
            gc.freeze()
            gc.enable()
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(self.summaries.items()))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (InputError, OutageError) as error:
            raise click.ClickException(" ".join(str(error).split())) from error
        except OSError as error:
            if error.filename is None:
                raise
            raise click.ClickException(f"{error.filename}: {error.strerror}") from error


@click.group(
    cls=LazyGroup,
    summaries=COMMANDS,
    module="flockear_services.cli.{}",
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True, "max_content_width": 110},
)
@click.version_option(package_name="flockear")
def main() -> None:
    """FlockEar hears laying hens cough and names the cage."""


def run() -> None:
    """The program. What its command imports lives to the end, so no garbage is sought until that is done.

    That saves about a fifth of the CPU on a short recording (bench.shortcuts).
    """
    bytes(WARM_HEAP_BYTES)
    gc.disable()
    main()
