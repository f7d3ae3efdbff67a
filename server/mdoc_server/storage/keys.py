"""The server's key, and where it is kept: outside the data folder, in a file that holds its recovery code."""

import hmac
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_config_path

from mdoc.errors import MdocError
from mdoc.files import PRIVATE_FILE, PRIVATE_FOLDER, make_folder, write_atomically
from mdoc.records.schema import bare_code, random_code
from mdoc.records.vault.keys import Cipher

CREDENTIAL = "mdoc-key"  # its name for systemd's LoadCredential
_GROUPS = 8  # of 20 random bits each, which need no stretching


class KeyMissing(MdocError):
    """The key is not on this machine, so the recovery code is needed."""


class ServerKey:
    """The server's key. Every key that it encrypts with is derived from the recovery code."""

    def __init__(self, recovery_code: str) -> None:
        self.recovery_code = recovery_code.strip()
        self._secret = bare_code(recovery_code).encode()
        self.id = self.derive(b"id")[:8].hex()  # stored in clear, to say which key is needed

    def derive(self, purpose: bytes) -> bytes:
        """Return a key of 32 bytes for one purpose, with HMAC-SHA-256."""
        return hmac.digest(self._secret, purpose, "sha256")

    def cipher(self, purpose: bytes) -> Cipher:
        return Cipher(self.derive(purpose))


@dataclass(frozen=True)
class KeyFiles:
    """Finds and makes the key of the server in `data`. `named` is the file that the user chose, if any."""

    data: Path
    named: Path | None

    def create(self) -> ServerKey:
        """Return the key for data that has none yet: the one in the named file, or else a new one."""
        if self.named and self.named.exists():
            return self._read(self.named)
        return self._save(ServerKey(random_code(_GROUPS)))

    def find(self, key_id: str, recovery_code: str | None) -> ServerKey:
        """Return the key with this id. If its file is missing, write it anew from the recovery code."""
        path = self._path(key_id)
        if path.exists() and (self.named or not recovery_code):
            key = self._read(path)
            if key.id != key_id:
                raise MdocError(f"{path} is damaged, or is another server's key: name another --key-file")
            return key
        if not recovery_code:
            raise KeyMissing(f"the server's key is not at {path}: pass --key-file, or --recovery-code")
        if (key := ServerKey(recovery_code)).id != key_id:
            raise MdocError("that is not this server's recovery code: check it and try again")
        return self._save(key)

    def _path(self, key_id: str) -> Path:
        return self.named or user_config_path("mdoc", False) / "server-keys" / f"{key_id}.key"

    def _read(self, path: Path) -> ServerKey:
        self._refuse_inside_data(path)
        with path.open(encoding="ascii", errors="ignore") as file:
            code = file.read(1000)
        if len(bare_code(code)) < 4 * _GROUPS:
            raise MdocError(f"{path} holds no key: write the server's recovery code into it")
        return ServerKey(code)

    def _save(self, key: ServerKey) -> ServerKey:
        path = self._path(key.id)
        self._refuse_inside_data(path)
        try:
            make_folder(path.parent, PRIVATE_FOLDER)
            write_atomically(path, f"{key.recovery_code}\n".encode(), PRIVATE_FILE)
        except OSError as error:
            raise MdocError(f"{path}: {error.strerror}: name a place for the key with --key-file") from error
        return key

    def _refuse_inside_data(self, path: Path) -> None:
        if path.resolve().is_relative_to(self.data.resolve()):
            raise MdocError(f"{path} would lie with the data that it encrypts: name another --key-file")


def named_key_file(option: Path | None, last_named: str | None) -> Path | None:
    """Return the option's file, or else systemd's credential or the file named last time, if one exists."""
    if option:
        return option
    candidates = [Path(last_named)] if last_named else []
    if credentials := os.environ.get("CREDENTIALS_DIRECTORY"):
        candidates.insert(0, Path(credentials, CREDENTIAL))
    for candidate in candidates:
        with suppress(PermissionError):
            if candidate.is_file():
                return candidate
    return None
