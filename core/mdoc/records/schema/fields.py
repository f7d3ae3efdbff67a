"""The base class of every record, and the kinds of value that its fields hold."""

import re
import secrets
import unicodedata
from datetime import UTC, datetime
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from mdoc.language import tr

MAX_POINTS = 5000  # of a signature
MAX_AGE = 120


def _printable(text: str) -> str:
    return unicodedata.normalize("NFC", re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", text)).strip()


def _one_line(text: str) -> str:
    return _printable(" ".join(text.split()))


def _check_signature_length(strokes: tuple[tuple[object, ...], ...]) -> tuple[tuple[object, ...], ...]:
    if sum(map(len, strokes)) > MAX_POINTS:
        raise ValueError(tr("the signature is too long: clear it, and sign again"))
    return strokes


Id = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]
StudyCode = Annotated[str, Field(pattern=r"^[0-9A-Z]{4}-[0-9A-Z]{4}-[0-9A-Z]{4}$")]
Revision = Annotated[int, Field(ge=0, lt=2**31)]
Line = Annotated[str, Field(max_length=200), AfterValidator(_one_line)]
Text = Annotated[str, Field(max_length=10_000), AfterValidator(_printable)]
_Point = tuple[Annotated[int, Field(ge=0, le=1000)], Annotated[int, Field(ge=0, le=400)]]  # across, down
Strokes = Annotated[
    tuple[tuple[_Point, ...], ...], AfterValidator(_check_signature_length)
]  # a signature or a mark


def new_id() -> str:
    """Return a random id of 32 hexadecimal digits."""
    return secrets.token_hex(16)


def random_code(groups: int) -> str:
    """Return a code such as 7K3M-QX92. Each group has 20 bits, and no letter that looks like a digit."""
    alphabet = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
    return "-".join("".join(secrets.choice(alphabet) for _ in range(4)) for _ in range(groups))


def bare_code(typed: str) -> str:
    """Return a typed code in capitals and without separators, reading O as 0, and I or L as 1."""
    return re.sub(r"[\W_]", "", typed.upper()).translate(str.maketrans("OIL", "011"))


def dialled(phone: str) -> str:
    """Return a phone number as it is dialled: its digits in ASCII, after any leading plus."""
    digits = "".join(str(int(digit)) for digit in re.findall(r"\d", phone))
    return f"+{digits}" if phone.lstrip("( ").startswith("+") else digits


def now() -> datetime:
    """Return the time with the local offset, so that its date is the clinic's."""
    return datetime.now(UTC).astimezone()


class Record(BaseModel):
    """The base class of all that is stored or sent. It is immutable, and refuses unknown fields."""

    # A validation error can end up in a log, so it does not quote what was typed.
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True, allow_inf_nan=False)

    def replace(self, **changes: object) -> Self:
        """Return a validated copy with `changes`."""
        return self.model_validate({**dict(self), **changes})


class Note(Record):
    """Free text. It is sent to the server only if `shared`."""

    text: Text = Field(default="", repr=False)
    shared: bool = False
