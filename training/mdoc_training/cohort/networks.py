"""The training loop of all the cohort's networks, and their export to ONNX. A saved model needs no torch."""

import io
import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from mdoc.stats.metrics import Bools, Floats

Loss = Callable[[nn.Module, Tensor], Tensor]  # a network's loss on the given rows, whose numbers are sorted
_VALIDATION_BATCH = 1024
_AVERAGED = 5  # epochs whose weights are averaged
_PATIENCE = 10  # epochs without a better validation loss, after which training stops


@dataclass(frozen=True)
class Schedule:
    """How to train: the batch size, the most epochs, and Adam's learning rate and weight decay."""

    batch: int
    epochs: int
    rate: float = 0.01
    weight_decay: float = 0.0


@dataclass(frozen=True)
class TorchNetwork:
    """A trained network that takes and returns numpy arrays, like the `OnnxNetwork` that it is saved as."""

    module: nn.Module
    inputs: int

    def __call__(self, features: Floats) -> Floats:
        with torch.inference_mode(), _one_thread():
            parts = [self.module(batch) for batch in tensor(features).split(2048)]
        return torch.cat(parts).double().numpy()

    @property
    def onnx(self) -> bytes:
        buffer = io.BytesIO()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # the newer exporter takes seconds
            torch.onnx.export(
                self.module,
                (torch.zeros(2, self.inputs),),
                buffer,  # type: ignore[arg-type]
                input_names=["features"],
                dynamic_axes={"features": {0: "patients"}},
                opset_version=17,
                dynamo=False,
            )
        return buffer.getvalue()


def tensor(array: Floats | Bools) -> Tensor:
    return torch.from_numpy(array.astype(np.float32, order="C"))


@contextmanager
def _one_thread() -> Iterator[None]:
    """Run torch on one thread. These networks are too small to gain from more."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def train(
    build: Callable[[], nn.Module], loss: Loss, event: Bools, schedule: Schedule, seed: int
) -> nn.Module:
    """Return a trained network.

    A fifth of the rows are kept for validation, and training stops when their loss has stopped falling. The
    weights of the epochs with the lowest validation loss are then averaged.
    """
    random = np.random.default_rng(seed)
    by_event = np.lexsort((random.random(len(event)), ~event))
    validation = np.sort(by_event[1::5])
    rows = np.setdiff1d(by_event, validation)
    parts = math.ceil(len(validation) / _VALIDATION_BATCH)
    validation_batches = [torch.tensor(validation[i::parts]) for i in range(parts)]
    with torch.random.fork_rng(devices=[]), _one_thread():
        torch.manual_seed(seed)
        module = build()
        optimiser = torch.optim.Adam(
            module.parameters(), schedule.rate, weight_decay=schedule.weight_decay, fused=True
        )
        state = module.state_dict()  # shares its memory with the module
        best: list[tuple[float, int, dict[str, Tensor]]] = []  # validation loss, epoch, weights
        for epoch in range(schedule.epochs):
            module.train()
            for batch in np.array_split(random.permutation(rows), math.ceil(len(rows) / schedule.batch)):
                optimiser.zero_grad()
                loss(module, torch.from_numpy(np.sort(batch))).backward()
                optimiser.step()
            module.eval()
            with torch.no_grad():
                error = sum(loss(module, part).item() for part in validation_batches)
            if len(best) < _AVERAGED or error < best[-1][0]:
                weights = {name: value.clone() for name, value in state.items()}
                best = sorted([*best, (error, epoch, weights)])[:_AVERAGED]
            if epoch - best[0][1] >= _PATIENCE:
                break
    module.load_state_dict({name: sum(kept[name] for _, _, kept in best) / len(best) for name in state})
    return module
