import json
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path
from zipfile import ZipFile

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from mdoc.errors import MdocError
from mdoc_server import backup
from mdoc_server.server import Server, Settings
from mdoc_server.storage import tables
from mdoc_server.storage.database import ServerDatabase
from tests.server.clinic import PASSWORD, Phone, decide, exam, queue, running, text_of

pytestmark = pytest.mark.slow
FORMAT_1 = Path(__file__).with_name("format_1")


def restore(settings, path):
    with Server(settings) as server:
        return backup.restore(server, path)


def test_the_migrations_build_the_tables_that_the_code_uses(settings):
    with Server(settings) as server, server.prepare().prepare().database.reading() as db:
        assert compare_metadata(MigrationContext.configure(db), tables.metadata) == []


def test_a_newer_database_is_refused(settings):
    with Server(settings) as server:
        with server.prepare().database.writing(0) as db:
            db.execute(text("UPDATE alembic_version SET version_num = '9999'"))
        with pytest.raises(MdocError, match="format 9999, from a newer mDOC"):
            server.prepare()


def test_a_backup_restores_whole_onto_the_other_database(clinic, cluster, tmp_path):
    phone, half_sent = clinic.phone(), exam()
    decide(clinic.user("reviewer"), phone.send(exam()), "refer_other", note="Línea\n口腔")
    waiting = phone.send(exam())
    phone.announce(half_sent), phone.upload(half_sent, min(half_sent.pictures))
    backup.back_up(clinic.server, tmp_path / "backup.zip")
    other = None if clinic.server.settings.database_url else cluster.new_database()
    settings = Settings(tmp_path / "restored", other, simulated=True)
    assert restore(settings, tmp_path / "backup.zip") == 3
    with running(settings) as restored:
        for table in tables.metadata.tables.keys() - {"sessions", "installation"}:
            assert restored.rows(table) == clinic.rows(table)
        assert (restored.files(), restored.rows("sessions")) == (clinic.files(), [])
        same_phone = Phone(restored, phone.token)
        finished = same_phone.send(half_sent)
        assert queue(restored.user("reviewer")) == [waiting, finished]
    with pytest.raises(MdocError, match="holds a server already"):
        restore(settings, tmp_path / "backup.zip")
    assert restored.files() == sorted([*clinic.files(), *sorted(half_sent.pictures)[1:]])


def test_a_damaged_or_newer_backup_leaves_nothing_behind(settings, tmp_path):
    whole = (FORMAT_1 / "backup.zip").read_bytes()
    in_a_photo = whole.rindex(b"\xff\xd8\xff") + 200
    (tmp_path / "changed").write_bytes(whole[:in_a_photo] + b"?" + whole[in_a_photo + 1 :])
    (tmp_path / "cut").write_bytes(whole[:-100])
    for name, header in (("format", {"format": 3}), ("schema", {"format": 1, "schema": "9999"})):
        with ZipFile(tmp_path / name, "w") as archive:
            archive.writestr("mdoc-server-backup.json", json.dumps(header))
    for name, told in (("changed", "damaged"), ("cut", "damaged"), ("format", "newer"), ("schema", "newer")):
        with pytest.raises(MdocError, match=told):
            restore(settings, tmp_path / name)
    assert restore(settings, FORMAT_1 / "backup.zip") == 2


def test_a_refused_restore_leaves_the_folders_of_a_server_that_has_no_photo_yet(clinic, settings):
    with pytest.raises(MdocError, match="holds a server already"):
        restore(settings, FORMAT_1 / "backup.zip")
    assert (settings.data / "pictures").stat().st_mode & 0o777 == 0o700


def test_a_folder_opens_only_with_its_own_database(cluster, tmp_path):
    """Or else a backup would lack every photo, and a withdrawal would delete none."""

    def prepare(folder, url):
        with Server(Settings(tmp_path / folder, url)) as server:
            server.prepare()

    first, second, empty = (cluster.new_database() for _ in range(3))
    servers = ("sqlite", None), ("first", first), ("second", second)
    for each in servers:
        prepare(*each)
    for folder, url, told in (
        ("sqlite", empty, "holds a SQLite server"),
        ("first", None, "add --database"),
        ("first", second, "is not the folder of"),
        ("first", empty, "is not the folder of"),
        ("new", first, "is not the folder of"),
    ):
        with pytest.raises(MdocError, match=told):
            prepare(folder, url)
    with pytest.raises(MdocError, match="holds a server already"):
        restore(Settings(tmp_path / "first", empty), FORMAT_1 / "backup.zip")
    for each in (*servers, ("new", empty)):
        prepare(*each)


@pytest.mark.parametrize("committed", [False, True])
def test_a_crash_around_postgresqls_first_commit_needs_no_repair(committed, cluster, tmp_path, monkeypatch):
    settings, setting_up = Settings(tmp_path, cluster.new_database()), ServerDatabase.setting_up

    @contextmanager
    def crashing(database):
        with setting_up(database) as db:
            yield db
            if committed:
                db.commit()
            raise SystemExit

    with Server(settings) as server:
        with monkeypatch.context() as patch:
            patch.setattr(ServerDatabase, "setting_up", crashing)
            with pytest.raises(SystemExit):
                server.prepare()
        server.prepare().prepare()
    with (
        Server(Settings(tmp_path, cluster.new_database())) as other,
        pytest.raises(MdocError, match="not the folder"),
    ):
        other.prepare()


def check_format_1(settings):
    with running(settings) as clinic:
        browser = clinic.client(follow_redirects=True)
        page = browser.post("/login", data={"username": "specialist", "password": PASSWORD})
        assert "1 waiting for you" in text_of(page)
        assert "Refer for another reason Decided" in text_of(page)
        assert "A fibroma" in browser.get("/review/1").text
        assert all(
            browser.get(f"/review/1/pictures/{name}").is_success
            for name in clinic.rows("exams")[0].pictures.split()
        )
        assert clinic.user("researcher").post("/datasets").is_success


def test_a_backup_of_format_1_opens(settings):
    restore(settings, FORMAT_1 / "backup.zip")
    check_format_1(settings)


@pytest.mark.parametrize(("revision", "status"), [(3, 200), (2**31 - 1, 403)])
def test_only_a_patient_whom_format_1_barred_for_good_cannot_consent_again(tmp_path, revision, status):
    with ZipFile(FORMAT_1 / "folder.zip") as archive:
        archive.extractall(tmp_path)
    with closing(sqlite3.connect(tmp_path / "server.sqlite")) as sql, sql:
        sql.execute("UPDATE withdrawals SET scope = 'review', revision = ?", [revision])
    with running(Settings(tmp_path, simulated=True)) as clinic:
        (row,) = clinic.rows("withdrawals")
        again = exam(study_code=row.study_code, withdrawals=[{"id": row.uid, "scope": row.scope}])
        assert clinic.phone().announce(again).status_code == status


def test_a_folder_of_format_1_opens(tmp_path):
    with ZipFile(FORMAT_1 / "folder.zip") as archive:
        archive.extractall(tmp_path)
    (tmp_path / "server.sqlite").chmod(0o644), (tmp_path / "pictures").chmod(0o755)  # as a copy leaves them
    check_format_1(Settings(tmp_path, simulated=True))
    assert {path.stat().st_mode & 0o077 for path in tmp_path.iterdir()} == {0}
