"""A clinician's registration number and signature, which go on the letters that they send."""

from collections.abc import Callable
from functools import partial

from mdoc.language import tr
from mdoc.records.schema import Clinician
from mdoc_app.screens.page import FramedPage
from mdoc_app.screens.shell import Shell
from mdoc_app.ui import theme
from mdoc_app.ui.controls import Button, Callback
from mdoc_app.ui.inputs.fields import Field
from mdoc_app.ui.inputs.signature import SignaturePad
from mdoc_app.ui.layout import Text, WidgetRow, muted_text


class SignaturePage(FramedPage):
    """`keep` stores the changed clinician, and runs on the worker."""

    def __init__(
        self, shell: Shell, clinician: Clinician, keep: Callable[[Clinician], object], back: Callback
    ) -> None:
        def save() -> None:
            changed = clinician.replace(registration=registration.text[:200], signature=pad.strokes)
            shell.do(partial(keep, changed), back)

        super().__init__(shell, clinician.name, tr("Registration and signature"), back)
        registration, pad = (
            Field(tr("Registration number"), clinician.registration),
            SignaturePad(clinician.signature),
        )
        self.body.show(
            registration, muted_text(tr("They go on the letter of each decision that you make from now on."))
        )
        self.footer.show(
            Text(tr("Sign, or make a mark, with your finger."), theme.LABEL),
            pad,
            WidgetRow(Button(tr("Clear"), pad.clear), Button(tr("Save"), save, kind="main")),
        )
