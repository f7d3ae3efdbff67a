"""`mdoc calibrate`: its list of commands, and the two that write a file to start from."""

from pathlib import Path

from cyclopts import App

from mdoc.errors import MdocError
from mdoc.files import refuse_to_overwrite, write_atomically
from mdoc_device.calibration.command import certify, measure
from mdoc_device.calibration.command.options import Overwrite
from mdoc_device.calibration.measures.limits import Limits

app = App(name="calibrate", help="Measure a device, and certify it.")

app.default(certify.run)
app.command(certify.run)
app.command(certify.morning)
app.command(measure.resolution)
app.command(measure.mtf)
app.command(measure.scale)
app.command(measure.depth)
app.command(measure.irradiance)
app.command(measure.evenness)
app.command(measure.leak)
app.command(measure.room_light)


@app.command
def target(out: Path = Path("mdoc-target.pdf"), *, overwrite: Overwrite = False) -> None:
    """Write the page to print, as a PDF."""
    from mdoc_device.calibration.target import printable_target  # fpdf2 is slow to load

    if out.suffix.lower() != ".pdf":
        raise MdocError(f"{out}: the target is a PDF, which prints at a known size: end its name with .pdf")
    refuse_to_overwrite(out, overwrite)
    write_atomically(out, printable_target())
    print(out)


@app.command(name="limits")
def write_limits(out: Path = Path("limits.toml"), *, overwrite: Overwrite = False) -> None:
    """Write the default limits, as a TOML file to edit and pass to --limits."""
    refuse_to_overwrite(out, overwrite)
    lines = (f"{name} = {value}  # {meaning}\n" for name, meaning, value in Limits().described())
    write_atomically(out, "".join(lines).replace("µ", "u").replace("²", "2").encode())  # safe in any editor
    print(out)
