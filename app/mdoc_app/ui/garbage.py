"""Freeing old pages without a pause that the user would feel.

Kivy's widgets refer to each other, so only a full garbage collection frees them. Left to Python, that comes
after several pages, and walks every library and patient's record as well. Here it comes after each page, and
the objects that last are frozen, so that it skips them.

A frozen object is still freed when nothing refers to it, but never if it is part of a cycle. So nothing is
frozen while a page is on the screen, and `Clinic.close` lets go of the records and the model by itself.
"""

import gc

from kivy.animation import Animation
from kivy.clock import Clock
from kivy.core.window import Window

_YOUNG_OBJECTS = 100_000  # before Python collects by itself; a page has about 20,000
_BEFORE_DRAWING = -1  # to Kivy's clock: after this frame's taps, and before it is drawn


class PageCollector:
    def __init__(self) -> None:
        check = Clock.create_trigger(self._collect_if_quiet, _BEFORE_DRAWING)
        self._each_frame = Clock.create_trigger(lambda _: check(), 0, interval=True, release_ref=False)
        gc.set_threshold(_YOUNG_OBJECTS)
        self.freeze()  # the libraries

    def page_changed(self) -> None:
        """Collect in the next frame that has nothing to draw."""
        self._each_frame()

    def collect(self) -> None:
        self._each_frame.cancel()
        Animation.cancel_all(None)  # a scroll bar's fading would keep its page alive
        gc.collect()

    def freeze(self) -> None:
        """Leave all that exists now out of later collections. Every page must have been collected first."""
        gc.freeze()

    def _collect_if_quiet(self, _: float) -> None:
        if not Window.canvas.needs_redraw:
            self.collect()
