"""pycox's side of bench_cohort_networks, which runs it in .venv-pycox.

Each line of its input asks for a fit, as JSON. It answers with the seconds taken and the test rows' ranking.
"""

import json
import sys
import time
import warnings
from typing import Any

import numpy as np
import torch
import torchtuples
from pycox.models import CoxPH, CoxTime, DeepHitSingle
from pycox.models.cox_time import MLPVanillaCoxTime


def fit_and_predict(
    data: Any, kind: str, seed: int, batch: int, dropout: float, intervals: int, alpha: float
) -> Any:
    """As pycox's own examples do, with the same layers, optimiser, batches and early stopping as ours."""
    torch.manual_seed(seed)
    x, test = data["features"].astype("float32"), data["test"].astype("float32")
    target = data["time"].astype("float32"), data["event"].astype("float32")
    layers, adam = [64] * 3, torchtuples.optim.Adam(0.01)
    if kind == "deepsurv":
        model = CoxPH(torchtuples.practical.MLPVanilla(x.shape[1], layers, 1, True, dropout), adam)
    elif kind == "coxtime":
        labels = CoxTime.label_transform()
        target = labels.fit_transform(*target)
        model = CoxTime(MLPVanillaCoxTime(x.shape[1], layers, True, dropout), adam, labtrans=labels)
    else:
        labels = DeepHitSingle.label_transform(intervals, "quantiles")
        target = labels.fit_transform(*target)
        network = torchtuples.practical.MLPVanilla(x.shape[1], layers, labels.out_features, True, dropout)
        model = DeepHitSingle(network, adam, alpha=alpha, sigma=0.1, duration_index=labels.cuts)
    rows = np.random.default_rng(seed).permutation(len(x))
    held, kept = (torchtuples.tuplefy(x, target).iloc[part] for part in np.split(rows, [len(x) // 5]))
    stop = [torchtuples.callbacks.EarlyStopping(patience=10)]
    model.fit(*kept, batch, 512, stop, False, val_data=held.repeat(4).cat() if kind == "coxtime" else held)
    if kind != "deephit":
        model.compute_baseline_hazards()
    return model.predict_surv_df(test)


def main() -> None:
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)  # faster than two, for networks this small
    data = dict(np.load(sys.argv[1]))
    for line in sys.stdin:
        request = json.loads(line)
        rows = request.pop("rows")
        part = {name: array if name == "test" else array[:rows] for name, array in data.items()}
        start = time.process_time()
        curves = fit_and_predict(part, **request)
        seconds = time.process_time() - start
        moments = np.quantile(part["time"][part["event"]], np.linspace(0.05, 1, 20))  # as ours are ranked
        ranking = [-np.interp(moments, curves.index, curve).mean() for curve in curves.to_numpy(float).T]
        print(json.dumps([seconds, ranking]), flush=True)


if __name__ == "__main__":
    main()
