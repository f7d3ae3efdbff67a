"""Reading what the fields, choices and checkboxes of a page hold, and putting it back."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from kivy.uix.widget import Widget

from mdoc_app.ui.inputs.choices import Checkbox, Choice
from mdoc_app.ui.inputs.fields import Field

Control = Field | Checkbox | Choice[Any]


def read_entries(widgets: Iterable[Widget]) -> dict[str, str]:
    """Return each control's entry, from the top of the page down. Passphrases are left out."""
    return {name: _entry(control) for name, control in _controls(widgets).items()}


def refill(entries: Mapping[str, str], widgets: Callable[[], Iterable[Widget]]) -> None:
    """Type and tap as the user did, so that a choice brings up the fields that depend on it."""
    controls = _controls(widgets())
    for name, entry in entries.items():
        control = controls.get(name)
        if control is None or _entry(control) == entry:
            continue
        if isinstance(control, Field):
            control.entry.text = entry
        elif isinstance(control, Checkbox):
            control.on_release()
        elif chip := next((chip for chip in control.chips.values() if chip.name == entry), None):
            chip.on_release()
            controls = _controls(widgets())


def _controls(widgets: Iterable[Widget]) -> dict[str, Control]:
    controls: dict[str, Control] = {}
    for widget in widgets:
        if isinstance(widget, Field) and not widget.entry.password:
            controls[widget.key or widget.entry.name] = widget
        elif isinstance(widget, Checkbox):
            controls[widget.name] = widget
        elif isinstance(widget, Choice):
            controls["/".join(chip.name for chip in widget.chips.values())] = widget
    return controls


def _entry(control: Control) -> str:
    if isinstance(control, Field):
        return control.text
    if isinstance(control, Checkbox):
        return "ticked" if control.value else ""
    return next((chip.name for chip in control.chips.values() if chip.chosen), "")
