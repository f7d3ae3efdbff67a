"""Choosing who is examining, where several clinicians share a device."""

from mdoc.language import tr
from mdoc_app.screens.shell import Shell
from mdoc_app.ui.controls import Callback
from mdoc_app.ui.inputs.choices import Choice


def clinician_choice(shell: Shell, then: Callback = lambda: None) -> Choice[str] | None:
    """Return a choice among the clinicians, or None if there is only one."""
    clinic = shell.open
    names = {name: name for name in clinic.preferences.team}
    if len(names) < 2:
        return None

    def chosen(name: str) -> None:
        shell.do(lambda: clinic.prefer(clinician=name), then, busy=None)

    return Choice(names, clinic.preferences.clinician, chosen, tr("Clinician"), columns=2)
