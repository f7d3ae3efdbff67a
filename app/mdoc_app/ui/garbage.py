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

_AFTER_DRAWING_S = 0.12


class PageCollector:
    def __init__(self) -> None:
        self._collect_soon = Clock.create_trigger(lambda _: gc.collect(), _AFTER_DRAWING_S)
        self.freeze()  # the libraries

    def page_changed(self) -> None:
        Animation.cancel_all(None)  # a scroll bar that is fading would keep its page alive
        self._collect_soon.cancel()
        self._collect_soon()

    def collect_now(self) -> None:
        self._collect_soon.cancel()
        gc.collect()

    def freeze(self) -> None:
        """Leave all that exists now out of later collections. Every page must have been collected first."""
        gc.freeze()
