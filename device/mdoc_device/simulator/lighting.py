"""How a surface looks under each light. Colours are sRGB in 0..1, chosen by eye: this is no tissue optics."""

from enum import StrEnum

import cv2
import numpy as np
from numpy.typing import NDArray

from mdoc_device.simulator.anatomy import Surface
from mdoc_device.simulator.canvas import Canvas, Plane, mix, ramp

BLOOD_DIMS_AF = 0.62  # haemoglobin absorbs 405 nm strongly, so vessels are darker in AF than in WL


class Light(StrEnum):
    """The light source of a simulated photo."""

    FLASH = "flash"
    LED = "led"  # 405 nm, seen through the long-pass filter
    ROOM = "room"


def illuminate(
    canvas: Canvas, surface: Surface, light: Light, random: np.random.Generator
) -> NDArray[np.uint8]:
    """Return the picture without noise. `random` sets its exposure, colour cast and light direction."""
    per_mm = 1 / (8 * canvas.pixel_mm)
    lean_x, lean_y = random.normal(0, 0.1, 2).tolist()
    slope_x = np.asarray(cv2.Sobel(surface.height, cv2.CV_32F, 1, 0, scale=per_mm, delta=lean_x), np.float32)
    slope_y = np.asarray(cv2.Sobel(surface.height, cv2.CV_32F, 0, 1, scale=per_mm, delta=lean_y), np.float32)
    tilt = slope_x * slope_x + slope_y * slope_y
    beam_x, beam_y = random.normal(0, 2.5, 2).tolist()
    off_axis = (canvas.x - beam_x) ** 2 + (canvas.y - beam_y) ** 2
    # Light spreads under the surface, which softens the shading and reddens the shadows.
    facing = 0.36 + 0.66 * (1 + 0.26 * np.clip(slope_y, -2, 2)) / np.sqrt(1 + tilt)
    shade = surface.shade * canvas.blur(facing, 0.09)
    gains = (255 * random.uniform(0.88, 1.04) * random.normal(1, 0.022, 3)).tolist()

    if light is Light.LED:
        shade *= 0.3 + 0.7 / (1 + off_axis * (1 / 900))
        channels: list[Plane] = [colour * shade for colour in _fluorescence(surface)]
    else:
        shade *= 0.72 + 0.28 / (1 + off_axis * (1 / 600))
        red, green, blue = _reflectance(surface)
        deep = shade * np.minimum(0.62 + 0.42 * shade + 0.15 * surface.enamel, 1)
        channels = [red * shade, green * deep, blue * deep]
        if light is Light.FLASH:
            glare = _glare(canvas, surface, slope_x, slope_y, random)
            channels = [mix(channel, 1.1, glare) for channel in channels]
        else:
            gains = [gain * warmth for gain, warmth in zip(gains, (0.62, 0.6, 0.52), strict=True)]
    planes = [cv2.convertScaleAbs(channel, alpha=gain) for channel, gain in zip(channels, gains, strict=True)]
    return np.asarray(cv2.merge(planes), np.uint8)


def _glare(
    canvas: Canvas, surface: Surface, slope_x: Plane, slope_y: Plane, random: np.random.Generator
) -> Plane:
    """Saliva mirrors the flash wherever the surface happens to face it."""
    turn = random.uniform(0, 2 * np.pi)
    miss = (slope_x - 0.3 * float(np.cos(turn))) ** 2 + (slope_y - 0.3 * float(np.sin(turn))) ** 2
    wet = ramp(surface.shade, 0.4, 0.9) * (1 - 0.85 * surface.skin)
    glints = canvas.blur(ramp(miss, float(random.uniform(0.002, 0.005)), 0), 0.035)
    return np.asarray(np.minimum(wet * (1.25 * glints + 0.16 / (1 + miss * 40)), 1))


def _reflectance(surface: Surface) -> list[Plane]:
    keratin = np.minimum(surface.keratin, 0.92)
    pigmented = surface.melanin.any()
    channels = []
    for pale, blood, vein, melanin, white, fibrin, enamel, stain, skin in (
        (0.99, 0.135, 0.36, 0.72, 0.95, 0.94, 0.94, 0.06, 0.90),
        (0.86, 0.480, 0.17, 0.72, 0.86, 0.83, 0.91, 0.21, 0.70),
        (0.82, 0.430, 0.00, 0.80, 0.84, 0.70, 0.86, 0.42, 0.60),
    ):
        colour: Plane = pale * np.exp(-blood * surface.blood - vein * surface.veins)
        colour = mix(mix(colour, white, keratin), fibrin, surface.fibrin)
        if pigmented:
            colour = mix(colour, skin, surface.skin) * np.exp(-melanin * surface.melanin)
        channels.append(mix(colour, enamel - stain * surface.stain, surface.enamel))
    return channels


def _fluorescence(surface: Surface) -> list[Plane]:
    absorbed = BLOOD_DIMS_AF * (surface.blood - 1) + 0.4 * surface.veins + 0.75 * surface.melanin
    glow = 0.58 * surface.glow * np.exp(-absorbed) * (1 - 0.45 * surface.skin)
    glow = mix(mix(glow, 0.5, surface.fibrin), 1.1 - 0.3 * surface.stain, surface.enamel)
    # Tissue that loses fluorescence loses more green than red, so its red/green ratio rises.
    pale = glow * glow
    return [
        0.075 + 0.27 * glow + 0.26 * pale + 0.5 * surface.porphyrin + 0.1 * surface.enamel,
        0.02 + glow * (1 - 0.25 * surface.porphyrin),
        0.03 + (0.26 * glow + 0.33 * pale) * (1 - 0.6 * surface.porphyrin) + 0.12 * surface.enamel,
    ]
