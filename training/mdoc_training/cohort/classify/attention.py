"""The ANN of Li et al., and their SANN, which puts one head of self-attention before it."""

from torch import Tensor, nn

from mdoc.stats.metrics import Bools, Floats
from mdoc_training.cohort.networks import Schedule, TorchNetwork, tensor, train


class SelfAttention(nn.Module):
    """Self-attention in which each feature is a token of width 1.

    The tokens do not say which feature they are, so the input is added to the output.
    """

    def __init__(self) -> None:
        super().__init__()
        self.project = nn.Linear(1, 3)

    def forward(self, features: Tensor) -> Tensor:
        query, key, value = self.project(features.unsqueeze(2)).split(1, dim=2)
        attended: Tensor = (query @ key.transpose(1, 2)).softmax(dim=2) @ value
        return features + attended.squeeze(2)


def fit_network(
    features: Floats,
    event: Bools,
    weights: Floats,
    seed: int,
    attention: bool,
    width: int = 10,
    rate: float = 0.01,
) -> TorchNetwork:
    """Return a network that gives the log-odds, trained on the squared error of the probability."""
    x, y, w = tensor(features), tensor(event), tensor(weights)

    def build() -> nn.Module:
        hidden = [part for size in (x.shape[1], width, width) for part in (nn.Linear(size, width), nn.ReLU())]
        first = [SelfAttention()] if attention else []
        return nn.Sequential(*first, *hidden, nn.Linear(width, 1))

    def loss(module: nn.Module, rows: Tensor) -> Tensor:
        error: Tensor = module(x[rows])[:, 0].sigmoid() - y[rows]
        return (w[rows] * error.square()).mean()

    schedule = Schedule(batch=40, epochs=200, rate=rate, weight_decay=1e-4)
    return TorchNetwork(train(build, loss, event, schedule, seed), x.shape[1])
