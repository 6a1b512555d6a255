"""What each hand-written routine and start-up trick saves over the plain way: python -m bench.shortcuts"""

import resource
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path

import click
import librosa
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from deploy.local.processes import FLOCKEAR
from flockear.audio import RATE
from flockear.audio.spectra import band_power, frame, hann, mel_filters, probe_power, probes, spectra_of
from flockear.location.direct import _mean
from flockear.recognition import spectrogram_features as features

MAIN = "import flockear_services.cli.main as cli"
EARLY = f"{MAIN}, gc; gc.disable()"
# Each is `flockear analyze` without one trick.
PROGRAMS = {
    "as shipped": f"{MAIN}; cli.run()",
    "collecting garbage during imports": f"{MAIN}; cli.main()",
    "no large block freed first": f"{MAIN}; cli.WARM_HEAP_BYTES = 0; cli.run()",
    "chunks one at a time": f"{EARLY}; import flockear.pipeline.stages as s; s.GROUP_BYTES = 0; cli.run()",
    "importing librosa's filters": f"{EARLY}; import librosa.filters; cli.run()",
}


def routines() -> None:
    audio = np.random.default_rng(0).normal(size=RATE // 2).astype(np.float32)
    size, hop, fine = features.WINDOW, features.HOP, features.FINE_WINDOW
    frames, window, filters = frame(audio, size, hop), hann(size), mel_filters(size, 40, 0, RATE / 2)
    short = frame(audio, fine, features.FINE_HOP).copy()
    fine_filters = mel_filters(fine, features.FINE_BANDS, features.FINE_LOW_HZ, features.HIGH_HZ)
    used = fine_filters.any(axis=1)
    fine_probes, pooling = (
        probes(hann(fine), np.fft.rfftfreq(fine, 1 / RATE)[used]),
        np.tile(fine_filters[used], (2, 1)),
    )
    pairs: dict[str, tuple[Callable[[], object], Callable[[], object]]] = {
        "frame, sliding_window_view": (
            lambda: frame(audio, size, hop),
            lambda: sliding_window_view(audio, size)[::hop],
        ),
        "spectra_of, unscaled rfft": (lambda: spectra_of(frames, window), lambda: np.fft.rfft(frames * window)),
        "band_power, librosa.stft": (
            lambda: band_power(frames, window, filters),
            lambda: np.abs(librosa.stft(audio, n_fft=size, hop_length=hop, center=False).T) ** 2 @ filters,
        ),
        "probe_power, band_power": (
            lambda: probe_power(short, fine_probes, pooling),
            lambda: band_power(short, hann(fine), fine_filters),
        ),
        "location's _mean, np.mean": (lambda: _mean(short[:20]), lambda: short[:20].mean(axis=0)),
    }
    for name, pair in pairs.items():
        ours_us, plain_us = (min(timeit.repeat(call, number=20, repeat=10)) / 20 * 1e6 for call in pair)
        click.echo(f"{name:<36}{ours_us:8.1f}{plain_us:8.1f} microseconds")


def cpu_s(*command: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


@click.command()
@click.option("--minutes", default=10.0, help="Of simulated audio.")
@click.option("--repeats", default=5, help="The least of this many runs counts.")
def main(minutes: float, repeats: int) -> None:
    routines()
    with tempfile.TemporaryDirectory() as scratch:
        cpu_s(str(FLOCKEAR), "simulate", scratch, f"--minutes={minutes}")
        flags = ["analyze", str(Path(scratch, "h1-a1.wav")), "--farm", str(Path(scratch, "farm.yaml"))]
        rounds = [[cpu_s(sys.executable, "-c", code, *flags) for code in PROGRAMS.values()] for _ in range(repeats)]
    for name, seconds in zip(PROGRAMS, np.min(rounds, axis=0), strict=True):
        click.echo(f"{name:<36}{seconds:8.2f} s of CPU")


if __name__ == "__main__":
    main()
