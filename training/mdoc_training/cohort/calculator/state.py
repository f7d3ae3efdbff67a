"""The form's values travel encrypted in the link, so Back and Reload work and the server stores nothing."""

import base64
import hashlib
from typing import Literal

from cryptography.fernet import Fernet, InvalidToken
from pydantic import BaseModel

LIFETIME_S = 3600


class PageState(BaseModel, frozen=True):
    """Which page to show, and what was typed."""

    view: Literal["form", "result"] = "form"
    typed: tuple[str, ...] = ()  # a cell for each predictor
    sheet: str = ""
    error: str = ""  # about the page or an upload, and not about a field


class StateCipher:
    """Encrypts a state, so that neither a browser's history nor a server's log shows a patient's values.

    The key comes from the model's file, which every process of a server has and a visitor has not.
    """

    def __init__(self, model_file: bytes) -> None:
        key = hashlib.sha256(b"mDOC calculator links" + model_file).digest()
        self._fernet = Fernet(base64.urlsafe_b64encode(key))

    def seal(self, state: PageState) -> str:
        return self._fernet.encrypt(state.model_dump_json().encode()).decode()

    def open(self, token: str) -> PageState:
        try:
            return PageState.model_validate_json(self._fernet.decrypt(token.encode(), LIFETIME_S))
        except InvalidToken:
            return PageState(error="That link has expired. Fill in the form again.")
