"""The cough paper's design as one would first write it, to be timed.

The paper has no detector, so this uses FlockEar's energy detector. Its network is untrained, which costs the same, so
it locates as many sounds as FlockEar does, with the grid search of `--method paper`. Its start-up is not counted.
"""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, cast

import librosa
import numpy as np
import torch
from numpy.typing import NDArray

from flockear.audio import RATE, Audio, Block
from flockear.audio.recordings import read_blocks
from flockear.chunking.chunks import cut_chunks
from flockear.chunking.excerpts import cut_sound
from flockear.farm import Site
from flockear.farm.cages import cage_centres_m, cage_size_m
from flockear.location.paper import PaperMethod
from flockear.ndarrays import Doubles
from flockear.recognition import paper_features as paper
from flockear.recognition.clip_detector import ClipDetector
from flockear.recognition.energy_detector import detect
from flockear.training.paper_network import Paper, to_model

BATCH = 16  # as in the paper's Table 1


def features(clip: Audio) -> NDArray[np.float32]:
    clip = librosa.effects.preemphasis(clip)
    framing: dict[str, Any] = {"n_fft": paper.WINDOW, "hop_length": paper.HOP, "window": "hamming", "center": False}
    mfcc = librosa.feature.mfcc(y=clip, sr=RATE, n_mfcc=paper.ORDER, n_mels=paper.MEL_BANDS, **framing).T
    lpcc, formants = [], []
    for frame in librosa.util.frame(clip, frame_length=paper.WINDOW, hop_length=paper.HOP, axis=0):
        predictor = -librosa.lpc(frame * np.hamming(paper.WINDOW), order=paper.ORDER)[None, 1:]
        lpcc.append(paper.lpcc(predictor))
        formants.append(paper.formants_hz(predictor))
    columns = [*paper.with_differences(mfcc), *paper.with_differences(np.vstack(lpcc)), np.vstack(formants)]
    return np.hstack(columns, dtype=np.float32)


class Baseline:
    def __init__(self) -> None:
        network = Paper(torch.zeros(paper.COUNT), torch.ones(paper.COUNT))
        self.detector = cast(ClipDetector, to_model(network, torch.zeros(1, 20, paper.COUNT), "untrained").detector)
        features(np.random.default_rng(0).normal(size=RATE).astype(np.float32))  # librosa compiles on first use

    def run(self, recording: Path, site: Site, coughs_s: Sequence[float]) -> tuple[float, int]:
        """Its CPU-seconds, and the sounds that it classified. A long array is taken as arrays of four microphones."""
        mics_m, wall_m = np.array(site.array.mics_m), cage_centres_m(site.aisle)
        fours = np.array_split(np.arange(len(mics_m)), max(len(mics_m) // 4, 1))
        cpu_s, sounds, half_m = 0.0, 0, cage_size_m(site.aisle) / 2
        for number, (mics, centres_m) in enumerate(zip(fours, _stretches(wall_m, len(fours)), strict=True)):
            box = np.stack([centres_m.min(axis=0) - half_m, centres_m.max(axis=0) + half_m], axis=1).ravel()
            method, began_s = PaperMethod(mics_m[mics], box, site.house.temperature_c), time.process_time()
            blocks = read_blocks(recording, mics.tolist())
            sounds += self._hear(blocks, method, list(coughs_s[number :: len(fours)]))
            cpu_s += time.process_time() - began_s
        return cpu_s, sounds

    def _hear(self, blocks: Iterator[Block], method: PaperMethod, coughs_s: list[float]) -> int:
        waiting = []
        for chunk in cut_chunks(blocks, array="baseline"):
            for start, end in detect(chunk):
                first, size = start - chunk.pcm_start_sample, max(end - start, paper.WINDOW)
                waiting.append(
                    features(librosa.util.fix_length(chunk.pcm.cut(first, first + size).audio()[:, 0], size=size))
                )
                if coughs_s and coughs_s[0] < end / RATE:
                    del coughs_s[0]
                    method.find(cut_sound(chunk, start, end))
        # Sounds of like length go together, so that little padding is paid for.
        waiting.sort(key=len)
        for first in range(0, len(waiting), BATCH):
            batch = waiting[first : first + BATCH]
            self.detector.run(np.stack([librosa.util.fix_length(one, size=len(batch[-1]), axis=0) for one in batch]))
        return len(waiting)


def _stretches(centres_m: Doubles, count: int) -> list[Doubles]:
    return np.array_split(centres_m[centres_m[:, 0].argsort()], count)
