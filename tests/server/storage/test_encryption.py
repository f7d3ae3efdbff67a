"""Nothing about a patient lies readable on the server, and a deleted patient is gone even for its key."""

import os
import re
import shutil
import struct
from contextlib import suppress
from dataclasses import replace
from itertools import product
from pathlib import Path
from zipfile import ZipFile

import psycopg
import pytest
from sqlalchemy import text

from mdoc.cli import main
from mdoc.errors import MdocError
from mdoc.records.figures import ExamFacts
from mdoc.records.schema import RedFlags, random_code
from mdoc.records.shared import SharedSite
from mdoc_server import backup, damage
from mdoc_server.server import Server, Settings
from mdoc_server.storage.database import FORMAT_1 as FIRST_REVISION
from tests.server.clinic import PICTURES, decide, exam, pair, running, site
from tests.server.killed import killed_at_each_write
from tests.server.test_backup import FORMAT_1, check_format_1, restore

pytestmark = pytest.mark.slow
IN_FORMAT_1 = (b"JFIF", b"\x89PNG", b"A fibroma", b"lateral_tongue", b"ateral tongue", b"refer_other")


def stored_bytes(settings, write_ahead_log=True):
    """Every byte of the folder and, on PostgreSQL, of the database's own files."""
    folders = [settings.data]
    if settings.database_url:
        with psycopg.connect(settings.database_url, autocommit=True) as db:
            db.execute("CHECKPOINT")
            place = "SELECT current_setting('data_directory'), oid FROM pg_database WHERE datname = %s"
            top, number = db.execute(place, [db.info.dbname]).fetchone()
        folders.append(Path(top, "base", str(number)))
        if write_ahead_log:
            folders.append(Path(top, "pg_wal"))
    files = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    return b"".join(os.fsencode(path) + path.read_bytes() for path in files)


def telltale_exam(clinic):
    sent = exam(site(note="Telltale site", impression="erythroleukoplakia"))
    decide(clinic.user("reviewer"), clinic.phone().send(sent), "refer_suspicious", note="Telltale review")
    return sent


def test_neither_the_files_nor_a_backup_show_anything_of_a_patient(clinic, settings, tmp_path):
    sent = telltale_exam(clinic)
    backup.back_up(clinic.server, tmp_path / "backup.zip")
    with ZipFile(tmp_path / "backup.zip") as archive:
        everything = stored_bytes(settings) + b"".join(map(archive.read, archive.namelist()))
    words = ("Telltale", sent.study_code, "erythroleukoplakia", "Erythroleuko", "refer_suspicious")
    secrets = [*map(str.encode, words), clinic.server.key.recovery_code.encode()]
    secrets += [PICTURES[name][-60:-20] for name in sent.pictures]
    assert sent.id.encode() in everything
    assert [secret for secret in secrets if secret in everything] == []


def readable_with_the_key(server):
    """Every text that the server's key and its patients' keys open, wherever it lies in any file."""
    stored, texts = stored_bytes(server.settings), set()
    for name, run in set(re.findall(rb"([0-9a-f]{32}:)(?=([\w+/=]{40,}))", stored)):
        # A row's next bytes may look like base64 too, so the value's end has to be tried out.
        for end in range(40, len(run) + 1, 4):
            texts.add(server.ciphers.patient_text((name + run[:end]).decode()))
    for run in set(re.findall(rb"[\w+/=]{64,}", stored)):
        for start, length in product(range(min(len(run), 400)), (64, 108, 152)):
            with suppress(MdocError):
                texts.add(server.ciphers.decrypt(run[start : start + length].decode()))
    return "\n".join(texts - {None}).encode() + stored


def test_the_servers_key_opens_nothing_clinical_of_a_deleted_patient_in_any_file(clinic):
    phone, reviewer, score = clinic.phone(), clinic.user("reviewer"), 0.8765432
    lesion = site(pair("refer", score), anatomy="hard_palate", impression="erythroplakia", note="Telltale")
    sent = exam(lesion, month="2031-07", camp="Telltale camp", facts=ExamFacts(cancer=True))
    number = phone.send(sent)
    decide(reviewer, number, "refer_suspicious", note="Telltale review")
    phone.send(sent.replace(sites=[lesion.replace(histopathology="cancer")]))
    phone.remote.acknowledge([review.id for review in phone.reviews()])
    decide(reviewer, phone.send(kept := exam()), "refer_other", note="Stays")
    clinical = [b"Telltale", b"Hard palate", b'"erythroplakia"', b"refer_suspicious", b"suspected precancer"]
    clinical += [b"2031-07", b'"cancer":true', b"biopsy result has changed", str(score).encode()]

    readable = readable_with_the_key(clinic.server)
    assert [word for word in clinical if word not in readable] == []
    with clinic.server.database.snapshot() as backup_in_progress:  # it keeps the old rows in SQLite too
        backup_in_progress.execute(text("SELECT count(*) FROM exams"))
        phone.withdraw(sent.study_code)
        readable = readable_with_the_key(clinic.server)
    assert [word for word in (*clinical, struct.pack("<d", score)) if word in readable] == []
    assert all(word in readable for word in (b"Stays", b"refer_other", sent.study_code.encode()))
    assert clinic.files() == sorted(kept.pictures)


