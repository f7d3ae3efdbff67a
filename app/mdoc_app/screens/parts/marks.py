"""Rows that say whether a check of the device passed."""

from mdoc.language import N_, tr
from mdoc_app.ui import theme
from mdoc_app.ui.layout import Text, WidgetColumn, WidgetRow, muted_text
from mdoc_app.ui.notices import Tag
from mdoc_app.wording import Tone
from mdoc_device.calibration.measures.measurement import Figure

_MARKS = {
    True: (N_("Pass"), Tone.GOOD),
    False: (N_("Fail"), Tone.DANGER),
    None: (N_("Skipped"), Tone.CAUTION),
}


def mark(passed: bool | None) -> Tag:
    """Return a tag that says Pass, Fail or, for None, Skipped."""
    word, tone = _MARKS[passed]
    return Tag(tr(word), tone)


def figure_row(figure: Figure) -> WidgetRow:
    words = WidgetColumn(
        muted_text(tr(figure.name)),
        Text(figure.measured, theme.STRONG),
        muted_text(tr("Limit: {limit}", limit=figure.limit)) if figure.limit else None,
        gap=0,
    )
    return WidgetRow(words, None if figure.passed is None else mark(figure.passed))
