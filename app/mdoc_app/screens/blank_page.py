"""The base of every page."""

from kivy.uix.boxlayout import BoxLayout
from kivy.uix.widget import Widget

from mdoc_app.storage.drafts import Bookmark
from mdoc_app.ui.controls import Callback
from mdoc_app.ui.layout import WidgetColumn


class BlankPage(BoxLayout):
    """An empty page. The shell calls these methods, and a page overrides those that it needs."""

    uses_camera = False  # the camera and its torch are switched off when a page without it is shown
    bookmark: Bookmark | None = None  # set by a page whose unsaved entries must outlive a lock

    def __init__(self) -> None:
        super().__init__(orientation="vertical")
        self.back: Callback | None = None
        self.exits: list[Widget] = []  # controls that act through `Shell.leave`, and take taps during a job
        self.footer = WidgetColumn()

    def on_enter(self) -> None:
        """The page has come into view."""

    def on_leave(self) -> None:
        """The page has gone out of view."""

    def on_return(self) -> None:
        """The app has come back from the background."""

    def refresh(self) -> None:
        """Sync or the large model has changed the store."""

    def before_refill(self, bookmark: Bookmark) -> None:
        """The page has been reopened at its bookmark, and is about to get its unsaved entries back."""

    def on_shutter_key(self) -> None:
        """A volume key or the space bar was pressed."""
