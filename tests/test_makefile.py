import os
import subprocess
from pathlib import Path

import pytest

MAKEFILE = Path(__file__).parents[1] / "Makefile"


@pytest.mark.parametrize("target", [".venv/plain", ".venv/full"])
def test_an_install_by_hand_makes_the_next_run_follow_the_clone_again(tmp_path, target):
    def write(name, second):
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (second, second))

    def planned():
        return subprocess.check_output(["make", "--dry-run", "-f", MAKEFILE, target], cwd=tmp_path, text=True)

    (tmp_path / ".venv/bin").mkdir(parents=True)
    for name in "pyproject.toml", "constraints.txt", ".venv/bin/uv", ".venv/bin/mdoc":
        write(name, 1000)
    write(target, 2000)
    assert "--editable" not in planned()
    write(".venv/bin/mdoc", 3000)  # as `pip install ".[app]"` does
    assert "--editable" in planned()
