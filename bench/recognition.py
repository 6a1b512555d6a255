"""How well coughs are recognised, on the public recordings in FLOCKEAR_DATA.

    python -m bench.recognition [--paper paper.model] [--split val]

Prints the model card's tables. paper.model comes from `flockear train --preset paper`.
"""

import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import click
import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from flockear.audio import RATE, Audio
from flockear.audio.recordings import read_audio
from flockear.chunking.chunks import cut_chunks
from flockear.messages import Label
from flockear.ndarrays import Floats
from flockear.recognition.classify import classify
from flockear.recognition.energy_detector import Detection, find_sounds, healthy_channels
from flockear.recognition.model import Model, load_model
from flockear.recognition.paper_features import ORDER, paper_features
from flockear.simulation.examples import example_farm
from flockear.simulation.scenes import Scene
from flockear.simulation.settings import Settings
from flockear.training.corpus import SPLITS, Recording, read_corpus
from flockear.training.events import SLACK_S, Event
from flockear.training.recorded_sounds import RecordedSounds
from flockear.training.scores import Scores
from flockear.training.segments import Segment, clearest, read_segments
from flockear_services.runtime.options import PATH, model_option, setting

SEEDS, SECONDS = (1, 2, 3), 280  # about 560 sounds in all
HOUSES = {"25 dB, RT60 0.5 s": (25, 0.5), "15 dB, RT60 0.8 s": (15, 0.8)}
SVM_CLIPS = 500  # of a class
CONTROL = RATE // 5  # samples of background that the control hears
LINE_BINS, LINE_DB = 41, 6  # a steady tone stands this far above the median of the 40 Hz around it

Judge = Callable[[Floats, Detection], Label]
Heard = list[tuple[Label, Event | None]]  # each true sound or stray detection, and what the detector made of it


def by_model(model: Model) -> Judge:
    return lambda channels, sound: model.head.labels(model.head.probabilities(model.embed(channels, [sound])))[0]


def by_svm(segments: list[Segment], pick: Callable[[Floats, Detection], Floats]) -> Judge:
    """An SVM on the mean and spread of the MFCCs of what `pick` cuts out, trained on the recordings as they are."""

    def statistics(audio: Floats, sound: Detection) -> Floats:
        mfcc = paper_features(pick(audio, sound))[:, :ORDER]
        return np.append(mfcc.mean(axis=0), mfcc.std(axis=0))

    svm = make_pipeline(StandardScaler(), SVC(C=3))
    svm.fit([statistics(*segment.heard()) for segment in segments], [segment.label for segment in segments])
    return lambda channels, sound: svm.predict([statistics(channels[sound.channels[0]], sound)]).tolist()[0]


def the_sound(audio: Floats, sound: Detection) -> Floats:
    return audio[sound.start : sound.end]


def its_background(audio: Floats, sound: Detection) -> Floats:
    return audio[max(sound.quiet[0] - CONTROL // 2, 0) :][:CONTROL]


def in_house(draw: RecordedSounds, snr_db: float, rt60_s: float) -> Heard:
    """A second detection of one sound, or a detection of none, counts as a noise: to call it a cough is an error."""
    heard: Heard = []
    for seed in SEEDS:
        settings = Settings(seed=seed, cough_share=0.5, spaced=True, snr_db=snr_db, rt60_s=rt60_s)
        scene = Scene(example_farm(), settings, draw)
        waiting = {(e.start_s, e.start_s + len(scene.sound(e)) / RATE): e.label for e in scene.events(SECONDS)}
        for chunk in cut_chunks(scene.blocks(seconds=SECONDS), array="bench"):
            channels = healthy_channels(chunk)
            for sound in find_sounds(channels, chunk.span):
                start_s, end_s = ((chunk.pcm_start_sample + sample) / RATE for sample in (sound.start, sound.end))
                span = next((span for span in waiting if start_s < span[1] + SLACK_S and end_s > span[0]), None)
                label = waiting.pop(span) if span else "noise"
                heard.append((label, Event(label, channels, sound)))
        heard += [(label, None) for label in waiting.values()]
    return heard


def compare(heard: Heard, judges: dict[str, Judge]) -> None:
    print("| Model | Cough precision | Cough recall | Cough F1 | Normal F1 | Noise F1 | Macro F1 | ms a sound |")
    print("|---" * 8 + "|")
    for name, judge in judges.items():
        began_s = time.process_time()
        answers = [judge(event.channels, event.sound) if event else None for _, event in heard]
        cost_ms = 1000 * (time.process_time() - began_s) / len(heard)
        summary = Scores([label for label, _ in heard], answers).summary()
        cough = summary["classes"]["cough"]
        figures = [cough["precision"], cough["recall"], *(one["f1"] for one in summary["classes"].values())]
        cells = [f"{figure or 0:.3f}" for figure in (*figures, summary["macro_f1"])]
        print(f"| {name} | {' | '.join(cells)} | {cost_ms:.2f} |")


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


@click.command()
@setting("--data", type=PATH, required=True, help="The folder of the public recordings.")
@model_option
@click.option("--paper", type=PATH, help="A bundle from `flockear train --preset paper`.")
@click.option("--split", type=click.Choice(SPLITS), default="test")
def main(data: Path, model_path: Path | None, paper: Path | None, split: str) -> None:
    model, recordings, rng = load_model(model_path), read_corpus([data]), np.random.default_rng(0)
    segments = clearest(read_segments([one for one in recordings if one.split == "train"], rng), rng, SVM_CLIPS)
    judges = {"Background-only control": by_svm(segments, its_background), "SVM": by_svm(segments, the_sound)}
    if paper:
        judges["The paper's model"] = by_model(load_model(paper))
    judges["Default model"] = by_model(model)
    draw = RecordedSounds(data, split)
    for name, house in HOUSES.items():
        heard = in_house(draw, *house)
        print(f"\n{model.name} in a simulated house at {name}, {len(heard)} sounds\n")
        compare(heard, judges)
    false_coughs([one for one in recordings if one.split == split], model)


if __name__ == "__main__":
    main()
