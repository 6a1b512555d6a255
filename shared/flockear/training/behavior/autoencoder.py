"""The behaviour paper's LSTM autoencoder. It needs the train extra."""

import torch
from torch import Tensor, nn

from flockear.ndarrays import Floats

# From the paper.
UNITS = (64, 128)
EPOCHS, BATCH, LEARNING_RATE = 100, 32, 0.001

# Left open by the paper, as is the loss, which is the mean squared error.
DROPOUT = 0.2


class Layer(nn.Module):
    """An LSTM, then batch normalisation and dropout."""

    def __init__(self, inputs: int, units: int, *, last_only: bool = False) -> None:
        super().__init__()
        self.lstm, self.last_only = nn.LSTM(inputs, units, batch_first=True), last_only
        self.after = nn.Sequential(nn.BatchNorm1d(units), nn.Dropout(DROPOUT))

    def forward(self, sequences: Tensor) -> Tensor:
        states = self.lstm(sequences)[0][:, -1 if self.last_only else 0 :]
        outputs: Tensor = self.after(states.flatten(0, 1)).view(states.shape)
        return outputs


class Autoencoder(nn.Module):
    def __init__(self, features: int) -> None:
        super().__init__()
        narrow, wide = UNITS
        self.encoder = nn.Sequential(Layer(features, narrow), Layer(narrow, wide, last_only=True))
        self.decoder = nn.Sequential(Layer(wide, wide), Layer(wide, narrow), nn.Linear(narrow, features))

    def forward(self, sequences: Tensor) -> Tensor:
        rebuilt: Tensor = self.decoder(self.encoder(sequences).expand(-1, sequences.shape[1], -1))
        return rebuilt

    def latents(self, sequences: Floats) -> Floats:
        """(calls, 128) from (calls, steps, features)."""
        with torch.no_grad():
            latents: Floats = self.encoder(torch.from_numpy(sequences))[:, 0].numpy()
        return latents


def train_autoencoder(sequences: Floats, seed: int, epochs: int = EPOCHS) -> Autoencoder:
    torch.manual_seed(seed)
    network, calls = Autoencoder(sequences.shape[2]), torch.from_numpy(sequences)
    optimiser = torch.optim.Adam(network.parameters(), LEARNING_RATE, fused=True)
    for _ in range(epochs):
        for batch in torch.split(calls[torch.randperm(len(calls))], BATCH):
            if len(batch) > 1:  # one call has no spread to normalise by
                optimiser.zero_grad()
                nn.functional.mse_loss(network(batch), batch).backward()  # type: ignore[no-untyped-call]
                optimiser.step()
    return network.eval()
