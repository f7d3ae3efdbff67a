"""Lesions and their harmless look-alikes, arranged so that neither light is enough alone."""

from enum import StrEnum

import numpy as np

from mdoc_device.simulator.anatomy import Surface
from mdoc_device.simulator.canvas import Canvas, Plane, ramp
from mdoc_device.simulator.lighting import BLOOD_DIMS_AF


class Finding(StrEnum):
    """What the simulator paints at a site."""

    HEALTHY = "healthy"
    INFLAMMATION = "inflammation"  # red in WL; in AF as dark as OCCULT
    FRICTION = "friction"  # in WL as white as KERATOSIS; bright in AF
    ULCER = "ulcer"
    PIGMENTED = "pigmented"
    WHITE_PATCH = "white_patch"  # white in WL, dark in AF
    RED_PATCH = "red_patch"
    TUMOUR = "tumour"
    OCCULT = "occult"  # shows in AF alone
    KERATOSIS = "keratosis"  # shows in WL alone

    @property
    def label(self) -> str:
        """Its label in a dataset's manifest."""
        if self in _HARMLESS:
            return "no_referral"
        return "refer_other" if self in (Finding.ULCER, Finding.PIGMENTED) else "refer_suspicious"


# With these shares, an observer who makes no mistakes reaches an AUC of 0.81 in either light alone.
_HARMLESS = {Finding.HEALTHY: 0.5, Finding.INFLAMMATION: 0.25, Finding.FRICTION: 0.25}
_REFERRED = {
    Finding.OCCULT: 0.3,
    Finding.KERATOSIS: 0.26,
    Finding.TUMOUR: 0.1,
    Finding.RED_PATCH: 0.09,
    Finding.ULCER: 0.09,
    Finding.PIGMENTED: 0.09,
    Finding.WHITE_PATCH: 0.07,
}


def draw_finding(random: np.random.Generator, prevalence: float = 0.5) -> Finding:
    """Choose a finding at random. `prevalence` is the chance that it is one to refer."""
    shares = _REFERRED if random.random() < prevalence else _HARMLESS
    return list(shares)[random.choice(len(shares), p=list(shares.values()))]


def paint_finding(canvas: Canvas, surface: Surface, finding: Finding) -> Plane:
    """Paint the finding on the surface, and return the lesion's mask: blank if it is harmless."""
    if finding is Finding.HEALTHY:
        return canvas.blank()
    x, y = canvas.x - canvas.between(-4, 4), canvas.y - canvas.between(-4.5, 1.5)
    radius, oval, skew = canvas.between(4.2, 6.4), canvas.between(0.8, 1.25), canvas.between(-0.3, 0.3)
    strength = canvas.between(0.7, 1)
    lumps, specks = canvas.noise(1.0), canvas.noise(0.3)
    inside = radius - np.sqrt((x * oval + y * skew) ** 2 + (y / oval) ** 2) + 0.75 * canvas.noise(3.2)
    ragged = inside + 0.3 * lumps + 0.11 * specks

    def region(distance_mm: Plane, start: float, end: float) -> Plane:
        return ramp(distance_mm, start, end) * surface.site

    dimmed = strength * region(inside + 0.2 * lumps, -1.6, 1.2) * (1 + 0.05 * lumps)
    match finding:
        case Finding.OCCULT:
            surface.glow *= 1 - 0.62 * dimmed
        case Finding.INFLAMMATION:
            flush = strength * region(inside, -3.2, 2.2)
            surface.blood += flush * (0.95 + 0.05 * specks)
            surface.glow *= (1 - 0.62 * dimmed) * np.exp(BLOOD_DIMS_AF * 0.95 * flush)
        case Finding.KERATOSIS | Finding.FRICTION | Finding.WHITE_PATCH:
            plaque = strength * region(ragged, -0.8, 1.5)
            cracks = ramp(np.abs(lumps + 0.3 * specks), 0.3, 0)
            surface.keratin += plaque * (0.72 + 0.07 * lumps + 0.05 * specks - 0.14 * cracks)
            if finding is Finding.FRICTION:
                surface.glow *= 1 + plaque * (0.6 + 0.05 * specks - 0.15 * cracks)
            elif finding is Finding.WHITE_PATCH:
                surface.glow *= (
                    1 - 0.66 * strength * region(ragged, -2.2, 0) + 0.2 * plaque * ramp(lumps, 0, 1)
                )
        case Finding.RED_PATCH:
            patch = region(ragged, -0.45, 0.55)
            surface.blood += patch * strength * (1.7 + 0.2 * specks + 0.15 * lumps)
            surface.keratin += 0.45 * patch * ramp(specks + lumps, 0.9, 2.8)
            surface.height += patch * (0.02 * specks - 0.08)
            surface.glow *= 1 - 0.35 * dimmed
        case Finding.PIGMENTED:
            surface.melanin += strength * region(ragged, -0.5, 1.3) * (1.25 + 0.16 * lumps + 0.1 * specks)
        case Finding.ULCER:
            floor = region(inside + 0.14 * lumps + 0.06 * specks, 0.9, 2.2)
            surface.blood += 1.35 * strength * region(inside, -1.5, 1.5)
            surface.fibrin += floor * (0.8 + 0.07 * lumps + 0.05 * specks)
            surface.height += 0.35 * region(inside, -1.5, 1.2) - 0.25 * floor
            surface.glow *= 1 - 0.3 * dimmed
        case Finding.TUMOUR:
            mass, nodules = region(ragged, -0.6, 0.7), np.sqrt(lumps * lumps + 0.05)
            slough = mass * ramp(canvas.noise(2) + 0.4 * specks + 0.4 * nodules, 0.1, 2)
            surface.height += 1.1 * region(inside, -1.5, 2.8) + mass * (0.16 * nodules + 0.025 * specks)
            surface.blood += mass * (1.45 - 0.6 * np.minimum(nodules, 1.5) + 0.17 * specks)
            surface.keratin += 0.4 * region(0.9 - np.abs(ragged), 0, 1) * ramp(specks + lumps, -1, 1.5)
            surface.fibrin += 0.75 * slough * region(ragged, 0.8, 2)
            surface.porphyrin += 0.6 * slough * region(ragged, 0, 1.5)
            surface.glow *= 1 - 0.6 * dimmed
    return canvas.blank() if finding in _HARMLESS else region(ragged, -0.6, -0.4)
