"""What a `flockear` command costs as a user runs it, start-up included, and what running services have cost."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import psutil

from deploy.local.processes import FLOCKEAR, Process

# A child's peak memory starts from its parent's, so a small process stands between.
_MEASURE = (
    "import resource, subprocess, sys; status = subprocess.call(sys.argv[2:]); "
    "used = resource.getrusage(resource.RUSAGE_CHILDREN); "
    "open(sys.argv[1], 'w').write(f'{used.ru_utime + used.ru_stime} {used.ru_maxrss}'); sys.exit(status)"
)


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    megabytes: float  # the peak of its largest process
    output: bytes


def timed(*arguments: str | Path) -> Cost:
    with tempfile.NamedTemporaryFile() as usage:
        began_s = time.perf_counter()
        done = subprocess.run(
            [sys.executable, "-S", "-c", _MEASURE, usage.name, FLOCKEAR, *arguments], capture_output=True
        )
        wall_s = time.perf_counter() - began_s
        if done.returncode:
            raise RuntimeError(done.stderr.decode())
        cpu_s, kibibytes = map(float, usage.read().split())
    return Cost(wall_s, cpu_s, kibibytes * 1024 / 1e6, done.stdout)


def usage(processes: Sequence[Process]) -> tuple[float, float, float]:
    """CPU-seconds of them all, and the largest's megabytes: resident, and without the files that it maps."""
    running = [psutil.Process(process.child.pid) for process in processes if process.child]
    memory = max((each.memory_info() for each in running), key=lambda memory: memory.rss)
    return sum(sum(each.cpu_times()[:2]) for each in running), memory.rss / 1e6, (memory.rss - memory.shared) / 1e6
