"""`mdoc server`: run the clinic server, and look after it."""

import os
import sys
from contextlib import closing
from dataclasses import dataclass, replace
from getpass import getpass
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter, validators
from platformdirs import user_data_path
from sqlalchemy import select

from mdoc.errors import MdocError
from mdoc.files import refuse_to_overwrite, write_atomically
from mdoc.sync.wire import is_loopback
from mdoc_server import backup, damage
from mdoc_server.accounts import recovery, users
from mdoc_server.accounts.actors import command_line
from mdoc_server.research.redcap import form, transfer
from mdoc_server.research.redcap.project import Project
from mdoc_server.server import LOG_NOT_OVERWRITTEN, Server, Settings
from mdoc_server.storage import tables
from mdoc_server.storage.database import ACCOUNTS
from mdoc_server.storage.keys import KeyMissing
from mdoc_server.web.workers import configure, listen, serve

app = App(name="server", help="Run and look after the clinic server.")
redcap = App(name="redcap", help="Exchange records and decisions with a REDCap project.")
app.command(redcap)


@Parameter(name="*")
@dataclass(frozen=True)
class ServerOptions:
    data: Path | None = None
    """The server's folder. By default, one in your user data folder."""
    database: Annotated[str | None, Parameter(env_var="MDOC_DATABASE_URL")] = None
    """A postgresql:// URL. By default, SQLite in the folder."""
    simulate: bool = False
    """A server for simulated exams, which takes no real ones."""
    key_file: Annotated[Path | None, Parameter(env_var="MDOC_KEY_FILE")] = None
    """The file of the key that encrypts the data. By default, one in your user configuration folder."""
    recovery_code: Annotated[str | None, Parameter(env_var="MDOC_RECOVERY_CODE")] = None
    """Brings the key back, on a machine that does not have it. It is needed only once."""

    def server(self, calculator: Path | None = None) -> Server:
        name = "server-simulated" if self.simulate else "server"
        folder = self.data or user_data_path("mdoc", False) / name
        key_file = self.key_file.absolute() if self.key_file else None
        url = self.database or None
        return Server(
            Settings(folder.absolute(), url, self.simulate, calculator, key_file, self.recovery_code)
        )

    def existing(self) -> Server:
        server = self.server()
        folder = server.settings.data
        if not server.folder.has_server():
            raise MdocError(f"{folder} holds no server: check --data, --database and --simulate")
        return server.prepare()


DEFAULT = ServerOptions()
Clinic = Annotated[str | None, Parameter(help="The clinic's name, if the server has several.")]


@app.command
def run(
    *,
    options: ServerOptions = DEFAULT,
    port: Annotated[int, Parameter(validator=validators.Number(gte=0, lte=65535))] = 8000,
    host: str = "127.0.0.1",
    workers: Annotated[int, Parameter(validator=validators.Number(gte=1, lte=64))] = 1,
    certificate: Path | None = None,
    key: Path | None = None,
    proxy: str | None = None,
    calculator: Path | None = None,
) -> None:
    """Serve until stopped. The first run prints a link that creates the administrator.

    Parameters
    ----------
    port
        0 picks a free one.
    host
        The address to listen on. Any but loopback needs --certificate or --proxy.
    workers
        The number of processes. More than one needs --database.
    certificate
        A PEM file, to serve HTTPS directly.
    key
        The certificate's private key, if that is a file of its own.
    proxy
        The address of a TLS proxy on another machine.
    calculator
        A model from `mdoc cohort`, to serve as a risk calculator behind sign-in.
    """
    if not (is_loopback(host) or certificate or proxy):
        raise MdocError(f"--host {host} would send patients' data unencrypted: add --certificate or --proxy")
    if workers > 1 and not options.database:
        raise MdocError("several workers need PostgreSQL: add --database, or leave out --workers")
    with listen(host, port) as listener, options.server(calculator) as server:
        server.prepare().check_kind()
        config = configure(server.settings, workers, certificate, key, proxy)
        name = f"[{host}]" if ":" in host else host
        address = f"{'https' if certificate else 'http'}://{name}:{listener.getsockname()[1]}"
        print(f"Encrypted data in {server.settings.data}. Ctrl+C stops.", file=sys.stderr)
        print(f"mDOC server at {address}")
        with server.database.writing(ACCOUNTS) as db:
            token = None if db.scalar(select(tables.users.c.id).limit(1)) else users.invite(db, None)
        if token:
            print(f"Create the administrator at {address}/setup?token={token}")
        sys.stdout.flush()
        _urge_to_keep_recovery_code(server)
        serve(config, listener)


