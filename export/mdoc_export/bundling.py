"""Turning a finished run into a bundle."""

from mdoc.errors import MdocError
from mdoc.photo import Photo
from mdoc.scoring.branch import OUTPUTS
from mdoc.scoring.bundle import large_head_name, pack, read_arrays
from mdoc.scoring.crop import SIDE
from mdoc.scoring.large.head import LargeHead
from mdoc.scoring.scorer import Scorer
from mdoc_export.graphs import to_onnx, verify_branch, verify_large_head
from mdoc_training.classifier.model import TrainedModel
from mdoc_training.classifier.run.folder import RunFolder


def bundle_of(run: RunFolder, name: str, description: str = "") -> bytes:
    """Return the bundle's bytes. Raise MdocError if a runtime disagrees with torch."""
    run.record()  # raises unless the folder is a run, in a format that we can read
    if not run.finished:
        raise MdocError(f"{run.folder}: the run has not finished: repeat its mdoc train command to resume it")
    model = TrainedModel.load(run.model)
    graphs = dict(model.members)
    for light, branch in model.branches.items():
        probes = [Photo.open(path).pixels() for path in sorted(run.probes.glob(f"{light}-*.png"))]
        if not probes:
            raise MdocError(f"{run.probes}: the photos that export is checked on are missing: train again")
        graphs[f"{light}.onnx"] = to_onnx(branch, SIDE, OUTPUTS)
        verify_branch(branch, graphs[f"{light}.onnx"], probes)
        if large := model.manifest.large:
            head = LargeHead(**read_arrays(graphs[large_head_name(light)]))
            verify_large_head(head, large.heads[light].large_gains[light], probes)
    trained_on = model.manifest.trained_on.model_copy(
        update={"description": description} if description else {}
    )
    bundle = pack(model.manifest.model_copy(update={"name": name, "trained_on": trained_on}), graphs)
    for runtime in ("onnxruntime", "opencv"):
        Scorer.load(bundle, runtime)
    return bundle
