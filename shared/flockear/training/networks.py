"""The two BiLSTM-attention networks, and their export. Each gives an embedding; its `head` turns that into logits."""

import math

import torch
from torch import Tensor, nn

from flockear.recognition import paper_features
from flockear.recognition import spectrogram_features as features
from flockear.recognition.bundle import CLASSES, Bundle, Head
from flockear.recognition.model import FRONT_ENDS, Model
from flockear.training.export import to_onnx

OPSET = 17
PULSE_FRAMES = 13  # 32 ms; what changes more slowly than this is the sound's swell, not its rattle


class Attention(nn.Module):
    """The paper's equations 8 and 9, as it built them: two linear layers around a tanh score each step."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.score = nn.Sequential(nn.Linear(size, size // 2), nn.Tanh(), nn.Linear(size // 2, 1))

    def forward(self, steps: Tensor) -> Tensor:
        return (torch.softmax(self.score(steps), dim=1) * steps).sum(dim=1)


class Compact(nn.Module):
    """Two small stacks of convolutions, one for harmonics and one for rattle, feed 14 steps to a one-layer BiLSTM."""

    def __init__(self, hidden: int = 48) -> None:
        super().__init__()
        self.harmonics = _convolutions(3, (16, (3, 5), (2, 2)), (32, (3, 3), (2, 2)), (32, (3, 3), (1, 2)))
        self.rattle = _convolutions(1, (8, (7, 3), (1, 3)), (24, (7, 3), (2, 2)), (24, (7, 1), (2, 1)))
        self.rattle.append(nn.AvgPool2d((4, 1)))
        self.project = nn.Sequential(nn.Linear(32 * features.BANDS // 8 + 24 * features.FINE_BANDS // 6, 64), nn.ReLU())
        self.lstm = nn.LSTM(64, hidden, batch_first=True, bidirectional=True)
        self.attention = Attention(2 * hidden)
        self.head = nn.Sequential(nn.Dropout(0.2), nn.Linear(2 * hidden + features.BANDS, len(CLASSES)))

    def forward(self, planes: Tensor) -> Tensor:
        """The attention's context, then the sound's spectrum, which tells apart what the three classes do not."""
        coarse = torch.cat([planes[:, :2], _amplitude(planes[:, :1])], dim=1)
        fine = _amplitude(planes[:, 2].reshape(-1, 1, features.FINE_FRAMES, features.FINE_BANDS))
        pulses = fine - nn.functional.avg_pool2d(fine, (PULSE_FRAMES, 1), 1, (PULSE_FRAMES // 2, 0))
        steps = torch.cat([_steps(self.harmonics, coarse), _steps(self.rattle, pulses)], dim=2)
        context = self.attention(self.lstm(self.project(steps))[0])
        return torch.cat([context, planes[:, 0].amax(dim=1) / 2], dim=1)


def _convolutions(inputs: int, *layers: tuple[int, tuple[int, int], tuple[int, int]]) -> nn.Sequential:
    """Each layer is its outputs, kernel and stride, the last two as (time, frequency)."""
    stack = nn.Sequential()
    for outputs, kernel, stride in layers:
        convolution = nn.Conv2d(inputs, outputs, kernel, stride, (kernel[0] // 2, kernel[1] // 2), bias=False)
        stack.extend([convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)])
        inputs = outputs
    return stack


def _amplitude(plane: Tensor) -> Tensor:
    """Undoes the logarithm, which makes much of the faint background that a sound brings with it."""
    return 3 * torch.exp((plane - plane.amax(dim=(2, 3), keepdim=True)) * (features.SCALE_DB / 20 * math.log(10)))


def _steps(convolutions: nn.Sequential, planes: Tensor) -> Tensor:
    maps: Tensor = convolutions(planes.contiguous(memory_format=torch.channels_last))
    return maps.permute(0, 2, 3, 1).flatten(2)


class Paper(nn.Module):
    """Table 1 of the cough paper: 81 inputs, two layers of 512 units each way, dropout 0.5."""

    mean: Tensor
    spread: Tensor

    def __init__(self, mean: Tensor, spread: Tensor, hidden: int = 512) -> None:
        """Features are standardised by `mean` and `spread`; formants in hertz would otherwise drown the rest."""
        super().__init__()
        self.register_buffer("mean", mean)
        self.register_buffer("spread", spread)
        self.lstm = nn.LSTM(paper_features.COUNT, hidden, 2, batch_first=True, dropout=0.5, bidirectional=True)
        self.attention = Attention(2 * hidden)
        self.head = nn.Sequential(nn.Dropout(0.5), nn.Linear(2 * hidden, len(CLASSES)))

    def forward(self, frames: Tensor) -> Tensor:
        context: Tensor = self.attention(self.lstm((frames - self.mean) / self.spread)[0])
        return context


Network = Compact | Paper


def to_model(network: Network, example: Tensor, title: str) -> Model:
    """Exports the network for any batch size and, for the paper's, any number of frames. It is not yet calibrated."""
    front_end = "paper" if isinstance(network, Paper) else "spectrogram"
    axes = {0: "sounds"} if FRONT_ENDS[front_end].batched else {0: "sounds", 1: "frames"}
    onnx = to_onnx(network, example, free_axes={"features": axes, "embedding": {0: "sounds"}}, opset=OPSET)
    weights, bias = (parameter.tolist() for parameter in network.head.parameters())
    head, settings = Head(weights=weights, bias=bias), dict(FRONT_ENDS[front_end].settings)
    return Model(Bundle(title=title, front_end=front_end, settings=settings, network=onnx, head=head, first_head=head))
