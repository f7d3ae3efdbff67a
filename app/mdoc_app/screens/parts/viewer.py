"""The views of a pair of photos, with a tab for each."""

from mdoc.language import N_, tr
from mdoc_app.exam.photos import Drawn, PairPhotos, PhotoView
from mdoc_app.screens.shell import Shell
from mdoc_app.ui import theme
from mdoc_app.ui.inputs.choices import Choice
from mdoc_app.ui.layout import Text
from mdoc_app.ui.pictures.picture import PictureWidget

_LEGENDS = {
    PhotoView.WL: N_("White light."),
    PhotoView.AF: N_("Dark: fluorescence is lost."),
    PhotoView.RATIO: N_("Bright: fluorescence is lost."),
    PhotoView.ATTENTION: N_("Colour: what raised the score."),
}


def draw_view(
    shell: Shell, photos: PairPhotos, view: PhotoView = PhotoView.WL, contours: bool = True
) -> Drawn:
    """Draw one view. This is slow, and belongs on the worker."""
    profile = shell.host.rig.profile_of(photos.pair.device)
    if view is PhotoView.RATIO:
        pixels = photos.draw_ratio(shell.open.models.scorer, profile)
    elif view is PhotoView.WL and contours:
        pixels = photos.with_contours()
    else:
        pixels = photos.draw(view)
    return pixels, photos.width_mm(profile)


class Viewer(Choice[PhotoView]):
    """The tabs that choose what each picture shows of its pair. `first` holds their white-light views."""

    def __init__(
        self, shell: Shell, pairs: dict[PictureWidget, PairPhotos], first: list[Drawn], contours: bool = True
    ) -> None:
        tabs = {view: tr(view.value) for view in PhotoView}
        super().__init__(tabs, None, self._switch, tr("View"), tick=False)
        self._shell, self._pairs, self._contours = shell, pairs, contours
        self.legend = Text("", theme.FINE, theme.palette.muted, "center")
        self.allow([view for view in PhotoView if all(view in each.available for each in pairs.values())])
        self._present(PhotoView.WL, first)

    def _switch(self, view: PhotoView) -> None:
        self._shell.run(
            lambda: [draw_view(self._shell, each, view, self._contours) for each in self._pairs.values()],
            lambda drawn: self._present(view, drawn),
            busy=None,
        )

    def _present(self, view: PhotoView, drawn: list[Drawn]) -> None:
        self.choose(view)
        lined = (
            view is PhotoView.WL and self._contours and any(each.contours for each in self._pairs.values())
        )
        legend = tr("Line: where the model looked.") if lined else tr(_LEGENDS[view])
        self.legend.text = f"{legend} {tr('Not a diagnosis.')}"
        for picture, (pixels, width_mm) in zip(self._pairs, drawn, strict=True):
            picture.show(pixels, width_mm)