def test_deleting_a_merged_patient_destroys_the_keys_of_both_records(clinic):
    former, phone = telltale_exam(clinic), clinic.phone()
    phone.send(merged := exam(former_codes=[former.study_code]))
    assert b"Telltale review" in readable_with_the_key(clinic.server)
    phone.withdraw(merged.study_code)
    assert (clinic.files(), list(clinic.server.folder.patient_keys.iterdir())) == ([], [])


def test_a_deleted_photo_is_overwritten(clinic, tmp_path):
    clinic.phone().send(sent := exam())
    (same_blocks := tmp_path / "link").hardlink_to(next(clinic.server.settings.data.glob("pictures/*/*/*/*")))
    clinic.phone().withdraw(sent.study_code)
    assert set(same_blocks.read_bytes()) == {0}


def test_scrub_leaves_no_row_of_a_deleted_patient(clinic, settings):
    deleted, kept = (telltale_exam(clinic).sites[0].id.encode() for _ in range(2))
    assert deleted in stored_bytes(settings)
    clinic.phone().withdraw(clinic.rows("exams")[0].study_code)
    assert (
        main(["server", "scrub", f"--data={settings.data}", "--database", settings.database_url or ""]) == 0
    )
    assert [each in stored_bytes(settings) for each in (deleted, kept)] == [False, True]


def test_scrub_says_so_if_the_role_may_not_overwrite_the_log(cluster, tmp_path, capsys):
    cluster.run("CREATE ROLE ordinary LOGIN")
    url = cluster.new_database().replace("mdoc@", "ordinary@")
    cluster.run(f"ALTER DATABASE {url.rpartition('/')[2]} OWNER TO ordinary")
    with Server(Settings(tmp_path, url)) as server:
        server.prepare()
    assert main(["server", "scrub", "--data", str(tmp_path), "--database", url]) == 1
    assert "only a superuser" in capsys.readouterr().err


def test_an_exam_that_is_refused_leaves_no_key_and_destroys_none(clinic):
    kept, withdrawn = telltale_exam(clinic), telltale_exam(clinic)
    phone = clinic.phone()
    phone.withdraw(withdrawn.study_code)
    assert phone.announce(withdrawn).status_code == 403
    assert phone.announce(kept.replace(study_code=random_code(3))).status_code == 422
    assert len(list(clinic.server.folder.patient_keys.iterdir())) == 1
    assert damage.check(clinic.server) == []


def test_without_the_patients_keys_an_urgent_sites_row_looks_like_a_healthy_ones(clinic):
    phone, flagged = clinic.phone(), RedFlags.all_no().replace(ulcer="yes")
    phone.send(exam(site(pair("no_referral", 0.01), impression="normal")))
    phone.send(exam(site(pair("refer", 0.99), impression="suspected_cancer"), red_flags=flagged))

    def visible(value):
        return len(value) if re.match(r"[0-9a-f]{32}:", str(value)) else value

    with clinic.server.database.reading() as db:
        healthy, urgent = db.exec_driver_sql("SELECT * FROM sites").mappings()
    differing = {name for name in healthy if visible(healthy[name]) != visible(urgent[name])}
    assert differing == {"id", "exam_id", "uid", "queued", "evidence"}  # the last is a digest of random ids


def test_no_digest_in_clear_tells_the_biopsy_of_a_site_without_photos(clinic):
    for biopsy in ("benign", "cancer"):
        clinic.phone().send(exam(SharedSite(anatomy="lip", histopathology=biopsy)))
    first, second = clinic.rows("sites")
    assert first.evidence == second.evidence


def test_a_deletion_that_was_cut_short_after_its_commit_is_finished_at_the_next_start(clinic, monkeypatch):
    sent, server = telltale_exam(clinic), clinic.server
    with monkeypatch.context() as patch:
        patch.setattr(server, "finish_erasing", lambda: None)
        clinic.phone().withdraw(sent.study_code)
    assert clinic.files()
    server.prepare()
    assert (clinic.files(), list(server.ciphers.patients.folder.iterdir())) == ([], [])


