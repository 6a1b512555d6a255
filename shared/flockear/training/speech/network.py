"""The speech network and its training, which needs the train extra."""

import numpy as np
import torch
from torch import Tensor, nn

from flockear.audio import RATE
from flockear.progress import progress_bar
from flockear.recognition.speech_features import BANDS, speech_features
from flockear.training.export import to_onnx
from flockear.training.speech.examples import Clips

OPSET = 20  # the oldest onnxruntime that FlockEar takes runs this
WIDTH, DILATIONS = 64, (1, 2, 4)  # together they see 0.15 s each way, which is a syllable
STEPS, BATCH = 3200, 48
FRESH = 16  # new clips at each step; making one costs more than learning from it, so the rest are recent ones
CLIP_S = (0.4, 0.55, 0.8, 1.3)
REMEMBERED = 2000  # clips of each length
LEARNING_RATE, WEIGHT_DECAY = 4e-3, 0.05


class Network(nn.Module):
    """The logit that a clip holds speech anywhere."""

    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Sequential(
            nn.Conv1d(2 * BANDS, 2 * WIDTH, 1), nn.BatchNorm1d(2 * WIDTH), nn.ReLU(), nn.Conv1d(2 * WIDTH, WIDTH, 1)
        )
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.Conv1d(WIDTH, WIDTH, 3, 1, step, step), nn.BatchNorm1d(WIDTH), nn.ReLU())
            for step in DILATIONS
        )
        self.last = nn.Conv1d(WIDTH, 1, 1)

    def forward(self, features: Tensor) -> Tensor:
        hidden = self.first(features)
        for block in self.blocks:
            hidden = hidden + block(hidden)
        logits: Tensor = self.last(hidden)
        return (logits * logits.softmax(dim=2)).sum(dim=2)


def train_network(clips: Clips, steps: int = STEPS) -> bytes:
    """As ONNX."""
    rng = clips.rng
    torch.manual_seed(int(rng.integers(2**31)))
    network = Network()
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, total_steps=steps, pct_start=0.1)
    recent: dict[float, list[tuple[Tensor, Tensor]]] = {seconds: [] for seconds in CLIP_S}
    with progress_bar("Training", steps) as progress:
        for step in range(steps):
            seconds = CLIP_S[step % len(CLIP_S)]
            kept = recent[seconds]
            for with_speech in (True, False) * (FRESH // 2):
                heard = speech_features(clips.draw(int(seconds * RATE), with_speech=with_speech))
                kept.append((torch.from_numpy(heard), torch.tensor([float(with_speech)])))
            del kept[:-REMEMBERED]
            chosen = np.r_[-FRESH:0, rng.integers(len(kept), size=BATCH - FRESH)]
            features, wanted = (torch.stack(part) for part in zip(*(kept[index] for index in chosen), strict=True))
            optimiser.zero_grad()
            nn.functional.binary_cross_entropy_with_logits(network(features), wanted).backward()  # type: ignore[no-untyped-call]
            optimiser.step()
            schedule.step()
            progress.update()
    return to_onnx(network, features, free_axes={"features": {2: "frames"}}, opset=OPSET)
