"""The cough paper's design as one would first write it, to be timed.

The paper has no detector, so this borrows FlockEar's. Its network is untrained, which costs the same, so it is told
which sounds are coughs. Its start-up is not counted.
"""

import time
from collections.abc import Collection
from pathlib import Path
from typing import Any

import librosa
import numpy as np
import torch
from numpy.typing import NDArray

from flockear.audio import RATE, Audio
from flockear.audio.recordings import read_blocks
from flockear.chunking.chunks import array_chunks
from flockear.farm import Site
from flockear.farm.cages import cage_centres_m, cage_size_m
from flockear.location.paper import PaperMethod, delay_samples
from flockear.recognition import paper_features as paper
from flockear.recognition.energy_detector import detect
from flockear.training.networks import Paper, to_model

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
        self.model = to_model(network, torch.zeros(1, 20, paper.COUNT), "untrained")
        features(np.random.default_rng(0).normal(size=RATE).astype(np.float32))  # librosa compiles on first use

    def cpu_s(self, recording: Path, site: Site, cough_starts_s: Collection[float]) -> float:
        centres_m, half_m = cage_centres_m(site.aisle), cage_size_m(site.aisle) / 2
        box = np.stack([centres_m.min(axis=0) - half_m, centres_m.max(axis=0) + half_m], axis=1).ravel()
        finder = PaperMethod(site.array.mics_m, box, site.house.temperature_c)
        grid_m = np.stack(np.meshgrid(*finder.axes_m), axis=-1).reshape(-1, 1, 3)
        ranges_m = np.linalg.norm(grid_m - site.array.mics_m, axis=2)
        differences_m = np.stack([ranges_m[:, i] - ranges_m[:, j] for i, j in finder.pairs], axis=1)
        began_s = time.process_time()
        waiting = []
        for chunk in array_chunks(read_blocks(recording), site.array, 0):
            for start, end in detect(chunk):
                first = start - chunk.pcm_start_sample
                clip = chunk.pcm.cut(first, first + max(end - start, paper.WINDOW)).audio().T
                waiting.append(features(librosa.util.fix_length(clip[0], size=max(end - start, paper.WINDOW))))
                if round(start / RATE, 3) in cough_starts_s:
                    delays = [
                        delay_samples(*clip[pair], reach=finder.reach, variant="refined") for pair in finder.pairs
                    ]
                    ((differences_m - np.array(delays) * finder.sample_m) ** 2).sum(axis=1).argmin()
        # Sounds of like length go together, so that little padding is paid for.
        waiting.sort(key=len)
        for first in range(0, len(waiting), BATCH):
            batch = waiting[first : first + BATCH]
            self.model.run(np.stack([librosa.util.fix_length(one, size=len(batch[-1]), axis=0) for one in batch]))
        return time.process_time() - began_s
