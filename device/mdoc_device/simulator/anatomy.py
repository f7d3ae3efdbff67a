"""A healthy mouth: mucosa with its vessels, a row of teeth, the lips and the skin around them."""

import math
from dataclasses import dataclass

import numpy as np

from mdoc_device.simulator.canvas import Canvas, Matrix, Plane, mix, ramp


@dataclass(frozen=True)
class SimulatedSite:
    """How one part of the mouth is painted."""

    name: str
    vessels: float  # how plainly they show through the epithelium
    veins: float
    folds_mm: float
    papillae: float = 0.0
    bears_teeth: bool = False  # the teeth grow out of this tissue, rather than stand in front of it


ANATOMIES = (
    SimulatedSite("buccal mucosa", vessels=0.65, veins=0.2, folds_mm=0.2),
    SimulatedSite("lateral tongue", vessels=0.6, veins=0.6, folds_mm=0.14, papillae=1.0),
    SimulatedSite("ventral tongue", vessels=1.0, veins=1.0, folds_mm=0.18),
    SimulatedSite("floor of mouth", vessels=1.1, veins=0.6, folds_mm=0.26),
    SimulatedSite("gingiva", vessels=0.9, veins=0.1, folds_mm=0.1, bears_teeth=True),
)


@dataclass
class Surface:
    """What each pixel is made of. Both lights read the same surface, so they show the same structure."""

    blood: Plane  # haemoglobin; healthy mucosa has about 1
    veins: Plane  # deep blood, which looks blue
    height: Plane  # mm towards the camera
    shade: Plane  # the share of the light that gets here
    keratin: Plane  # whitens, in white light
    fibrin: Plane  # the yellow floor of an ulcer
    melanin: Plane
    glow: Plane  # green fluorescence of the stroma; healthy mucosa has 1
    porphyrin: Plane  # orange fluorescence of bacteria
    enamel: Plane
    stain: Plane  # how yellow the enamel is
    skin: Plane
    site: Plane  # the tissue being examined, where a finding may lie
    mucosa: Plane


def paint_mouth(canvas: Canvas, anatomy: SimulatedSite) -> Surface:
    """Paint a healthy mouth, with the site around the origin and the teeth about 11 mm below it."""
    surface = _mucosa(canvas, anatomy)
    _teeth(canvas, surface, anatomy.bears_teeth)
    return surface


def _walk(random: np.random.Generator, starts: Matrix, headings: Matrix, step_mm: float) -> Matrix:
    """Return a wandering path of 18 points from each start."""
    turns = random.normal(0, 0.3, (len(starts), 18))
    angles = headings[:, None] + 0.55 * turns.cumsum(axis=1) + turns
    steps = np.stack([np.cos(angles), np.sin(angles)], axis=2)
    steps[:, 0] = 0
    steps *= step_mm * random.uniform(0.5, 1.2, (len(starts), 1, 1))
    return np.asarray(starts[:, None] + steps.cumsum(axis=1))


def _vessels(canvas: Canvas) -> tuple[Plane, Plane]:
    """Deep veins, and three generations of ever finer branches."""
    random = canvas.random
    paths = _walk(random, random.uniform(-26, 26, (22, 2)), random.normal(-math.pi / 2, 0.6, 22), 1.3)
    veins = canvas.lines(paths[:12], 1.3)
    vessels = canvas.blank()
    for count, step_mm, width_mm, strength in (
        (90, 0.6, 0.26, 0.5),
        (330, 0.3, 0.13, 0.6),
        (900, 0.15, 0.07, 0.5),
    ):
        parent, point = random.integers(len(paths), size=count), random.integers(1, 18, size=count)
        along = paths[parent, point] - paths[parent, point - 1]
        headings = np.arctan2(along[:, 1], along[:, 0]) + random.choice([-0.7, 0.7], count)
        paths = _walk(random, paths[parent, point], headings, step_mm)
        vessels += strength * canvas.lines(paths, width_mm)
    return np.minimum(veins, 1), vessels


