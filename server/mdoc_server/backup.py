"""Backing up every table and file, and restoring them onto either database."""

import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path

from sqlalchemy import Connection, MetaData, Table, create_engine, delete, func, insert, select, update

from mdoc.errors import MdocError
from mdoc.files import (
    PRIVATE_FILE,
    atomic_file,
    remove_partial_files,
    write_atomically,
)
from mdoc_server.accounts.actors import COMMAND_LINE, Actor
from mdoc_server.damage import Inspection
from mdoc_server.server import Server
from mdoc_server.storage import tables
from mdoc_server.storage.archive import ROWS_AT_A_TIME, Reader, Rows, Writer
from mdoc_server.storage.database import FORMAT_1, migrate, revision
from mdoc_server.storage.pictures import damaged_pictures
from mdoc_server.sync import consent

_PICTURE = re.compile(r"pictures/(\d+)/[0-9a-f]{2}/([0-9a-f]{32})/([0-9a-f]{64})")
_MODEL_OR_KEY = re.compile(r"models/[0-9a-f]{64}\.mdoc|keys/[0-9a-f]{32}")


def back_up(server: Server, path: Path) -> int:
    """Write a backup, while the server runs, and return the number of exams.

    If any of its data is damaged, the rest is backed up and MdocError is raised. Such a backup goes
    beside an earlier one and never over it, since that may hold the last sound copy.
    """
    remove_partial_files(path.parent)
    try:
        return _write(server, path, allow_damage=not path.exists())
    except _Incomplete:
        path = path.with_stem(f"{path.stem}-incomplete")
        return _write(server, path, allow_damage=True)


class _Incomplete(Exception):
    """Damage was found, so the earlier backup must not be replaced."""


def _write(server: Server, path: Path, allow_damage: bool) -> int:
    inspection = Inspection(server)
    with atomic_file(path, PRIVATE_FILE) as file, server.database.snapshot() as db:
        _note_export(server, path.name)
        with closing(Writer(file, server.key, str(revision(db)), server.key_file)) as archive:
            for key in server.folder.patient_keys.iterdir():  # first, before a deletion can take one
                with suppress(FileNotFoundError):
                    archive.write(f"keys/{key.name}", key.read_bytes())
            for table in _stored_tables(db):
                archive.write_rows(table.name, _rows(db, table))
            for name, content in inspection.sound_files(db):
                archive.write(name, content)
            archive.finish()
        if inspection.damage and not allow_damage:
            raise _Incomplete
        exams = _count_exams(db)
    if inspection.damage:
        raise MdocError(
            f"{path} was written, but lacks what is damaged on the server ({inspection.damage[0]}): "
            "keep your earlier backups, and run mdoc server check"
        )
    return exams


def _note_export(server: Server, name: str) -> None:
    with server.database.reading() as db:
        clinic_ids = db.scalars(select(tables.clinics.c.id)).all()
    for clinic_id in clinic_ids:
        with server.database.writing(clinic_id) as db:
            actor = Actor(clinic_id, COMMAND_LINE)
            consent.new_export(db, actor, consent.ExportKind.BACKUP, name)
            actor.log(db, "backed up", name)


def restore(server: Server, path: Path) -> int:
    """Restore into a new folder and an empty database, all or nothing. Return the number of exams."""
    with path.open("rb") as file, server.folder.restoring(), server.database.setting_up() as db:
        if revision(db) is not None:
            raise MdocError(f"{server.database.engine.url} holds a server already: restore into a new one")
        try:
            server.folder.empty()  # of what a killed restore left
            _unpack(server, db, Reader(file, path))
        except BaseException:
            server.folder.empty()
            raise
        server.folder.tie_to(db)
        exams = _count_exams(db)
    server.prepare()
    return exams


def heal(server: Server, path: Path) -> int:
    """Take from a backup each picture that is damaged on the server. Return how many."""
    healed = 0
    with path.open("rb") as file:
        archive = Reader(file, path)
        if not archive.is_plain and archive.header.key_id != server.key.id:
            raise MdocError(f"{path} is another server's backup: use one of this server's")
        archive.unlock(server.key)
        wanted = damaged_pictures(server.settings.data)
        for found in filter(None, map(_PICTURE.fullmatch, archive.names)):
            clinic_id, uid, name = int(found[1]), found[2], found[3]
            if (clinic_id, uid, name) in wanted:
                with server.database.writing(clinic_id) as db:  # so that no deletion comes between
                    if db.scalar(select(tables.exams.c.id).filter_by(clinic_id=clinic_id, uid=uid)):
                        server.pictures(clinic_id, uid).write_checked(name, archive.read(found[0]))
                        healed += 1
    return healed


def _unpack(server: Server, db: Connection, archive: Reader) -> None:
    server.take_key(archive.header.key_id or None, archive.header.key_file)
    archive.unlock(server.key)
    if archive.is_plain:
        with _upgraded(server, archive) as upgraded:
            _load(db, "head", partial(_rows, upgraded))
    else:
        _load(db, archive.header.revision, lambda table: archive.rows(table.name))
        migrate(db, "head")
    server.note_key(db)
    db.execute(update(tables.installation).values(plain_files_left=False))
    for table in (tables.sessions, tables.invitations):
        db.execute(delete(table))
    for name in archive.names:
        if found := _PICTURE.fullmatch(name):
            server.pictures(int(found[1]), found[2]).write_checked(found[3], archive.read(name))
        elif _MODEL_OR_KEY.fullmatch(name):
            write_atomically(server.settings.data / name, archive.read(name), PRIVATE_FILE)


@contextmanager
def _upgraded(server: Server, archive: Reader) -> Iterator[Connection]:
    """Upgrade format 1's tables in a temporary database, so that the real one never holds plain text."""
    with closing(sqlite3.connect("")) as temporary:
        engine = create_engine("sqlite://", creator=lambda: temporary)
        server.ciphers.use_for(engine)
        with engine.begin() as db:
            _load(db, FORMAT_1, lambda table: archive.rows(table.name))
            migrate(db, "head")
            yield db


def _stored_tables(db: Connection) -> list[Table]:
    """Return the tables without their column types' decryption, so that values are copied as stored."""
    schema = MetaData()
    schema.reflect(db, only=lambda name, _: name != "alembic_version")
    return schema.sorted_tables


def _rows(db: Connection, table: Table) -> Iterator[Rows]:
    query = select(table).order_by(table.c.id).execution_options(yield_per=ROWS_AT_A_TIME)
    for rows in db.execute(query).partitions():
        yield [row._asdict() for row in rows]


def _load(db: Connection, schema_revision: str, rows_of: Callable[[Table], Iterator[Rows]]) -> None:
    migrate(db, schema_revision)
    for table in _stored_tables(db):
        for rows in rows_of(table):
            db.execute(insert(table), rows)
        if db.dialect.name == "postgresql":
            db.execute(
                select(func.setval(func.pg_get_serial_sequence(table.name, "id"), func.max(table.c.id)))
            )


def _count_exams(db: Connection) -> int:
    return db.execute(select(func.count()).select_from(tables.exams)).scalar_one()
