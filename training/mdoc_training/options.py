"""Command-line options that several of the imaging commands share."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from mdoc.errors import MdocError
from mdoc.files import refuse_to_overwrite

Count = Annotated[int, Parameter(validator=validators.Number(gte=1))]
Seed = Annotated[int, Parameter(validator=validators.Number(gte=0, lt=10**7))]
Prevalence = Annotated[float, Parameter(validator=validators.Number(gt=0, lt=1))]
Precision = Annotated[float, Parameter(validator=validators.Number(gte=0.005, lte=0.5))]
DEFAULT_PREVALENCE = 0.05
DEFAULT_PRECISION = 0.05


def require_free_file(out: Path, overwrite: bool) -> None:
    """Stop unless `out` can be written as a file without replacing anything unasked."""
    if out.is_dir():
        raise MdocError(f"{out} is a folder: give --out the name of a file")
    refuse_to_overwrite(out, overwrite)