def _mucosa(canvas: Canvas, anatomy: SimulatedSite) -> Surface:
    x, y, wander = canvas.x, canvas.y, canvas.noise(9)
    mottle, grain, bumps = canvas.noise(1.9), canvas.noise(0.17), canvas.noise(0.5)
    veins, vessels = _vessels(canvas)
    veins *= anatomy.veins * canvas.between(0.5, 1.0) * ramp(mottle - wander, -4, 2)
    patches = canvas.noise(3.5)
    vessels = 0.8 * anatomy.vessels * np.minimum(vessels, 0.7) * ramp(patches + 0.7 * mottle, -2.4, 1.6)
    blood = canvas.between(0.85, 1.1) + 0.07 * wander + 0.045 * mottle + 0.035 * bumps + 0.04 * grain
    blood += 0.07 * patches + vessels

    # The tissue is a dome that curves away, above the site, into the dark of the mouth.
    inside = y + canvas.between(12.5, 19) - canvas.between(0.008, 0.025) * (x - canvas.between(-6, 6)) ** 2
    inside += 0.6 * wander
    site = canvas.edge(inside, 0.2)
    rim = 1 - np.clip(inside * (1 / 11), 0, 1)
    curve = rim * rim * rim
    grain_turn = canvas.between(-0.5, 0.5) + (0 if anatomy.papillae else math.pi / 2)
    folds = canvas.noise(3.2, stretch=3.5, turn=grain_turn)
    creases = canvas.noise(0.9, stretch=4, turn=grain_turn + 0.3)
    height = 0.45 * wander - 3.2 * curve - 0.007 * (x * x + 0.5 * y * y) + 0.3 * veins
    height += anatomy.folds_mm * (2.6 * np.sqrt(folds * folds + 0.1) + 0.2 * creases)
    height += 0.03 * mottle + 0.014 * bumps + 0.0045 * grain
    blood += 0.035 * creases * ramp(folds, 1, -1) + 0.12 * ramp(np.abs(folds), 0.6, 0)
    depth = ramp(inside, 0, -9)
    valleys = 1 - 0.4 * anatomy.folds_mm * ramp(np.abs(folds), 1.1, -0.2)
    shade = mix(0.13 + depth * (0.26 + 0.06 * patches), valleys - 0.42 * curve * rim, site)

    dorsum = anatomy.papillae * site * ramp(inside + mottle, 8, 2)
    papillae = dorsum * ramp(grain + 0.3 * bumps, -1.6, 1.8)
    return Surface(
        blood=blood + 0.5 * (1 - site) - dorsum * vessels,
        veins=veins * (1 - dorsum),
        height=height + 0.03 * papillae,
        shade=shade,
        keratin=0.42 * papillae,
        fibrin=canvas.blank(),
        melanin=canvas.blank(),
        glow=1 + 0.035 * mottle + 0.035 * creases + 0.02 * grain + 0.3 * papillae,
        porphyrin=papillae * canvas.between(0, 0.3),
        enamel=canvas.blank(),
        stain=0.03 * creases + 0.03 * mottle,
        skin=canvas.blank(),
        site=site,
        mucosa=site,
    )


