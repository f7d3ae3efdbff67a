import os

import pytest

from mdoc.files import atomic_file, write_atomically


def test_a_file_and_each_new_name_on_the_way_to_it_reach_the_disk(tmp_path, monkeypatch):
    synced = set()
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.add(os.fstat(descriptor).st_ino))
    path = tmp_path / "exams/1/wl.jpg"
    write_atomically(path, b"photo")
    assert synced == {each.stat().st_ino for each in (path, path.parent, tmp_path / "exams", tmp_path)}


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(tmp_path):
    def fail_halfway():
        with atomic_file(tmp_path / "letter.pdf") as file:
            file.write(b"new")
            raise OSError("the disk is full")

    (tmp_path / "letter.pdf").write_bytes(b"old")
    with pytest.raises(OSError, match="full"):
        fail_halfway()
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_an_error_names_the_file_that_was_asked_for(tmp_path):
    (tmp_path / "results").touch()
    with pytest.raises(NotADirectoryError) as refusal:
        write_atomically(tmp_path / "results/risks.csv", b"")
    assert refusal.value.filename == str(tmp_path / "results/risks.csv")
