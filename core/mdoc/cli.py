"""The `mdoc` command. Subcommands are named as strings, and one is loaded only when it is called."""

import io
import os
import sys
import warnings

from cyclopts import App, Parameter

from mdoc import __version__
from mdoc.errors import MdocError

# name: (function or cyclopts App, the extra that it needs, summary)
COMMANDS = {
    "demo": ("mdoc_device.demo:demo", None, "Run one simulated exam, from capture to referral."),
    "score": ("mdoc.scoring.command:score", None, "Score a photo, a folder of photos or a dataset."),
    "model": ("mdoc.scoring.large.command:app", None, "Get the large model, or read a model's card."),
    "simulate": ("mdoc_device.simulator.command:simulate", None, "Write a dataset of simulated pairs."),
    "dataset": ("mdoc.datasets.command:app", None, "Audit a dataset, or bring in annotations."),
    "adapt": ("mdoc_training.adapt.command:adapt", None, "Fit a model to a clinic's own photos."),
    "train": ("mdoc_training.classifier.command:train", "train", "Train a model, or fine-tune one."),
    "segmenter": (
        "mdoc_export.command:segmenter",
        "train",
        "Train the mucosa outliner on a dataset's masks.",
    ),
    "export": ("mdoc_export.command:export", "train", "Turn a training run into a verified bundle."),
    "evaluate": ("mdoc_training.report.imaging.command:evaluate", "train", "Validate a model on a dataset."),
    "app": ("mdoc_app.command:app", "app", "Open the dentist's app."),
    "device": ("mdoc_device.command:app", None, "List, query and flash the light, or capture a pair."),
    "calibrate": ("mdoc_device.calibration.command:app", None, "Measure a device, and certify it."),
    "server": ("mdoc_server.command:app", "server", "Run and look after the clinic server."),
    "cohort": ("mdoc_training.cohort.command:app", "cohort", "Risk models from patient tables."),
}


def main(arguments: list[str] | None = None) -> int:
    """Run a command and give its exit status. A command fails by raising MdocError or returning a status."""
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows cannot hold every name
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.filterwarnings("ignore", module=r"PIL\.")  # of odd metadata; a damaged photo gets our own error
    app = App(
        name="mdoc",
        help="White-light and autofluorescence imaging for oral cancer referral. Research software.",
        version=__version__,
        default_parameter=Parameter(negative=()),
        result_action="return_int_as_exit_code_else_zero",
    )
    for name, (target, _, summary) in COMMANDS.items():
        app.command(target, name=name, help=summary)
    try:
        return int(app(arguments))
    except MdocError as error:
        message = str(error)
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except ImportError as error:
        extra = COMMANDS[arguments[0]][1]
        if extra is None:
            raise
        message = f'{error.__cause__ or error}: in the mDOC folder, run pip install ".[{extra}]"'
    print(f"mdoc: {message}", file=sys.stderr)
    return 1
