"""What one `mdoc` command costs, from its start to its exit."""

import subprocess
import sys
from pathlib import Path

# On Linux a child's peak memory starts at that of the process that forked it, so a small one does that.
_WATCH = (
    "import resource, subprocess, sys, time; start = time.perf_counter(); "
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
    "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def seconds_and_megabytes(*arguments: object, folder: Path | str | None = None) -> tuple[float, float]:
    """Run Python with these arguments. Return its time, and the peak memory of its largest process."""
    command = [sys.executable, "-c", _WATCH, sys.executable, *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    seconds, peak = done.stdout.split()
    return float(seconds), int(peak) / 1024


def cost(*arguments: object, folder: Path | str | None = None) -> str:
    """The time and peak memory of `mdoc` with these arguments, as a table's cell."""
    seconds, megabytes = seconds_and_megabytes("-m", "mdoc", *arguments, folder=folder)
    return f"{seconds:.2f} s, {megabytes:,.0f} MB"
