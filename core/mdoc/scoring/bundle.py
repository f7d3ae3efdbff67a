"""A model bundle (.mdoc): a zip of ONNX graphs and a manifest. docs/models.md describes the format."""

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, model_validator

from mdoc.errors import MdocError
from mdoc.language import tr
from mdoc.scoring.decision import DISCLAIMER, LIGHTS_OF, Head, Light, ModelName, Thresholds
from mdoc.scoring.runtime import Floats

FORMAT = 2
MAX_BYTES = 100 * 2**20  # packed or unpacked
SEGMENTER = "mucosa.onnx"
LESIONS = "lesions.npz"
MODELS = Path(__file__).parents[1] / "models"
SHIPPED = ("starter", "phantom")
_IN_WORDS = {"wl": "white light", "af": "autofluorescence", "fused": "both lights"}


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


class Preprocessing(_Part):
    """What the graphs take."""

    side: Literal[224] = 224
    pixels: Literal["sRGB 0..255, 1x3xHxW"] = "sRGB 0..255, 1x3xHxW"
    crop: Literal["black outside the mask, cut to its box"] = "black outside the mask, cut to its box"
    steady: bool = False  # an automatic outline has soft edges and a steady box; not so in format 1


class BranchSpec(_Part):
    """What a bundle says about one light's graph."""

    heads: tuple[Head, ...]  # the order of the graph's outputs
    novelty_limit: float  # a photo that lies farther from the training photos is unfamiliar
    known_answer: tuple[float, ...]  # what the training framework gives for the test card


class HeadSpec(_Part):
    """The log-odds are `bias`, plus for each light its terms times their gains, plus its correction."""

    bias: float
    thresholds: Thresholds
    branch_gains: dict[Light, float] = {}  # 1 where none is given
    large_gains: dict[Light, float] = {}
    corrections: dict[Light, tuple[float, ...]] = {}  # weights on the features, from `mdoc adapt`
    variance: float = 0  # of the large model's terms, between views of one photo


class LargeSpec(_Part):
    """The large model's weights that a bundle was fitted for, and its heads with them."""

    weights: str  # their name on the model hub
    weights_sha256: str
    heads: dict[Head, HeadSpec]  # for the branches and the large model together


class TrainedOn(_Part):
    description: str
    recipe: str
    patients: int
    sites: int
    photo_sha256: tuple[str, ...]
    photo_fingerprints: tuple[str, ...]
    parents: tuple[str, ...] = ()  # the name and SHA-256 of each model that it was built on, the oldest first

    def built_on(self, parent: "Manifest", sha256: str) -> Self:
        """Return a copy that names the parent model and lists its photos, so that no test uses those."""
        earlier = parent.trained_on
        joined = {
            "photo_sha256": tuple(sorted({*self.photo_sha256, *earlier.photo_sha256})),
            "photo_fingerprints": tuple(sorted({*self.photo_fingerprints, *earlier.photo_fingerprints})),
            "parents": (*earlier.parents, f"{parent.name} (SHA-256 {sha256})"),
        }
        return self.model_copy(update=joined)


class Performance(_Part):
    method: str
    figures: dict[str, float]
    statements: tuple[str, ...] = ()  # the figures in words, with their intervals


class Manifest(_Part):
    """A bundle's manifest.json."""

    format: int = FORMAT
    name: ModelName
    mdoc_version: str
    simulated: bool
    preprocessing: Preprocessing = Preprocessing()
    branches: dict[Light, BranchSpec]
    heads: dict[Head, HeadSpec]  # for the branches alone
    large: LargeSpec | None = None
    trained_on: TrainedOn
    performance: Performance
    checksums: dict[str, str] = {}

    @model_validator(mode="after")
    def _heads_have_their_branches(self) -> Self:
        needed = {(light, head) for head in self.heads for light in LIGHTS_OF[head]}
        if not needed or needed != {(light, head) for light, b in self.branches.items() for head in b.heads}:
            raise ValueError("the heads do not match the branches")
        if self.large and self.large.heads.keys() != self.heads.keys():
            raise ValueError("the large model's heads do not match the branches'")
        return self

    def card(self) -> str:
        """The model card, as plain text."""
        lights = " and ".join(_IN_WORDS[light] for light in self.branches)
        data = self.trained_on
        lines = [f"{self.name} scores {lights}."]
        if self.simulated:
            lines.append("It was trained on simulated photos, and refuses real ones.")
        lines += [
            f"Data: {data.description}",
            f"It learned from {data.sites} sites of {data.patients} patients, by the {data.recipe} recipe.",
            *(f"It was built on {parent}." for parent in data.parents),
            self.performance.method,
        ]
        figures = [f"{name}: {value:.2f}" for name, value in self.performance.figures.items()]
        lines += [f"  {line}" for line in self.performance.statements or figures]
        if self.large:
            lines += [_limits(head, spec, " and the large model") for head, spec in self.large.heads.items()]
        alone = " and no large model" if self.large else ""
        lines += [_limits(head, spec, alone) for head, spec in self.heads.items()]
        return "\n".join([*lines, DISCLAIMER])


