"""False coughs on the public recordings in FLOCKEAR_DATA that have none, as they are and altered."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import click
import numpy as np

from flockear.audio import RATE, Audio
from flockear.audio.recordings import read_audio
from flockear.chunking.chunks import cut_chunks
from flockear.recognition.classify import classify
from flockear.recognition.model import Model, load_model
from flockear.training.corpus import SPLITS, Recording, read_corpus
from flockear_services.runtime.options import PATH, model_option, setting

LINE_BINS, LINE_DB = 41, 6  # a steady tone stands this far above the median of the 40 Hz around it


def steady_lines(audio: Audio) -> Audio:
    """One second of a recording's hum and tones, which loops: the narrow peaks of its median spectrum."""
    seconds = audio[: len(audio) // RATE * RATE].reshape(-1, RATE)
    spectrum = np.median(np.abs(np.fft.rfft(seconds)), axis=0)
    around = np.lib.stride_tricks.sliding_window_view(np.pad(spectrum, LINE_BINS // 2, "edge"), LINE_BINS)
    lines = spectrum * (spectrum > np.median(around, axis=1) * 10 ** (LINE_DB / 20))
    return np.fft.irfft(lines * np.exp(2j * np.pi * np.random.default_rng(0).random(len(lines)))).astype(np.float32)


def false_coughs(recordings: list[Recording], model: Model) -> None:
    sick = [read_audio(one.path)[:, 0] for one in recordings if one.label == "cough"]
    hums = [steady_lines(audio) for audio in sick if len(audio) >= 5 * RATE]
    others = [read_audio(one.path)[:, 0] for one in recordings if one.label != "cough"]

    def gained(gain: float) -> Iterator[Audio]:
        return (np.rint(np.clip(audio * gain, -1, 1) * 2**15) / 2**15 for audio in others)

    versions: dict[str, Iterable[Audio]] = {
        "As recorded": others,
        "With the sick recordings' hum and tones": (
            audio + np.resize(hums[index % len(hums)], len(audio)) for index, audio in enumerate(others)
        ),
        "20 dB quieter, in 16 bits": gained(0.1),
        "20 dB louder, clipped at full scale": gained(10),
    }
    hours = sum(map(len, others)) / RATE / 3600
    print(f"\nUncut recordings without coughs, {hours * 60:.1f} minutes\n")
    print("| Audio | Sounds | Called coughs | False coughs an hour |\n|---|---|---|---|")
    for name, version in versions.items():
        chunks = (chunk for audio in version for chunk in cut_chunks([audio[:, None]], array="bench"))
        labels = [sound.label for chunk in chunks for sound in classify(chunk, model)[0].sounds]
        false = labels.count("cough")
        print(f"| {name} | {len(labels)} | {false / len(labels):.1%} | {false / hours:.0f} |")


@click.command(help=__doc__)
@setting("--data", type=PATH, required=True, help="The folder of the public recordings.")
@model_option
@click.option("--split", type=click.Choice(SPLITS), default="test")
def main(data: Path, model_path: Path | None, split: str) -> None:
    false_coughs([one for one in read_corpus([data]) if one.split == split], load_model(model_path))


if __name__ == "__main__":
    main()
