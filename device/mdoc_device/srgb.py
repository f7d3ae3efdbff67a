"""Conversion between sRGB values and linear light (IEC 61966-2-1). Only linear light can be added."""

import numpy as np
from numpy.typing import NDArray

from mdoc_device.camera import Frame

_VALUES = np.arange(256) / 255
_LIGHT = np.where(_VALUES <= 0.04045, _VALUES / 12.92, ((_VALUES + 0.055) / 1.055) ** 2.4).astype(np.float32)
_STEPS = 2**14
_VALUE_AT = np.interp(np.linspace(0, 1, _STEPS + 1), _LIGHT, np.arange(256)).round().astype(np.uint8)


def to_light(frame: Frame) -> NDArray[np.float32]:
    """Return the linear light, from 0 to 1, of each sRGB value."""
    return _LIGHT[frame]


def from_light(light: NDArray[np.float32]) -> Frame:
    """Return the sRGB value of each amount of linear light."""
    steps: NDArray[np.uint16] = (light.clip(0, 1) * _STEPS + 0.5).astype(np.uint16)
    return _VALUE_AT[steps]
