"""The self-test finds what is broken, and neither its report nor a crash's note names a patient."""

import subprocess
import sys

import pytest

from mdoc.records.vault import keys
from mdoc_app.hosts.crashes import last_crash
from mdoc_app.self_test import SelfTest

CRASH = """
import os, sys, threading
from pathlib import Path
from mdoc_app.hosts.crashes import record_in

def examine():
    {}

record_in(Path(sys.argv[1]))
{}
"""


@pytest.mark.slow
def test_it_passes_on_a_sound_device_and_leaves_nothing_behind(simulated_host, practice, tmp_path):
    (drive := tmp_path / "drive").mkdir()
    practice.prefer(backup_folder=str(drive))
    test = SelfTest(simulated_host, practice)
    findings = [test.run(title) for title in test.checks]
    assert [(each.title, each.passed) for each in findings if not each.passed] == [("Large model", None)]
    assert [*drive.iterdir(), *simulated_host.folder.glob("self-test*")] == []
    assert "Simulated patient" not in test.report(findings)


def test_it_finds_an_unplugged_light_a_lost_drive_and_missing_cryptography(
    simulated_host, practice, monkeypatch
):
    test = SelfTest(simulated_host, practice)
    simulated_host.simulation.board.plugged_in = False
    practice.prefer(backup_folder=str(simulated_host.folder / "no such drive"))
    findings = [test.run("The light's USB link"), test.run("Backup, read back")]
    monkeypatch.setattr(keys, "Scrypt", None)
    assert test.report([*findings, test.run("Keys")]).count("[FAIL]") == 3


@pytest.mark.parametrize(
    ("fault", "start", "kind"),
    [
        ("raise KeyError(sys.argv[2])", "examine()", "KeyError"),
        ("raise KeyError(sys.argv[2])", "threading.Thread(target=examine).start()", "KeyError"),
        ("os.abort()", "examine()", "Aborted"),
    ],
)
def test_a_crash_is_noted_with_its_place_and_without_its_message(tmp_path, fault, start, kind):
    for script in CRASH.format(fault, start), CRASH.format("pass", ""):  # it crashes, and is started again
        subprocess.run([sys.executable, "-c", script, tmp_path, "Ana Patient"], cwd=tmp_path, check=False)
    note = last_crash(tmp_path)
    assert (kind in note, "in examine" in note, "Ana" in note) == (True, True, False)