def _limits(head: Head, spec: HeadSpec, models: str) -> str:
    limits = spec.thresholds
    screening = f", or from {limits.screening:.2f} at a site that looks normal" if limits.screening else ""
    return (
        f"With {_IN_WORDS[head]}{models}, it clears a score below {limits.no_referral:.2f}, "
        f"and refers from {limits.refer:.2f}{screening}."
    )


@dataclass(frozen=True)
class Bundle:
    source: str  # for messages
    sha256: str
    manifest: Manifest
    graphs: Mapping[str, bytes]  # and arrays, by their names in the zip


def large_head_name(light: Light) -> str:
    return f"large-{light}.npz"


def write_arrays(arrays: Mapping[str, Floats]) -> bytes:
    np.savez(file := io.BytesIO(), allow_pickle=False, **arrays)
    return file.getvalue()


def read_arrays(data: bytes) -> dict[str, Floats]:
    return dict(np.load(io.BytesIO(data)))


def pack(manifest: Manifest, graphs: Mapping[str, bytes]) -> bytes:
    """Return the bundle's file, with each member's checksum in the manifest."""
    checksums = {name: hashlib.sha256(graph).hexdigest() for name, graph in graphs.items()}
    text = manifest.model_copy(update={"checksums": checksums}).model_dump_json(indent=1)
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in {"manifest.json": text.encode(), **graphs}.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)  # undated, so repeatable
    return file.getvalue()


def read_bundle(model: str | Path | bytes) -> Bundle:
    """From a shipped name, a path or a file's bytes. Whatever is wrong with it raises MdocError."""
    if isinstance(model, bytes):
        return _unpack(model, tr("the model"))
    path = MODELS / f"{model}.mdoc" if model in SHIPPED else Path(model)
    if not path.is_file():
        raise MdocError(
            f"{model}: no such model: give a .mdoc file from mdoc export, or {' or '.join(SHIPPED)}"
        )
    if path.stat().st_size > MAX_BYTES:
        raise MdocError(f"{model}: over {MAX_BYTES // 2**20} MB, which no mDOC model is: check the path")
    return _unpack(path.read_bytes(), str(model))


def _unpack(data: bytes, source: str) -> Bundle:
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise ValueError("it unpacks to more than any model")
        fields = json.loads(archive.read("manifest.json"))
        if fields["format"] > FORMAT:
            raise MdocError(
                tr(
                    "{file}: bundle format {number} is newer than this mDOC reads: update mDOC",
                    file=source,
                    number=fields["format"],
                )
            )
        manifest = Manifest.model_validate(fields)
        graphs = {name: archive.read(name) for name in manifest.checksums}
        if {name: hashlib.sha256(graph).hexdigest() for name, graph in graphs.items()} != manifest.checksums:
            raise ValueError("a checksum differs")
        needed = {f"{light}.onnx" for light in manifest.branches}
        needed |= {large_head_name(light) for light in manifest.branches if manifest.large}
        if not graphs.keys() >= needed:
            raise ValueError("a graph is missing")
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise MdocError(
            tr("{file}: damaged, or not a model bundle: copy or export it again", file=source)
        ) from error
    return Bundle(source, hashlib.sha256(data).hexdigest(), manifest, graphs)
