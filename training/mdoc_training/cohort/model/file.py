"""The saved model: a zip of a JSON manifest and the estimator as skops, ONNX or XGBoost's JSON. No pickle."""

import io
import json
import warnings
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from mdoc.errors import MdocError
from mdoc.files import write_atomically
from mdoc.stats.metrics import Floats
from mdoc_training.cohort.model.calibrated import CalibratedClassifier, LinearScore
from mdoc_training.cohort.model.curves import SurvivalCurves, SurvivalKind
from mdoc_training.cohort.model.encoding import Encoding
from mdoc_training.cohort.model.trained import CohortModel, ModelCard
from mdoc_training.cohort.reading.columns import Predictor

FORMAT = 2
SUFFIX = ".mdoc-cohort"
MAX_BYTES = 2_000_000_000  # unpacked
# What our models hold beyond the types that skops trusts by itself.
_TRUSTED = [
    "numpy.dtype",
    "sklearn.impute._iterative.IterativeImputer",
    "sklearn.impute._iterative._ImputerTriplet",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.tree._tree.Tree",
    "sksurv.ensemble.forest.RandomSurvivalForest",
    "sksurv.tree.tree.SurvivalTree",
]


class _Survival(BaseModel):
    kind: SurvivalKind
    times: list[float]
    baseline: list[float]
    last: float
    coefficients: list[float] | None


class _Manifest(BaseModel):
    format: int = FORMAT
    card: ModelCard
    predictors: tuple[Predictor, ...]
    typical: list[float]
    scale: list[float]
    background: list[list[float]]
    head: _Survival | tuple[float, float, float]  # a classifier's is its slope, intercept and threshold
    linear: list[float] | None = None  # a linear classifier's weights, and last its intercept
    known_answer: list[list[float]]  # the risks of the background, which a library's update must not change


class OnnxNetwork:
    """A saved network, run by onnxruntime."""

    def __init__(self, onnx: bytes) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.onnx = onnx
        self._session = onnxruntime.InferenceSession(onnx, options, providers=["CPUExecutionProvider"])

    def __call__(self, features: Floats) -> Floats:
        batches = np.array_split(features.astype(np.float32), 1 + len(features) // 2048)
        return np.concatenate([self._session.run(None, {"features": x})[0] for x in batches], dtype=float)


def holds_patients(model: CohortModel) -> bool:
    """Whether the file has rows of the training table in it, as neighbours or support vectors."""
    parts = (model.head.estimator, model.encoding.imputer)
    return any(hasattr(part, name) for part in parts for name in ("n_neighbors", "support_vectors_"))


def save_model(model: CohortModel, path: Path) -> None:
    head, estimator = model.head, model.head.estimator
    files, fitted, linear = {}, {"imputer": model.encoding.imputer}, None
    if callable(estimator):
        files["network.onnx"] = estimator.onnx
    elif hasattr(estimator, "get_booster"):
        files["xgboost.json"] = bytes(estimator.get_booster().save_raw("json"))
    elif isinstance(head, CalibratedClassifier) and hasattr(
        estimator, "coef_"
    ):  # so that it opens without skops
        linear = np.append(estimator.coef_, estimator.intercept_).tolist()
    elif not isinstance(estimator, np.ndarray):
        fitted["estimator"] = estimator
    if any(part is not None for part in fitted.values()):
        import skops.io  # slow to import

        files["fitted.skops"] = skops.io.dumps(fitted)
    manifest = _Manifest(
        card=model.card,
        predictors=model.predictors,
        typical=model.encoding.typical.tolist(),
        scale=model.encoding.scale.tolist(),
        background=model.background.tolist(),
        head=(head.slope, head.intercept, head.threshold)
        if isinstance(head, CalibratedClassifier)
        else _Survival(
            kind=head.kind,
            times=head.times.tolist(),
            baseline=head.baseline.tolist(),
            last=head.last,
            coefficients=estimator.tolist() if head.kind == "cox" else None,
        ),
        linear=linear,
        known_answer=model.risks(model.background).tolist(),
    )
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
        for name, data in {"manifest.json": manifest.model_dump_json().encode(), **files}.items():
            archive.writestr(name, data)
    write_atomically(path, buffer.getvalue())


def model_path(path: Path) -> Path:
    """Return the model's file, given either that file or the folder of its run."""
    return path / f"model{SUFFIX}" if path.is_dir() else path


def load_model(path: Path) -> CohortModel:
    """Load a model from its file or its run's folder, and check that it gives the risks that it saved."""
    path = model_path(path)
    file = path.open("rb")
    try:
        with file, zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise ValueError("it unpacks to over 2 GB")
            files = {name: archive.read(name) for name in archive.namelist()}
        if (version := json.loads(files["manifest.json"])["format"]) > FORMAT:
            raise MdocError(f"{path} has format {version}, from a newer mDOC: update mDOC")
        manifest = _Manifest.model_validate_json(files["manifest.json"])
        model = _assemble(manifest, files)
        same = np.allclose(model.risks(model.background), manifest.known_answer, atol=1e-4)
    except (MdocError, ImportError):
        raise
    except Exception as error:  # four libraries read these bytes, and each fails in its own way
        cause = (str(error).splitlines() or [""])[0][:200]
        raise MdocError(
            f"{path} is not a cohort model, or is damaged ({cause}): train or copy it again"
        ) from None
    if not same:
        raise MdocError(f"{path} does not give the risks that it gave when it was saved: train it again")
    return model


def _assemble(manifest: _Manifest, files: dict[str, bytes]) -> CohortModel:
    fitted = {}
    if "fitted.skops" in files:
        import skops.io  # slow to import
        from sklearn.exceptions import InconsistentVersionWarning

        # Another version is fine if the model still gives its known answer, which `load_model` checks.
        with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
            fitted = skops.io.loads(files["fitted.skops"], trusted=_TRUSTED)
    encoding = Encoding(
        manifest.predictors, np.array(manifest.typical), np.array(manifest.scale), fitted.get("imputer")
    )
    estimator = fitted.get("estimator")
    _check_trees(estimator, encoding.spans[-1].stop)
    if "network.onnx" in files:
        estimator = OnnxNetwork(files["network.onnx"])
    elif manifest.linear:
        estimator = LinearScore(np.array(manifest.linear[:-1]), manifest.linear[-1])
    elif "xgboost.json" in files:
        from xgboost import XGBClassifier

        estimator = XGBClassifier(n_jobs=1)
        estimator.load_model(bytearray(files["xgboost.json"]))
    head: CalibratedClassifier | SurvivalCurves
    if isinstance(saved := manifest.head, _Survival):
        estimator = np.array(saved.coefficients) if saved.kind == "cox" else estimator
        head = SurvivalCurves(
            saved.kind, estimator, np.array(saved.times), np.array(saved.baseline), saved.last
        )
    else:
        head = CalibratedClassifier(estimator, *saved)
    return CohortModel(manifest.card, encoding, head, np.array(manifest.background))


def _check_trees(estimator: Any, features: int) -> None:
    """Raise ValueError if a tree's links are damaged: scikit-learn would follow them, and crash."""
    members = getattr(estimator, "estimators_", [estimator])
    for member in members.flat if isinstance(members, np.ndarray) else members:
        if tree := getattr(member, "tree_", None):
            forks = np.flatnonzero(tree.children_left != -1)
            children = np.array([tree.children_left[forks], tree.children_right[forks]])
            linked = ((children > forks) & (children < tree.node_count)).all()
            if not (tree.node_count and linked and np.isin(tree.feature[forks], range(features)).all()):
                raise ValueError("a tree has a broken link")
