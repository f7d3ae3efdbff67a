"""A trained model in torch, as a run's folder keeps it until it is exported."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

from safetensors import SafetensorError
from safetensors.torch import load_file, save

from mdoc.errors import MdocError
from mdoc.files import write_atomically
from mdoc.scoring.bundle import LESIONS, SEGMENTER, Bundle, Manifest, large_head_name
from mdoc.scoring.decision import Light
from mdoc.scoring.large.model import LargeModel
from mdoc.scoring.scorer import Scorer
from mdoc.scoring.segmenter import Segmenter
from mdoc_training.classifier.branch.deployed import DeployedBranch


@dataclass(frozen=True)
class TrainedModel:
    manifest: Manifest
    branches: Mapping[Light, DeployedBranch]
    members: Mapping[str, bytes]  # the files that go into the bundle as they are, by name

    def scorer(self, large: bool = True) -> Scorer:
        """Return the app's own scorer, running these torch networks in place of ONNX graphs."""
        graphs = {light: self.branches[light].run for light in self.manifest.branches}
        bundle = Bundle(self.manifest.name, "", self.manifest, self.members)
        large_model = LargeModel.load(bundle, "onnxruntime") if large else None
        return Scorer(
            self.manifest, "", graphs, partial(Segmenter.load, self.members.get(SEGMENTER)), large_model
        )

    def save(self, folder: Path) -> None:
        for light, branch in self.branches.items():
            write_atomically(folder / f"{light}.safetensors", save(branch.state_dict()))
        for name, content in self.members.items():
            write_atomically(folder / name, content)
        write_atomically(folder / "manifest.json", self.manifest.model_dump_json(indent=1).encode())

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            manifest = Manifest.model_validate_json((folder / "manifest.json").read_bytes())
            branches = {light: DeployedBranch(len(spec.heads)) for light, spec in manifest.branches.items()}
            for light, branch in branches.items():
                branch.load_state_dict(load_file(folder / f"{light}.safetensors"))
            names = [name for name in (SEGMENTER, LESIONS) if (folder / name).exists()]
            names += [large_head_name(light) for light in branches if manifest.large]
            return cls(manifest, branches, {name: (folder / name).read_bytes() for name in names})
        except (OSError, ValueError, RuntimeError, SafetensorError) as error:
            raise MdocError(
                f"{folder}: the trained model is missing or damaged: run mdoc train again"
            ) from error
