"""REDCap's API: form-encoded POSTs to one address."""

import html
import json
import re
import time
from typing import Any

import httpx

from mdoc.errors import MdocError
from mdoc.sync.wire import secure_url

CALLS_A_MINUTE = 300  # REDCap bans a client that passes the server's limit, often 600

RedcapRow = dict[str, str]


class Project:
    """One REDCap project. Calls are spaced out to stay under its rate limit."""

    def __init__(self, url: str, token: str) -> None:
        if not re.fullmatch(r"[0-9A-Fa-f]{32}", token.strip()):
            raise MdocError("set MDOC_REDCAP_TOKEN to the project's API token, which has 32 characters")
        self._url = re.sub(r"(/api(/index\.php)?)?/*$", "", secure_url(url), count=1) + "/api/"
        self._token = token.strip()
        self._http = httpx.Client(timeout=300, trust_env=self._url.startswith("https"))
        self._next_call = 0.0

    def close(self) -> None:
        self._http.close()

    def name(self) -> str:
        """Return the project's id and host, which stay the same when the token is replaced."""
        about = self._call(dict, content="project", format="json")
        return f"{about.get('project_id')} at {httpx.URL(self._url).host}"

    def records(self, *fields: str) -> list[RedcapRow]:
        """Return these fields of every record, without the rows of repeating instruments."""
        wanted = {f"fields[{index}]": field for index, field in enumerate(fields)}
        rows = self._call(list, content="record", format="json", type="flat", **wanted)
        return [row for row in rows if not row.get("redcap_repeat_instrument")]

    def import_records(self, rows: list[RedcapRow]) -> None:
        """Write records. A blank in a row clears its field. A field that the rows leave out is kept."""
        options = {"format": "json", "type": "flat", "overwriteBehavior": "overwrite", "returnContent": "ids"}
        taken = self._call(list, content="record", data=json.dumps(rows), **options)
        if lost := {row["record_id"] for row in rows}.difference(taken):
            raise MdocError(f"{self._url} did not take {len(lost)} of the records: see the project's log")

    def import_photo(self, record: str, instance: int, field: str, jpeg: bytes) -> None:
        """Upload a photo, replacing any file in that field."""
        place = {"record": record, "repeat_instance": str(instance), "field": field}
        file = {"file": (f"{record}_{instance}_{field}.jpg", jpeg, "image/jpeg")}
        self._call(type(None), file, content="file", action="import", **place)

    def delete(self, records: list[str]) -> None:
        named = {f"records[{index}]": record for index, record in enumerate(records)}
        self._call(int, None, content="record", action="delete", **named)

    def _call(self, kind: type, files: Any = None, /, **fields: str) -> Any:
        time.sleep(max(0, self._next_call - time.monotonic()))
        self._next_call = time.monotonic() + 60 / CALLS_A_MINUTE
        try:
            answer = self._http.post(
                self._url, data={"token": self._token, "returnFormat": "json", **fields}, files=files
            )
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise MdocError(
                f"{self._url}: {error}: run the command again, and it goes on from here"
            ) from error
        try:
            value = json.loads(answer.text.strip() or "null")
        except ValueError:  # an error in XML or plain text, or some other page
            value = {"error": html.unescape(re.sub(r"<!\[CDATA\[|\]\]>|<[?/\w][^>]*>", " ", answer.text))}
        cause = value.get("error") if isinstance(value, dict) else None
        if cause or not answer.is_success or not isinstance(value, kind):
            words = " ".join(str(cause or "no answer that REDCap's API gives").split())[:300]
            raise MdocError(f"{self._url}: HTTP {answer.status_code}, {words}")
        return value
