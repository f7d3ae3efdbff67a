"""Trace the LED's light through the tube onto the tissue: python hardware/optics.py

Sizes are millimetres. z runs along the tube from the heat sink. The spacings are read from case.scad.
"""

import json
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Rays = NDArray[np.float64]  # one row of x, y and z for each ray

RAYS = 1_000_000
FIELD, CELL = (25, 34), 5  # the camera's field, whose long side points to the tube, and a grid's cell
CONDENSER_INDEX, BK7_INDEX = 1.537, 1.530  # B270 and N-BK7 glass, at 405 nm
CONDENSER_THICKNESS, CONCAVE_RADIUS, CONCAVE_THICKNESS = 12.0, 25.8, 3.0
TRANSMISSION = 0.75  # assumed: four uncoated faces of glass, and the band-pass filter


class Surface(NamedTuple):
    vertex: float
    index_after: float
    radius: float = np.inf
    conic: float = 0
    fourth_power: float = 0

    def sag(self, from_axis: Rays) -> Rays:
        bend = from_axis / self.radius
        root = np.sqrt(np.clip(1 - (1 + self.conic) * bend**2, 0, None))
        return from_axis * bend / (1 + root) + self.fourth_power * from_axis**4


def case(name: str) -> NDArray[np.float64]:
    """Return one of the sizes at the top of case.scad."""
    found = re.search(rf"^{name} = ([^;]+);", Path(__file__).with_name("case.scad").read_text(), re.M)
    return np.array(json.loads(found[1]), float)


def surfaces() -> list[Surface]:
    """The condenser (a Thorlabs ACL2520U), then the concave lens. The filter is flat, and is left out."""
    rims, gaps = case("optics"), case("gaps")
    front = gaps.sum() + rims.sum()
    return [
        Surface(gaps[2], CONDENSER_INDEX),
        Surface(gaps[2] + CONDENSER_THICKNESS, 1, -10.462, -0.6265, -1.5e-5),
        Surface(front - CONCAVE_THICKNESS, BK7_INDEX, -CONCAVE_RADIUS),
        Surface(front, 1),
    ]


def refract(at: Rays, along: Rays, surface: Surface, index: float) -> tuple[Rays, Rays]:
    """Carry rays to a surface and through it, and drop those that the tube or total reflection stops."""

    def slope(from_axis: Rays) -> Rays:
        return (surface.sag(from_axis + 1e-4) - surface.sag(from_axis)) / 1e-4

    for _ in range(12):  # Newton's method
        from_axis = np.hypot(at[:, 0], at[:, 1])
        normal = np.column_stack([-at[:, :2] * (slope(from_axis) / from_axis)[:, None], np.ones(len(at))])
        short = surface.vertex + surface.sag(from_axis) - at[:, 2]
        at = at + along * np.clip(short / (along * normal).sum(axis=1), -5, 5)[:, None]
    normal /= np.linalg.norm(normal, axis=1, keepdims=True)
    ratio, cosine = index / surface.index_after, (along * normal).sum(axis=1)
    cosine_after_squared = 1 - ratio**2 * (1 - cosine**2)
    clear = case("optics_diameter") / 2 - case("ledge")
    kept = (from_axis < clear) & (np.abs(short) < 0.01) & (cosine_after_squared > 0)
    bend = np.sqrt(cosine_after_squared[kept]) - ratio * cosine[kept]
    return at[kept], ratio * along[kept] + bend[:, None] * normal[kept]


def irradiance(
    source_side: float = 3.0, source_height: float = 2.5, nearer: float = 0, beam_degrees: float = 120
) -> NDArray[np.float64]:
    """Return mW/cm² in each cell of the field, for each watt of a square source.

    `source_height` is above the heat sink. `nearer` moves the tissue towards the camera.
    `beam_degrees` is the LED's whole angle at half its intensity: 120 is a Lambertian source.
    """
    random = np.random.default_rng(0)
    at = np.column_stack([random.uniform(-0.5, 0.5, (RAYS, 2)) * source_side, np.full(RAYS, source_height)])
    # The intensity follows this power of the cosine of the angle from the axis.
    power = np.log(0.5) / np.log(np.cos(np.radians(beam_degrees / 2)))
    sine = np.sqrt(1 - random.uniform(size=RAYS) ** (2 / (power + 1)))
    turn = random.uniform(0, 2 * np.pi, RAYS)
    along = np.column_stack([sine * np.cos(turn), sine * np.sin(turn), np.sqrt(1 - sine**2)])
    index = 1.0
    for surface in surfaces():
        at, along = refract(at, along, surface, index)
        index = surface.index_after

    # As case.scad places the tube: beyond the phone's top edge, and aimed at the camera's axis.
    collar = case("optics_diameter") + 2 * case("play") + 2 * case("wall") + 14
    aside = case("camera")[1] + collar / 2 - 1
    reach = case("working_distance") - case("ledge") - case("emission_filter")[1]
    tilt = np.arctan2(aside, reach)
    ahead, up = np.array([0, np.sin(tilt), np.cos(tilt)]), np.array([0, np.cos(tilt), -np.sin(tilt)])
    centre = (
        np.array([0, 0, surfaces()[-1].vertex + case("ledge") + np.hypot(aside, reach) - 8]) - nearer * ahead
    )
    landed = at + along * ((centre - at) @ ahead / (along @ ahead))[:, None] - centre
    cells = [round(side / CELL) for side in FIELD]
    counts = np.histogram2d(landed[:, 0], landed @ up, cells, [(-side / 2, side / 2) for side in FIELD])[0]
    return 1000 * TRANSMISSION * counts / RAYS / (np.prod(FIELD) / 100 / counts.size)


if __name__ == "__main__":
    print("Source's side and height, mm | Middle, mW/cm² for each watt | Least light, of the most")
    for side, height in (3, 2.5), (2, 2.5), (4, 2.5), (3, 1), (3, 4):
        light = irradiance(side, height)
        print(f"{side}, {height} | {light[2, 3]:.1f} | {light.min() / light.max():.0%}")
    light = irradiance(beam_degrees=60)
    print(f"3, 2.5, with a beam of 60 degrees | {light[2, 3]:.1f} | {light.min() / light.max():.0%}")
    print(f"20 mm too near: {irradiance(nearer=20).max() / irradiance().max():.2f} times as much")