@app.command
def invite(user: str | None = None, *, options: ServerOptions = DEFAULT, clinic: Clinic = None) -> None:
    """Print a one-time link that sets up another clinic or, given a user, resets their password."""
    with options.existing() as server, server.database.writing(ACCOUNTS) as db:
        token = users.reset(db, command_line(db, clinic), user) if user else users.invite(db, None)
    print("Open this after the server's address, within 3 days:", file=sys.stderr)
    print(f"/setup?token={token}")


@app.command(name="backup")
def back_up(file: Path, *, options: ServerOptions = DEFAULT, overwrite: bool = False) -> None:
    """Write everything to one encrypted file, while the server runs."""
    refuse_to_overwrite(file, overwrite)
    with options.existing() as server:
        print(f"{file}: {backup.back_up(server, file)} exams, encrypted")
        _urge_to_keep_recovery_code(server)


@app.command
def restore(file: Path, *, options: ServerOptions = DEFAULT) -> None:
    """Unpack a backup into a new folder and an empty database. A new machine asks for the recovery code."""
    with options.server() as server:
        try:
            exams = backup.restore(server, file)
        except KeyMissing:
            if options.recovery_code is not None or not sys.stdin.isatty():
                raise
            restore(file, options=replace(options, recovery_code=getpass("The server's recovery code: ")))
            return
        print(f"{server.settings.data}: {exams} exams")
        for line in damage.check(server):
            print(f"{line}, as it was when the backup was made", file=sys.stderr)
        _urge_to_keep_recovery_code(server)


@app.command
def check(*, options: ServerOptions = DEFAULT, heal_from: Path | None = None) -> None:
    """Read every record, photo and model. The phones are asked for the exams that are damaged.

    Parameters
    ----------
    heal_from
        A backup to take damaged photos from.
    """
    with options.existing() as server:
        damaged = damage.check(server)
        if damaged and heal_from:
            print(f"{backup.heal(server, heal_from)} pictures taken from {heal_from}")
            damaged = damage.check(server)
    print("\n".join(damaged) or "Nothing is damaged.")
    if damaged:
        raise MdocError("the server's data is damaged: let the phones sync, or pass --heal-from BACKUP")


@app.command
def scrub(*, options: ServerOptions = DEFAULT) -> None:
    """Rewrite the database's files and its log, so that no trace of a deleted row is left in them."""
    with options.existing() as server:
        server.database.scrub()
        if not server.database.overwrite_log():
            raise MdocError(LOG_NOT_OVERWRITTEN)
    print("No deleted row is left in the database's files.")


@app.command
def recovery_code(*, options: ServerOptions = DEFAULT) -> None:
    """Print the code that opens this server's backups on another machine."""
    with options.existing() as server, server.database.writing(ACCOUNTS) as db:
        recovery.mark_kept(db)
    print("Print this or write it down, and keep it away from the backups:", file=sys.stderr)
    print(server.key.recovery_code)


def _urge_to_keep_recovery_code(server: Server) -> None:
    """Print a reminder until the code is kept. The code itself goes only to a terminal, never to a log."""
    with server.database.reading() as db:
        if db.scalar(select(tables.installation.c.recovery_code_kept)):
            return
    how = f"It is {server.key.recovery_code}" if sys.stderr.isatty() else "Run mdoc server recovery-code"
    print(f"Keep the recovery code: on another machine, only it opens a backup. {how}", file=sys.stderr)


@redcap.command
def dictionary(file: Path, *, overwrite: bool = False) -> None:
    """Write the data dictionary, a CSV to upload into a new REDCap project."""
    refuse_to_overwrite(file, overwrite)
    write_atomically(file, form.dictionary())
    print(file)


@redcap.command
def push(url: str, *, options: ServerOptions = DEFAULT, clinic: Clinic = None) -> None:
    """Pull, then send what is new and delete what is withdrawn. The token is read from MDOC_REDCAP_TOKEN."""
    pull(url, options=options, clinic=clinic)  # first, since a push may delete a decided record
    with _project(url) as project, options.existing() as server:
        print(transfer.push(server, clinic, project))


@redcap.command
def pull(url: str, *, options: ServerOptions = DEFAULT, clinic: Clinic = None) -> None:
    """Fetch the decisions that were entered in REDCap. The API token is read from MDOC_REDCAP_TOKEN."""
    with _project(url) as project, options.existing() as server:
        pulled, skipped = transfer.pull(server, clinic, project)
    for reason in skipped:
        print(reason, file=sys.stderr)
    print(f"{pulled} decisions pulled, {len(skipped)} skipped")


def _project(url: str) -> closing[Project]:
    return closing(Project(url, os.environ.get("MDOC_REDCAP_TOKEN", "")))
