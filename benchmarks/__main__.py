"""Run the benchmarks that docs/performance.md names, and write their output into it.

`python -m benchmarks` runs them all, and `python -m benchmarks server app` those whose command has one of
those words in it. The page keeps its figures for a benchmark that fails or lacks its data.
"""

import os
import platform
import re
import shlex
import subprocess
import sys
from pathlib import Path

from cpuinfo import get_cpu_info

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs/performance.md"
BLOCK = re.compile(r"<!-- python (?P<arguments>.+?) -->\n(?P<output>(?s:.*?))<!-- end -->")


def machine() -> str:
    return f"{os.cpu_count()} cores of {get_cpu_info()['brand_raw']}, with Python {platform.python_version()}"


def refresh(page: Path, words: list[str]) -> list[str]:
    """Replace the output in each chosen block. Return the commands that failed."""
    failed = []
    for arguments, _ in BLOCK.findall(page.read_text(encoding="utf-8")):
        if words and not any(word in arguments for word in words):
            continue
        print(f"python {arguments}", file=sys.stderr, flush=True)
        done = subprocess.run(
            [sys.executable, *shlex.split(arguments)], cwd=ROOT, stdout=subprocess.PIPE, encoding="utf-8"
        )
        if done.returncode:
            failed.append(f"python {arguments}")
        else:
            _write(page, arguments, f"{done.stdout.strip()}\n\nFrom `python {arguments}`, on {machine()}.")
    return failed


def _write(page: Path, arguments: str, output: str) -> None:
    def replaced(block: re.Match[str]) -> str:
        chosen = block["arguments"] == arguments
        return f"<!-- python {arguments} -->\n\n{output}\n\n<!-- end -->" if chosen else block[0]

    page.write_text(BLOCK.sub(replaced, page.read_text(encoding="utf-8")), encoding="utf-8")


if __name__ == "__main__":
    if failed := refresh(PAGE, sys.argv[1:]):
        sys.exit("These failed:\n" + "\n".join(failed))
