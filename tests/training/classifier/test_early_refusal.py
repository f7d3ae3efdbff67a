import subprocess
import sys

import pytest


@pytest.mark.slow
def test_a_folder_in_use_is_refused_before_torch_is_loaded(tmp_path):
    (tmp_path / "notes.txt").touch()
    arguments = ["train", "study", "--out", str(tmp_path)]
    program = f"import sys; from mdoc.cli import main; print(main({arguments}), 'torch' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert done.stdout == "1 False\n"
    assert "already exists" in done.stderr
