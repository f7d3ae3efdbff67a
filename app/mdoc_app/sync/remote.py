"""The server's API, with every failure turned into a sentence."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from mdoc.errors import MdocError
from mdoc.language import N_, tr
from mdoc.records.schema import Withdrawal
from mdoc.records.shared import SharedExam
from mdoc.sync import wire

_Answer = TypeVar("_Answer", bound=BaseModel)


class Unavailable(MdocError):
    """Nothing can be sent just now."""


class Rejected(MdocError):
    """The server will not take this one request."""

    def __init__(self, reason: str, is_temporary: bool = False) -> None:
        super().__init__(reason)
        self.is_temporary = is_temporary  # the fault is the server's own, so trying again may work


class Remote:
    """A connection to the clinic's server."""

    def __init__(self, url: str, token: str = "") -> None:
        self.url = wire.secure_url(url).rstrip("/")
        self._token = token
        try:
            self._http = self._connect()
        except (httpx.InvalidURL, UnicodeError) as error:
            raise MdocError(tr("{url} is not a server's address: check its spelling", url=url)) from error

    def close(self) -> None:
        self._http.close()

    def pair(self, code: str) -> wire.Pairing:
        return self._fetch(wire.Pairing, "POST", "/pair", json={"code": code})

    def inbox(self, bookmark: str = "") -> wire.Inbox:
        return self._fetch(wire.Inbox, "GET", "/api/inbox", params={"bookmark": bookmark})

    def acknowledge(self, review_ids: Sequence[str]) -> None:
        self._submit("POST", "/api/acknowledgements", json={"review_ids": review_ids})

    def report(self, report: wire.CountsReport) -> None:
        self._submit("PUT", "/api/counts", json=report.model_dump())

    def withdraw(self, study_code: str, withdrawals: Sequence[Withdrawal]) -> wire.Withdrawn:
        told = wire.Withdrawals(withdrawals=tuple(withdrawals)).model_dump()
        return self._fetch(wire.Withdrawn, "POST", f"/api/patients/{study_code}/withdrawals", json=told)

    def send(self, exam: SharedExam, pictures: Mapping[str, bytes]) -> wire.Receipt:
        """Send the record, then whichever pictures the server lacks."""
        path, record = f"/api/exams/{exam.id}", exam.model_dump_json().encode()
        largest = max(map(len, pictures.values()), default=0)
        if len(record) > wire.MAX_EXAM_BYTES or largest > wire.MAX_PICTURE_BYTES:
            raise Rejected(tr("The exam is larger than a server takes: send a letter instead."))
        headers = {"Content-Type": "application/json"}
        receipt = self._fetch(wire.Receipt, "PUT", path, content=record, headers=headers)
        for name in sorted(exam.pictures.intersection(receipt.missing)):
            self._submit("PUT", f"{path}/pictures/{name}", content=pictures[name])
        return receipt

    def model(self, offer: wire.Offer) -> bytes:
        content = self._request("GET", f"/api/models/{offer.sha256}").content
        if hashlib.sha256(content).hexdigest() != offer.sha256:
            raise MdocError(tr("The model was damaged on its way here: try again."))
        return content

    def _connect(self) -> httpx.Client:
        return httpx.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {self._token}"} if self._token else {},
            timeout=httpx.Timeout(60, connect=15),
            trust_env=self.url.startswith("https"),  # a proxy must never get plain HTTP
        )

    def _fetch(self, kind: type[_Answer], method: str, path: str, **options: Any) -> _Answer:
        try:
            return kind.model_validate_json(self._request(method, path, **options).content)
        except ValidationError:
            raise self._not_an_mdoc_server() from None

    def _submit(self, method: str, path: str, **options: Any) -> None:
        if self._request(method, path, **options).status_code != httpx.codes.NO_CONTENT:
            raise self._not_an_mdoc_server()

    def _request(self, method: str, path: str, **options: Any) -> httpx.Response:
        try:
            answer = self._http.request(method, path, **options)
        except (httpx.HTTPError, UnicodeError) as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                text = N_(
                    "The certificate of {url} is not trusted: check the address and this device's date."
                )
            else:
                text = N_("{url} cannot be reached: check the network.")
            raise Unavailable(tr(text, url=self.url)) from error
        status = answer.status_code
        if answer.is_success:
            return answer
        try:
            reason = wire.Problem.model_validate_json(answer.content).detail
        except ValidationError:
            if status == httpx.codes.CONFLICT:  # it comes with a receipt
                return answer
            if status not in (413, 500):  # a proxy, or a crash, answers in its own words
                raise self._not_an_mdoc_server() from None
            self.close()  # either may then hang up without saying so
            self._http = self._connect()
            reason = tr("The server answered {answer}: tell its administrator.", answer=answer.reason_phrase)
        if status in (401, 429, 503):
            raise Unavailable(reason)
        raise Rejected(reason, is_temporary=status == 404 or status >= 500)

    def _not_an_mdoc_server(self) -> Unavailable:
        return Unavailable(
            tr(
                "No mDOC server answers at {url}, or only an older one: check the address, or sign in to "
                "the network.",
                url=self.url,
            )
        )