def test_a_new_machine_needs_the_recovery_code_once(tmp_path, monkeypatch, capsys):
    def mdoc_server(line):
        status = main(["server", *line.split()])
        return status, "".join(capsys.readouterr())

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "old machine"))
    with running(Settings(tmp_path / "data", simulated=True)) as clinic:
        telltale_exam(clinic)
    (key,) = tmp_path.glob("old machine/mdoc/*/*")
    assert key.stat().st_mode & 0o777 == 0o600
    assert "Run mdoc server recovery-code" in mdoc_server("backup backup.zip --data data")[1]
    code = re.search(r"(\w{4}-){7}\w{4}", mdoc_server("recovery-code --data data")[1])[0]
    assert mdoc_server("backup backup.zip --data data --overwrite") == (0, "backup.zip: 1 exams, encrypted\n")

    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "new machine"))
    for line, told in (
        ("restore backup.zip --data new", "--recovery-code"),
        (f"restore backup.zip --data new --recovery-code {code[::-1]}", "not this server's recovery code"),
        ("check --data data", "--recovery-code"),
    ):
        status, printed = mdoc_server(line)
        assert (status, told in printed) == (1, True)
    assert not (tmp_path / "new machine").exists()
    assert mdoc_server(f"restore backup.zip --data new --recovery-code {code.lower()}")[0] == 0
    assert mdoc_server("check --data new") == mdoc_server("check --data data") == (0, "Nothing is damaged.\n")


def test_the_key_can_be_named_or_come_from_systemd_but_never_lies_with_the_data(tmp_path, monkeypatch):
    def key_id(settings):
        with Server(settings) as server:
            return server.prepare().key.id

    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "data" / "home"))
    settings, named = Settings(tmp_path / "data"), tmp_path / "etc" / "mdoc.key"
    with pytest.raises(MdocError, match="would lie with the data"):
        key_id(settings)
    made = key_id(replace(settings, key_file=named))
    assert key_id(settings) == made
    named.rename(tmp_path / "mdoc-key")
    with pytest.raises(MdocError, match="key is not at"):
        key_id(settings)
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    assert key_id(settings) == made
    for content, told in ((b"0123" * 8, "another server's key"), (b"\xff short", "holds no key")):
        named.write_bytes(content)
        with pytest.raises(MdocError, match=told):
            key_id(replace(settings, key_file=named))


def format_1_folder(settings):
    """The released fixture, and on PostgreSQL its rows, as the release would have left them there."""
    shutil.rmtree(settings.data, ignore_errors=True)
    with ZipFile(FORMAT_1 / "folder.zip") as archive:
        archive.extractall(settings.data)
    (next(settings.data.glob("pictures/*/*/*")) / ".0123456789abcdef.partial").write_bytes(b"JFIF")
    if settings.database_url:
        with (
            Server(Settings(settings.data)) as old,
            Server(settings) as new,
            old.database.reading() as source,
            new.database.setting_up() as db,
        ):
            db.exec_driver_sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
            backup._load(db, FIRST_REVISION, lambda table: backup._rows(source, table))
            db.exec_driver_sql("ANALYZE")  # as autovacuum does, which copies values into the statistics
            (settings.data / "postgresql-epoch").write_text(db.scalar(text("SELECT epoch FROM installation")))
        for path in settings.data.glob("server.sqlite*"):
            path.unlink()


def test_format_1_is_encrypted_wherever_a_kill_interrupts_it(settings):
    def upgrade():
        with Server(settings) as server:
            return damage.check(server.prepare())

    format_1_folder(settings)
    assert all(word in stored_bytes(settings, write_ahead_log=False) for word in (b"JFIF", b"A fibroma"))
    for _ in killed_at_each_write(upgrade, at_least=20):
        assert upgrade() == []
        stored = stored_bytes(settings)
        assert [word for word in IN_FORMAT_1 if word in stored] == []
        format_1_folder(settings)
    check_format_1(settings)


def test_an_upgrade_leaves_nothing_plain_and_its_patients_can_be_deleted_as_thoroughly(settings):
    format_1_folder(settings)
    with running(settings) as clinic:
        stored = stored_bytes(settings)
        assert [word for word in IN_FORMAT_1 if word in stored] == []
        assert [entry.detail for entry in clinic.rows("audit", action="decided")] == ["refer_other"]
        for study_code in {row.study_code for row in clinic.rows("exams")}:
            clinic.phone().withdraw(study_code)
        readable = readable_with_the_key(clinic.server)
    assert [word for word in IN_FORMAT_1 if word in readable] == []


def test_a_restore_of_format_1_writes_nothing_plain(settings):
    restore(settings, FORMAT_1 / "backup.zip")
    stored = stored_bytes(settings, write_ahead_log=False)
    assert [word for word in IN_FORMAT_1 if word in stored] == []
