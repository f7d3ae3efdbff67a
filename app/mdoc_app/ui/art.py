"""Icons and rounded shapes, drawn once with OpenCV and kept as white textures that any colour can tint."""

from functools import cache

import cv2
import numpy as np
from kivy.graphics.texture import Texture
from numpy.typing import NDArray

# On a 24-unit grid, strokes apart by ";". A stroke is a line through x y pairs, "arc x y radius from to"
# in clockwise degrees, or "dot x y radius".
_RING = "arc 12 12 9 0 360"
ICONS = {
    "add": "12 5 12 19; 5 12 19 12",
    "alert": "8 3 16 3 21 8 21 16 16 21 8 21 3 16 3 8 8 3; 12 7.5 12 12.5; dot 12 16.3 1.2",
    "back": "19 12 5 12; 11 6 5 12 11 18",
    "backup": "3 4 21 4 21 9 3 9 3 4; 5 9 5 20 19 20 19 9; 10 13 14 13",
    "battery": "2 7 19 7 19 17 2 17 2 7; 22 10.5 22 13.5; 6 10.5 6 13.5; 10 10.5 10 13.5",
    "camera": "3 7 7.5 7 9.5 4 14.5 4 16.5 7 21 7 21 20 3 20 3 7; arc 12 13 3.5 0 360",
    "check": "5 12.5 10 17.5 19 7",
    "clock": f"{_RING}; 12 7 12 12 15.5 14",
    "close": "6 6 18 18; 18 6 6 18",
    "done": f"{_RING}; 8 12.3 11 15.3 16 9.3",
    "edit": "4 20 5 15.5 16 4.5 19.5 8 8.5 19 4 20; 13.5 7 17 10.5",
    "eyewear": "arc 6.5 15 4 0 360; arc 17.5 15 4 0 360; 10.5 14 13.5 14; 2.5 14 5 6 7 6; 21.5 14 19 6 17 6",
    "file": "5 3 14 3 19 8 19 21 5 21 5 3; 14 3 14 8 19 8; 9 13 15 13; 9 17 15 17",
    "folder": "3 5 9.5 5 11.5 8 21 8 21 19 3 19 3 5",
    "hands-free": "3 8 3 3 8 3; 16 3 21 3 21 8; 21 16 21 21 16 21; 8 21 3 21 3 16; arc 12 12 3.5 0 360",
    "image": "3 4 21 4 21 20 3 20 3 4; dot 8.5 9.5 1.6; 5 20 15 11 21 16.5",
    "info": f"{_RING}; 12 11.5 12 16.5; dot 12 7.8 1.2",
    "light": "13 2.5 4.5 13.5 11.5 13.5 11 21.5 19.5 10.5 12.5 10.5 13 2.5",
    "lock": "5 11 19 11 19 21 5 21 5 11; 8 11 8 7.5; 16 11 16 7.5; arc 12 7.5 4 180 360",
    "logo": "arc 12 12 9.5 -40 220; arc 12 12 5 0 360; dot 12 12 1.7; dot 12 2.5 1.5",
    "model": "12 3 21 8 12 13 3 8 12 3; 3 12.5 12 17.5 21 12.5; 3 16.5 12 21.5 21 16.5",
    "next": "9.5 6 15.5 12 9.5 18",
    "person": "arc 12 8 4 0 360; arc 12 22.5 8 195 345",
    "retake": "arc 12 12 8 205 520; 4 4 4 9 9 9",
    "route": "arc 6 19 2.5 0 360; arc 18 5 2.5 0 360; 8.5 19 16.5 19; arc 16.5 15.5 3.5 -90 90;"
    "16.5 12 7.5 12; arc 7.5 8.5 3.5 90 270; 7.5 5 15.5 5",
    "ruler": "2.5 8 21.5 8 21.5 16 2.5 16 2.5 8; 7 8 7 12; 12 8 12 12; 17 8 17 12",
    "save": "12 4 12 15; 7.5 10.5 12 15 16.5 10.5; 4 16 4 20 20 20 20 16",
    "search": "arc 10.5 10.5 6.5 0 360; 15.5 15.5 20.5 20.5",
    "server": "3 4 21 4 21 10 3 10 3 4; 3 14 21 14 21 20 3 20 3 14; dot 7 7 1; dot 7 17 1",
    "settings": "3 7 12 7; 18 7 21 7; arc 15 7 3 0 360; 3 17 6 17; 12 17 21 17; arc 9 17 3 0 360",
    "share": "12 15 12 3.5; 7.5 8 12 3.5 16.5 8; 5 13 5 20.5 19 20.5 19 13",
    "warning": "12 3.5 22 20 2 20 12 3.5; 12 10 12 13.6; dot 12 16.8 1.1",
}
_FINE = 4  # shapes are drawn this many times too large, and averaged down


def texture_of(pixels: NDArray[np.uint8], reuse: Texture | None = None) -> Texture:
    """An RGB or RGBA array as a texture, written into `reuse` if that has the right size."""
    height, width, channels = pixels.shape
    layout = "rgba"[:channels]
    if reuse is None or tuple(reuse.size) != (width, height):
        reuse = Texture.create(size=(width, height), colorfmt=layout)
        reuse.flip_vertical()
    reuse.blit_buffer(pixels.tobytes(), colorfmt=layout, bufferfmt="ubyte")
    return reuse


def _white(coverage: NDArray[np.uint8]) -> Texture:
    alpha = cv2.resize(coverage, None, fx=1 / _FINE, fy=1 / _FINE, interpolation=cv2.INTER_AREA)
    return texture_of(np.dstack([np.full((*alpha.shape, 3), 255), alpha]).astype(np.uint8))


@cache
def icon(name: str, side: int) -> Texture:
    sheet = np.zeros((side * _FINE, side * _FINE), np.uint8)
    unit = side * _FINE / 24
    for stroke in ICONS[name].split(";"):
        words = stroke.split()
        numbers = np.array([word for word in words if not word.isalpha()], float)
        width = numbers[2] * 2 if words[0] == "dot" else 1.9
        if words[0] == "arc":
            angles = np.radians(np.linspace(numbers[3], numbers[4], 48))
            points = numbers[:2] + numbers[2] * np.stack([np.cos(angles), np.sin(angles)], axis=1)
        else:
            points = np.tile(numbers[:2], (2, 1)) if words[0] == "dot" else numbers.reshape(-1, 2)
        cv2.polylines(sheet, [(points * unit).round().astype(np.int32)], False, (255,), round(width * unit))
    return _white(sheet)


def _reach(radius: int) -> NDArray[np.float64]:
    """Distance from the middle two rows and columns, which are the ones that a BorderImage stretches."""
    offsets = np.abs(np.arange((radius + 1) * 2 * _FINE) + 0.5 - (radius + 1) * _FINE) / _FINE - 1
    return np.asarray(np.hypot(*np.meshgrid(offsets.clip(0), offsets.clip(0))))


@cache
def corners(radius: int, stroke: int = 0) -> Texture:
    """Stretches to any rounded rectangle: filled, or with `stroke` just its edge."""
    reach = _reach(radius)
    return _white(((reach <= radius) & (reach >= (radius - stroke if stroke else 0))).astype(np.uint8) * 255)


@cache
def notches(radius: int) -> Texture:
    """What rounding takes off a rectangle, to paint over the corners of a photo."""
    return _white((_reach(radius) > radius).astype(np.uint8) * 255)
