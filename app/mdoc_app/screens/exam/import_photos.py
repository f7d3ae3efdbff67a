"""Taking a site's photos from files instead of the camera."""

from kivy.metrics import dp

from mdoc.language import tr
from mdoc.photo import PHOTO_SUFFIXES
from mdoc_app.exam.visit import PatientVisit
from mdoc_app.hosts.documents import ChosenFile
from mdoc_app.screens.parts import files
from mdoc_app.screens.parts.thumbnail import thumbnail
from mdoc_app.screens.shell import Shell
from mdoc_app.ui import theme
from mdoc_app.ui.controls import Button
from mdoc_app.ui.layout import WidgetColumn, WidgetRow, muted_text


def choose_photos(shell: Shell, visit: PatientVisit, site_id: str) -> None:
    """Ask for files, and show them before storing them, so that a wrong file is noticed."""

    def preview(name: str, document: ChosenFile) -> WidgetColumn:
        picture = thumbnail(shell, name, document.read, dp(148), theme.palette.background)
        return WidgetColumn(picture, muted_text(name, "center"))

    def confirm(wl: ChosenFile, af: ChosenFile | None = None) -> None:
        def score() -> None:
            shell.go.result(
                visit, site_id, lambda: visit.import_photos(site_id, wl.read(), af.read() if af else None)
            )

        def choose_af() -> None:
            files.choose(shell, tr("The fluorescence photo"), PHOTO_SUFFIXES, lambda af: confirm(wl, af))

        shell.sheet(
            visit.exam.site(site_id).name,
            WidgetRow(preview(tr("White light"), wl), preview(tr("Fluorescence"), af) if af else None),
            None if af else Button(tr("Add a fluorescence photo"), choose_af, "add"),
            Button(tr("Use these photos") if af else tr("Use this photo"), score, kind="main"),
        )

    files.choose(shell, tr("The white-light photo"), PHOTO_SUFFIXES, confirm)
