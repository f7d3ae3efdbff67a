"""The page to print: a grid of dots for the scale, and blank paper for the lights."""

from mdoc.pdf import Document
from mdoc.pdf.marks import BLACK, Dot, Rectangle
from mdoc_device.calibration.measures.optics.scale import PITCH_MM

_DOTS = 57  # to a side: wider than the field at zoom 1, however the phone is turned
_RULE_MM = 100


def printable_target() -> bytes:
    """Return the page as a PDF. It is A4, and fits on US Letter too."""
    page = Document("mDOC calibration target", footer="mDOC calibration target")
    page.headline("Calibration target")
    page.paragraph(
        "Print at actual size (100%, not “fit to page”) on matt white paper. Check with a ruler that the bar "
        f"below is {_RULE_MM} mm long, to within half a millimetre. The dots are {PITCH_MM:g} mm apart."
    )
    page.add(Rectangle((page.page_width - _RULE_MM) / 2, 48, _RULE_MM, 2, BLACK))
    left, top = (page.page_width - (_DOTS - 1) * PITCH_MM) / 2, 64
    for row in range(_DOTS):
        for column in range(_DOTS):
            page.add(Dot(left + column * PITCH_MM, top + row * PITCH_MM, PITCH_MM / 4))
    page.y = top + _DOTS * PITCH_MM + 8
    page.paragraph(
        "Keep the paper below clean: it is the card for evenness, room light and leak.", muted=True
    )
    return page.to_bytes()
