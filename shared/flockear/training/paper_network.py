"""The cough paper's BiLSTM-attention network, and its export. It gives an embedding, which its `head` judges."""

import torch
from torch import Tensor, nn

from flockear.recognition import paper_features
from flockear.recognition.bundle import CLASSES, ClipBundle, Head
from flockear.recognition.model import Model
from flockear.training.export import to_onnx


class Attention(nn.Module):
    """The paper's equations 8 and 9, as it built them: two linear layers around a tanh score each step."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.score = nn.Sequential(nn.Linear(size, size // 2), nn.Tanh(), nn.Linear(size // 2, 1))

    def forward(self, steps: Tensor) -> Tensor:
        return (torch.softmax(self.score(steps), dim=1) * steps).sum(dim=1)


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


def to_model(network: Paper, example: Tensor, title: str) -> Model:
    """Exports the network for any batch size and any number of frames."""
    onnx = to_onnx(network, example, free_axes={"features": {0: "sounds", 1: "frames"}, "embedding": {0: "sounds"}})
    weights, bias = (parameter.tolist() for parameter in network.head.parameters())
    head, settings = Head(weights=weights, bias=bias), dict[str, float](paper_features.SETTINGS)
    return Model(
        ClipBundle(title=title, front_end="paper", settings=settings, network=onnx, head=head, first_head=head)
    )
