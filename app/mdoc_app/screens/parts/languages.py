"""Choosing a language, and showing a patient words in theirs."""

from collections.abc import Callable

from mdoc import language
from mdoc.language import ENGLISH, speaking, tr
from mdoc_app.ui import theme
from mdoc_app.ui.inputs.choices import Choice
from mdoc_app.ui.layout import Text, WidgetColumn, muted_text


def language_choice(
    name: str, code: str, on_choice: Callable[[str], object], columns: int = 3
) -> WidgetColumn:
    """Offer each language under its own name, and say that the translations are unchecked."""
    choice = Choice(language.available(), code, on_choice, name, columns=columns)
    warning = tr("The translations were made by a language model. No clinician has checked them.")
    return WidgetColumn(choice, muted_text(warning), gap=theme.GAP / 2)


def with_english(code: str, words: Callable[[], str], style: theme.TextStyle = theme.STRONG) -> WidgetColumn:
    """Show `words` in a patient's language, with the English under them."""
    with speaking(code):
        theirs = words()
    with speaking(ENGLISH):
        english = words()
    return WidgetColumn(Text(theirs, style), muted_text(english) if english != theirs else None, gap=0)
