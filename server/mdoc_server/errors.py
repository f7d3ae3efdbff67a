"""A request that will not be carried out."""

from mdoc.errors import MdocError


class Refused(MdocError):
    """A refusal, with its HTTP status."""

    def __init__(self, status: int, message: str, retry_after_s: int | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after_s = retry_after_s
