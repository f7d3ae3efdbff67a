"""DeepSurv (Katzman et al. 2018), Cox-Time (Kvamme et al. 2019) and DeepHit (Lee et al. 2018)."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mdoc.stats.metrics import Bools, Floats
from mdoc_training.cohort.model.curves import SurvivalCurves, SurvivalKind, coxtime_scores, time_input
from mdoc_training.cohort.networks import Loss, Schedule, TorchNetwork, tensor, train
from mdoc_training.cohort.survival.cox import RiskSets
from mdoc_training.cohort.survival.intervals import Intervals

INTERVALS = 20
DROPOUT = 0.4
LIKELIHOOD_SHARE, RANK_SCALE = 0.5, 0.1  # DeepHit's alpha and sigma


def _network(inputs: int, outputs: int, layers: int, width: int) -> nn.Module:
    """Hidden layers with batch norm and dropout, as in Adeoye et al. (2021)."""
    hidden: list[nn.Module] = []
    for size in [inputs] + [width] * (layers - 1):
        linear = nn.Linear(size, width)
        nn.init.kaiming_normal_(linear.weight, nonlinearity="relu")
        hidden += [linear, nn.ReLU(), nn.BatchNorm1d(width), nn.Dropout(DROPOUT)]
    return nn.Sequential(*hidden, nn.Linear(width, outputs))


def schedule_for(kind: SurvivalKind, rows: int) -> Schedule:
    """Return the training schedule. The batch grows with the table, since large batches train sooner.

    DeepHit's batches are smaller. It has no baseline hazard, so it needs more steps to learn the overall
    level of risk.
    """
    if kind == "deephit":
        return Schedule(batch=64 if rows < 1000 else 128 if rows < 4000 else 256, epochs=512)
    return Schedule(batch=128 if rows < 1000 else 512, epochs=512)


def _deepsurv_loss(x: Tensor, time: Tensor, event: Tensor) -> Loss:
    """Cox's partial likelihood within the batch, with Breslow's handling of ties."""

    def loss(module: nn.Module, rows: Tensor) -> Tensor:
        score: Tensor = module(x[rows])[:, 0]
        last_at_risk = torch.searchsorted(-time[rows], -time[rows], right=True) - 1
        terms = (score.logcumsumexp(0)[last_at_risk] - score) * event[rows]
        return terms.sum() / event[rows].sum().clamp(min=1)

    return loss


def _coxtime_loss(x: Tensor, time: Tensor, event: Tensor, time_feature: Tensor) -> Loss:
    """Cox-Time's case-control loss: each event against a patient who was still at risk at that time."""

    def loss(module: nn.Module, rows: Tensor) -> Tensor:
        happened = event[rows] > 0
        cases = rows[happened]
        sizes = torch.searchsorted(-time[rows], -time[cases], right=True)
        # Validation uses four fixed controls for each case, so that the epochs' losses can be compared.
        draws = (
            torch.rand(1, len(cases))
            if module.training
            else torch.tensor([[0.125], [0.375], [0.625], [0.875]])
        )
        both = torch.cat([cases[None], rows[(draws * sizes).long()]])
        inputs = torch.cat([x[both], time_feature[cases].expand_as(both)[..., None]], dim=2)
        score: Tensor = module(inputs.flatten(0, 1)).view(both.shape)
        return -score.log_softmax(0)[0].sum() / max(1, len(cases))

    return loss


def _deephit_loss(x: Tensor, time: Tensor, event: Tensor, intervals: Intervals) -> Loss:
    """The likelihood of the interval, and a penalty for each pair of patients in the wrong order."""
    count, reached = len(intervals.ends), torch.tensor(intervals.reached)
    interval, end = torch.arange(count + 1), torch.tensor(intervals.ends)[reached - 1]
    own = (reached - event.long()).clamp(max=count)[:, None]
    possible = torch.where(event[:, None] > 0, interval == own, interval >= own).float()
    by_own = (interval == own).float() * event[:, None]

    def loss(module: nn.Module, rows: Tensor) -> Tensor:
        mass: Tensor = module(x[rows]).softmax(1)
        likelihood = -((mass * possible[rows]).sum(1) + 1e-7).log().mean()
        # exp((F_j - F_i) / sigma), over the j who outlast i's interval, is a running sum down the batch.
        raised = (mass.cumsum(1) / RANK_SCALE).exp()
        later = functional.pad(raised.cumsum(0), (0, 0, 1, 0))[torch.searchsorted(-time[rows], -end[rows])]
        ranking = (later / raised * by_own[rows]).sum() / len(rows) ** 2
        return LIKELIHOOD_SHARE * likelihood + (1 - LIKELIHOOD_SHARE) * ranking

    return loss


def fit_deep(
    kind: SurvivalKind,
    features: Floats,
    time: Floats,
    event: Bools,
    seed: int,
    layers: int = 3,
    width: int = 64,
) -> SurvivalCurves:
    """Train one of the three networks, and estimate its baseline hazard if it has one."""
    order = np.argsort(-time, kind="stable")  # so that every batch comes latest first
    features, time, event = features[order], time[order], event[order]
    intervals = Intervals.of(time, event, INTERVALS)
    count = len(intervals.ends)
    data = tensor(features), torch.tensor(time), tensor(event)
    inputs, outputs = features.shape[1], 1
    if kind == "deepsurv":
        loss = _deepsurv_loss(*data)
    elif kind == "coxtime":
        time_feature = tensor(time_input(intervals.reached.astype(float) - 1, count))
        loss, inputs = _coxtime_loss(*data, time_feature), inputs + 1
    else:
        loss, outputs = _deephit_loss(*data, intervals), count + 1
    module = train(
        lambda: _network(inputs, outputs, layers, width), loss, event, schedule_for(kind, len(time)), seed
    )
    network = TorchNetwork(module, inputs)

    times, baseline = intervals.ends, np.empty(0)
    if kind == "deepsurv":
        times, baseline = RiskSets(time, event).baseline(network(features)[:, 0])
    elif kind == "coxtime":
        exposure = (intervals.exposure * np.exp(coxtime_scores(network, features, count))).sum(axis=0)
        baseline = np.bincount(intervals.reached[event] - 1) / exposure
    return SurvivalCurves(kind, network, times, baseline, float(time.max()))
