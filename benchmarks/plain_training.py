"""The paper's protocol as a plain torchvision script: the baseline of bench_training.

    python -m benchmarks.plain_training DATASET RUN

RUN is a run of `mdoc train --recipe paper`, whose splits and epochs it takes. It prepares each photo once,
on every core, keeps the crops in memory, gives torch every core, and fits the fusion on frozen features.
It prints the AUCs of each fold and of the holdout, as JSON.
"""

import copy
import csv
import json
import os
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset
from torchvision import transforms
from torchvision.models import mobilenet_v3_small

from mdoc_training.classifier.branch.network import FEATURES, Backbone

Record = dict[str, str]
LIGHTS = ("wl", "af")
PRETRAINED = Backbone(pretrained=True).layers.state_dict()
PLAIN = transforms.Compose(
    [transforms.ToTensor(), transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])]
)
AUGMENTED = transforms.Compose(
    [
        transforms.RandomResizedCrop(224, scale=(0.72, 1)),
        transforms.RandomHorizontalFlip(),
        transforms.RandomVerticalFlip(),
        transforms.ColorJitter(0.1, 0.1),
        PLAIN,
    ]
)


def prepare(folder: Path, row: Record, light: str) -> Image.Image:
    photo = ImageOps.exif_transpose(Image.open(folder / row[light])).convert("RGB")
    mask = Image.open(folder / row[f"{light}_mask"]).convert("L")
    return Image.composite(photo, Image.new("RGB", photo.size), mask).crop(mask.getbbox()).resize((224, 224))


def truth(rows: list[Record]) -> list[bool]:
    return [row["label"] != "no_referral" for row in rows]


class Photos(Dataset[tuple[Tensor, float]]):
    def __init__(self, rows: list[Record], light: str, transform: transforms.Compose) -> None:
        self.images, self.labels = [CROPS[row[light]] for row in rows], truth(rows)
        self.transform = transform

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, index: int) -> tuple[Tensor, float]:
        return self.transform(self.images[index]), float(self.labels[index])


CROPS: dict[str, Image.Image] = {}


@torch.no_grad()
def predict(model: nn.Sequential, rows: list[Record], light: str) -> tuple[Tensor, Tensor]:
    """Features and log-odds."""
    model.eval()
    features = torch.cat([model[:-1](x) for x, _ in DataLoader(Photos(rows, light, PLAIN), batch_size=5)])
    return features, model[-1](features)[:, 0]


def fit(rows: list[Record], light: str, epochs: int) -> nn.Sequential:
    splitter = StratifiedGroupKFold(5, shuffle=True, random_state=0)
    parts = next(splitter.split(rows, truth(rows), [row["patient"] for row in rows]))
    learn, watch = ([rows[i] for i in part] for part in parts)
    layers = mobilenet_v3_small(norm_layer=nn.BatchNorm2d).features
    layers.load_state_dict(PRETRAINED)
    model = nn.Sequential(
        layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Dropout(0.2), nn.Linear(FEATURES, 1)
    )
    optimizer = torch.optim.SGD(model.parameters(), 1e-3, momentum=0.9)
    schedule = torch.optim.lr_scheduler.StepLR(optimizer, 20)
    loss = nn.BCEWithLogitsLoss()
    best_auc, best, losses = -1.0, model, []
    for epoch in range(1, epochs + 1):
        model.train()
        for images, labels in DataLoader(Photos(learn, light, AUGMENTED), batch_size=5, shuffle=True):
            optimizer.zero_grad()
            loss(model(images)[:, 0], labels.float()).backward()
            optimizer.step()
        schedule.step()
        _, logits = predict(model, watch, light)
        losses.append(loss(logits, torch.tensor(truth(watch)).float()).item())
        if (auc := roc_auc_score(truth(watch), logits)) >= best_auc:
            best_auc, best = auc, copy.deepcopy(model)
        if epoch >= epochs / 2 and epoch - 1 - np.argmin(losses) >= 10:
            break
    return best


def site_auc(rows: list[Record], scores: list[float]) -> float:
    sites = defaultdict(list)
    for row, refers, score in zip(rows, truth(rows), scores, strict=True):
        sites[refers, row["patient"], row["site"]].append(score)
    return float(roc_auc_score([key[0] for key in sites], [max(found) for found in sites.values()]))


def train_and_test(training: list[Record], test: list[Record], epochs: int) -> dict[str, float]:
    aucs, learned, unseen = {}, [], []
    for light in LIGHTS:
        model = fit(training, light, epochs)
        learned.append(predict(model, training, light)[0])
        features, logits = predict(model, test, light)
        unseen.append(features)
        aucs[light] = site_auc(test, logits.tolist())
    fusion = LogisticRegression(max_iter=1000).fit(torch.hstack(learned), truth(training))
    return aucs | {"fused": site_auc(test, fusion.decision_function(torch.hstack(unseen)).tolist())}


def main(folder: Path, run: Path) -> None:
    record = json.loads((run / "run.json").read_text())
    torch.manual_seed(record["seed"])
    with (folder / "manifest.csv").open(newline="", encoding="utf-8-sig") as file:
        rows = dict(enumerate(csv.DictReader(file), 2))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        jobs = {row[k]: pool.submit(prepare, folder, row, k) for row in rows.values() for k in LIGHTS}
        CROPS.update({name: job.result() for name, job in jobs.items()})
    folds, holdout = record["splits"]["folds"], record["splits"]["holdout"]
    aucs = [
        train_and_test(
            [rows[n] for fold in folds if fold is not test for n in fold],
            [rows[n] for n in test],
            record["recipe"]["epochs"],
        )
        for test in (*folds, holdout)
    ]
    print(json.dumps({"folds": aucs[:-1], "holdout": aucs[-1]}))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
