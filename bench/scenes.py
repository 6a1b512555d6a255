"""Simulated full houses for the speed benchmarks. They are kept under out/bench, since they take a while to make."""

import os
import subprocess
from pathlib import Path

import soundfile

from deploy.local.install import ROOT
from deploy.local.processes import FLOCKEAR
from flockear.audio import RATE

LOOP_MINUTES = 5  # longer recordings repeat this much, which costs every stage the same
USUAL = "day"  # the hour that sizes a farm's hardware


def simulated(layout: str, hour: str, minutes: float) -> Path:
    """A folder with farm.yaml and h1-a1.wav, of a healthy flock. Its sounds are real where FLOCKEAR_DATA is set."""
    folder = ROOT / f"out/bench/{layout}-{hour}-{minutes:g}"
    if (folder / "farm.yaml").exists():
        return folder
    if minutes <= LOOP_MINUTES:
        flags = [f"--layout={layout}", f"--hour={hour}", f"--minutes={minutes}", "--healthy", "--seed=9"]
        flags += [f"--sounds={data}", "--split=val"] if (data := os.environ.get("FLOCKEAR_DATA")) else []
        subprocess.run([FLOCKEAR, "simulate", str(folder), *flags], check=True, stdout=subprocess.DEVNULL)
        return folder
    loop = simulated(layout, hour, LOOP_MINUTES)
    audio, frames = soundfile.read(loop / "h1-a1.wav", dtype="int16")[0], round(minutes * 60 * RATE)
    folder.mkdir(parents=True, exist_ok=True)
    with soundfile.SoundFile(folder / "h1-a1.wav", "w", RATE, audio.shape[1], "PCM_16", format="RF64") as file:
        for start in range(0, frames, len(audio)):
            file.write(audio[: frames - start])
    (folder / "farm.yaml").write_bytes((loop / "farm.yaml").read_bytes())
    return folder