def _teeth(canvas: Canvas, surface: Surface, on_the_site: bool) -> None:
    random, x = canvas.random, canvas.x
    # Each tooth's outline is worked out once along the arch, and then looked up.
    arch = np.arange(-40, 40, 0.005)
    borders = random.uniform(5.4, 7.6, 40).cumsum() - canvas.between(100, 107)
    tooth, across = np.divmod(np.interp(arch, borders, np.arange(40)), 1)
    each = random.normal(0, 1, (3, 40))[:, tooth.astype(int)]
    side = np.abs(2 * across - 1).astype(np.float32)
    profiles = (
        0.25 * each[0] * (1 - side**8) + 0.3 * side**2 + 1.3 * side**9 + 0.07 * np.sin(arch * 2.6),
        8.6 + 0.4 * each[1] * (1 - side**2) - 2.2 * side**2 - 1.8 * side**5,
        1.3 * np.sqrt(1.08 - side**2),
        1 - 0.38 * side**26 - 0.06 * side**4,
        0.06 * each[2] * (1 - side**8) + 0.3 * side**6,
    )
    below = canvas.y + canvas.between(0.004, 0.014) * x * x - canvas.between(8.5, 12.5)
    from_tips = 9 - below if on_the_site else below
    index = np.clip((x * (1 + 0.008 * below) + 40) * 200, 0, len(arch) - 1).astype(np.intp)
    tip, neck, bulge, gaps, stain = (profile.astype(np.float32).take(index) for profile in profiles)

    from_tip, from_neck = from_tips - tip, neck - from_tips
    covered = canvas.edge(from_tip)
    enamel = covered * canvas.edge(from_neck, 0.1)
    gum = ramp(from_neck, -6, -1.5) * covered
    margin = ramp(np.abs(from_neck), 0.9, 0)
    crown = bulge * ramp(from_tips, 16, 6) - 0.025 * (from_tips - 4) ** 2 - 0.7 * ramp(from_tip, 1.2, -0.6)
    surface.blood = mix(surface.blood, 0.72, 0.65 * gum) + 0.3 * margin
    surface.veins *= 1 - gum
    if on_the_site:
        surface.height = mix(
            surface.height, 0.15 * surface.height + 0.6 * crown - 0.3, ramp(from_neck, -5, 0.5)
        )
        surface.shade *= mix(np.full_like(x, 0.1), 1, covered)
        surface.site = surface.site * covered * (1 - enamel)
        surface.mucosa = surface.site
    else:
        surface.height = mix(surface.height, 0.12 * surface.height + crown, covered)
        surface.shade = mix(surface.shade * (1 - 0.55 * ramp(from_tips, -3, 1.5)), 1, covered)
        surface.site = surface.site * (1 - covered)
        surface.mucosa = surface.site + covered - enamel
        for plane in (surface.keratin, surface.porphyrin):
            plane *= 1 - covered
    surface.height -= 0.12 * margin
    surface.shade *= 1 + (gaps - 1) * enamel - 0.1 * margin
    surface.porphyrin += canvas.between(0, 0.7) * margin * enamel * np.clip(stain * 4, 0, 1)
    surface.enamel = enamel
    surface.stain += canvas.between(0.0, 0.4) + stain + 0.4 * ramp(from_neck, 5.5, -0.5)


def paint_lips(canvas: Canvas, surface: Surface) -> None:
    """Add the lips and the skin, which come into view as the camera zooms out."""
    x, y = canvas.x, canvas.y
    if math.hypot(x[0, 0], y[0, 0]) < 23:  # too close for even their shadow to show
        return
    wander, pores, tone = canvas.noise(9), canvas.noise(0.4), canvas.between(0, 1) ** 2
    outside = (np.sqrt((x * (1 / 30)) ** 2 + (y * (1 / 26.5)) ** 2) - 1) * 28 + 0.3 * wander
    lip, skin = canvas.edge(outside, 0.15), ramp(outside, 6.5, 8.5)
    wrinkles = np.sin(np.arctan2(y, x) * 110 + 5 * wander + 0.5 * pores) * (1 - skin)
    roll = 3 * np.sin(np.clip(outside, 0, 11) * 0.23) - 0.004 * outside**2 + 0.3 * wander
    surface.height = mix(surface.height, roll + 0.012 * wrinkles + 0.015 * pores, lip)
    surface.shade = mix(surface.shade * (1 - 0.6 * ramp(outside, -4, 0.5)), 0.95, lip)
    surface.blood = mix(surface.blood, 1.1 + 0.03 * wrinkles + 0.04 * pores, lip)
    surface.melanin += lip * tone * (0.25 + 0.55 * skin) + 0.02 * pores * skin
    surface.skin = skin
    surface.mucosa = mix(surface.mucosa, ramp(outside, 4, 3), lip)
    for plane in (surface.veins, surface.keratin, surface.porphyrin, surface.enamel, surface.site):
        plane *= 1 - lip
