"""Every `mdoc cohort` command at its defaults, and the calculator, on synthetic cohorts of three sizes."""

import argparse
import json
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import httpx

from benchmarks.cost import cost
from benchmarks.table import print_paragraph, print_table

COMMANDS = [
    "simulate t.csv --patients {patients} --seed 7",
    "describe t.csv --outcome cancer",
    "classify t.csv --outcome cancer --out classify",
    "survival t.csv --time months --event cancer --out survival",
    "nomogram t.csv --time months --event cancer --out nomogram",
    "predict classify t.csv --out risks.csv",
    "validate classify t.csv --out validate",
]


def time_calculator(folder: str) -> dict[str, str]:
    with zipfile.ZipFile(Path(folder, "survival/model.mdoc-cohort")) as model:
        predictors = json.loads(model.read("manifest.json"))["predictors"]
    patient = {
        f"f{i}": (predictor["levels"] or [predictor["low"]])[0] for i, predictor in enumerate(predictors)
    }
    upload = {"table": ("t.csv", Path(folder, "t.csv").read_bytes())}
    command = [sys.executable, "-m", "mdoc", "cohort", "serve", "survival", "--port", "0"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            with httpx.Client(
                base_url=server.stdout.readline().strip(), timeout=60, trust_env=False
            ) as client:
                client.get("/")
                answers = {
                    "Calculator, one patient": client.post("/", data=patient),
                    "Calculator, the whole table": client.post("/table", files=upload),
                }
        finally:
            server.terminate()
    return {
        name: f"{answer.raise_for_status().elapsed.total_seconds():.2f} s" for name, answer in answers.items()
    }


def time_all(patients: int) -> dict[str, str]:
    """Return a table cell for each command, and for each of the calculator's answers."""
    cells = {}
    with tempfile.TemporaryDirectory() as folder:
        for line in COMMANDS:
            arguments = line.format(patients=patients).split()
            print(f"{patients:,} patients: {arguments[0]}", file=sys.stderr, flush=True)
            cells[f"`{arguments[0]}`"] = cost("cohort", *arguments, folder=folder)
        return cells | time_calculator(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patients", nargs="*", type=int, default=[200, 700, 7000])
    results = {f"{patients:,} patients": time_all(patients) for patients in parser.parse_args().patients}
    print_paragraph(
        "Each `mdoc cohort` command at its defaults, from start to exit, on synthetic patients with 22 "
        "predictors. The memory is that of the largest process."
    )
    names = next(iter(results.values()))
    print_table(
        ("Command", *results), ((name, *(cells[name] for cells in results.values())) for name in names)
    )


if __name__ == "__main__":
    main()
