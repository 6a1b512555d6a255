"""The default network. It hears all microphones together, and says for each frame what is sounding.

Every channel passes through the same layers. The channels of a group are then pooled, so any number of microphones
works. It is all convolutions, which see 0.25 s each way: a chunk's margins hold all that its frames depend on.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from flockear.recognition.bundle import CLASSES
from flockear.recognition.frame_features import BANDS, FINE_BANDS

WIDTH = 96  # numbers that describe a frame
DILATIONS = (1, 2, 4)
STEP_BANDS = 4  # are taken as one step of frequency, since 8-bit convolutions are slow on few maps


class Answers(NamedTuple):
    """`recognition.frame_events.Frames`, as tensors."""

    activity: Tensor
    noise: Tensor
    embedding: Tensor
    mask: Tensor


def layer(
    inputs: int, outputs: int, kernel: tuple[int, int], stride: tuple[int, int] = (1, 1), dilation: int = 1
) -> nn.Sequential:
    """Sizes are (time, frequency). With a stride in time, each output is centred on the steps that it replaces."""
    padding = ((kernel[0] - stride[0]) // 2 * dilation, kernel[1] // 2)
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding, (dilation, 1), bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class FrameNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.harmonics = nn.Sequential(
            layer(2 * STEP_BANDS, 32, (3, 3)), layer(32, 32, (3, 3), (1, 2)), layer(32, 32, (3, 3))
        )
        self.rattle = nn.Sequential(
            layer(FINE_BANDS, 32, (8, 1), (2, 1)), layer(32, 48, (6, 1), (2, 1)), layer(48, 48, (4, 1), (2, 1))
        )
        self.merge = layer(32 * BANDS // 8 + 48, WIDTH, (1, 1))
        self.channel = layer(WIDTH, WIDTH, (3, 1))
        self.attention = nn.Linear(WIDTH, 1)
        self.fuse = layer(2 * WIDTH, WIDTH, (1, 1))
        self.context = nn.ModuleList(layer(WIDTH, WIDTH, (3, 1), dilation=step) for step in DILATIONS)
        self.outputs = nn.Linear(WIDTH, len(CLASSES) + 1)
        self.mask_own, self.mask_shared = nn.Conv2d(WIDTH, 64, 1), nn.Conv2d(WIDTH, 64, 1)
        self.mask_bands = nn.Conv2d(64, BANDS, 1)
        self.mask_heights = nn.Parameter(torch.ones(BANDS))

    def forward(self, features: Tensor, groups: Tensor, homes: Tensor) -> Answers:
        """`features` is (channels, frames, SIZE), and `groups` (groups, members) lists the channels heard together.

        `homes` gives each channel the group whose coughs its mask is of.
        """
        count = features.shape[0]
        height, shape, fine = torch.split(features, [BANDS, BANDS, features.shape[2] - 2 * BANDS], dim=2)
        planes = torch.stack([2 * height - 1, shape - 3], dim=3)
        harmonics = self.harmonics(_as_maps(planes.reshape(count, -1, BANDS // STEP_BANDS, 2 * STEP_BANDS)))
        rattle = self.rattle(_as_maps((2 * fine - 1).reshape(count, -1, 1, FINE_BANDS)))
        each = self.merge(_as_maps(torch.cat([_as_rows(harmonics), _as_rows(rattle)], dim=2)[:, :, None]))
        each = each + self.channel(each)

        rows = _as_rows(each)
        members, weights = rows[groups.T], self.attention(rows)[groups.T].softmax(dim=0)
        pooled = torch.cat([members.amax(dim=0), (weights * members).sum(dim=0)], dim=2)
        together = self.fuse(_as_maps(pooled[:, :, None]))
        for block in self.context:
            together = together + block(together)

        embedding = _as_rows(together)
        outputs = self.outputs(embedding)
        hidden = _as_rows(self.mask_own(each)) + _as_rows(self.mask_shared(together))[homes]
        mask = _as_rows(self.mask_bands(_as_maps(hidden.relu()[:, :, None]))) + self.mask_heights * height
        return Answers(outputs[..., :-1], outputs[..., -1], embedding, mask)


def _as_maps(rows: Tensor) -> Tensor:
    """From (batch, time, frequency, maps). It stays in that order in memory, where convolutions are quickest."""
    return rows.permute(0, 3, 1, 2)


def _as_rows(maps: Tensor) -> Tensor:
    return maps.permute(0, 2, 3, 1).flatten(2)
