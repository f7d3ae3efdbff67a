"""Time and peak memory of the `mdoc calibrate` commands, on photos of three sizes."""

import tempfile
from pathlib import Path

import cv2

from benchmarks.cost import cost
from benchmarks.table import print_paragraph, print_table
from mdoc.photo import Photo, encode_jpeg
from mdoc_device.calibration.measures.measurement import Check
from mdoc_device.calibration.procedure.simulated import SimulatedBench
from mdoc_device.simulator import FULL_SIZE

MEGAPIXELS = (2, 8, 80)
MEASUREMENTS = (
    "resolution resolution.jpg --group 0",
    "mtf mtf.jpg",
    "scale scale.jpg",
    "depth depth_-6.jpg depth_0.jpg depth_6.jpg --group 0",
    "evenness af_evenness.jpg --light af",
)


def photograph(check: Check) -> bytes:
    bench = SimulatedBench(size=FULL_SIZE)
    bench.procedure("benchmark", checks=[check])
    fluorescence = check is Check.AF_EVENNESS
    bench.board.brightness = 1 if fluorescence else 0
    return bench.camera.photograph(flash=not fluorescence).jpeg


def write_photos(folder: Path) -> None:
    """Photograph the simulated bench at 8 MP, and write a resized copy into a folder for each size."""
    checks = (Check.RESOLUTION, Check.MTF, Check.SCALE, Check.AF_EVENNESS)
    photos = {check: Photo.open(photograph(check)) for check in checks}
    for megapixels in MEGAPIXELS:
        (sized := folder / str(megapixels)).mkdir()
        scale = (megapixels / 8) ** 0.5
        for check, photo in photos.items():
            pixels = cv2.resize(photo.pixels(), None, fx=scale, fy=scale)
            (sized / f"{check}.jpg").write_bytes(encode_jpeg(pixels, simulated=True))
        for offset in (-6, 0, 6):
            (sized / f"depth_{offset}.jpg").hardlink_to(sized / "resolution.jpg")


def measurement_row(command: str, folder: Path) -> list[str]:
    words = command.split()
    return [f"`{words[0]}`", *(cost("calibrate", *words, folder=folder / str(size)) for size in MEGAPIXELS)]


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_photos(folder)
        print_paragraph(
            "Time and peak memory of each `mdoc calibrate` command, from start to exit, on photos of the "
            "simulated bench. `depth` reads three photos, and the others one."
        )
        print_table(
            ["Command", *(f"{size} MP" for size in MEGAPIXELS)],
            (measurement_row(command, folder) for command in MEASUREMENTS),
        )
        whole = cost("calibrate", "--simulate", folder=folder)
        morning = cost(
            "calibrate", "morning", "--simulate", "--profile", "calibration/profile.json", folder=folder
        )
        print_paragraph(
            f"With 2 MP photos, a whole simulated calibration takes {whole}, and a morning check {morning}. "
            "Both include drawing the photos."
        )


if __name__ == "__main__":
    main()
