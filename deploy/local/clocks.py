"""Runs `flockear` with a system clock that is wrong by the seconds in a file: python clocks.py FILE ARGUMENTS..."""

import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from deploy.local.processes import Process

P = TypeVar("P", bound="Process")


def set_clock(process: P, wrong_s: float) -> P:
    """The first call must come before the process starts. Later ones step its clock while it runs."""
    file = process.log.with_suffix(".clock")
    if __file__ not in process.command:
        process.command = [sys.executable, "-P", __file__, file, *process.command[1:]]
    file.with_suffix(".next").write_text(str(wrong_s))
    file.with_suffix(".next").replace(file)
    return process


if __name__ == "__main__":
    from flockear_services.cli.main import run

    offset_file, true_time = Path(sys.argv.pop(1)), time.time
    time.time = lambda: true_time() + float(offset_file.read_text())
    run()
