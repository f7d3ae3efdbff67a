"""Freeing old widgets without a pause that the user would feel.

Kivy's widgets refer to each other, so only a full garbage collection frees them. Left to Python, that comes
after several pages, in the middle of building one, and walks every library and patient's record as well.
Here it comes early, in a frame with nothing to draw, and skips the objects that last, which are frozen.

A frozen object is still freed when nothing refers to it, but never if it is part of a cycle. So nothing is
frozen while a page is on the screen, and `Clinic.close` lets go of the records and the model by itself.
"""

import gc

from kivy.animation import Animation
from kivy.clock import Clock
from kivy.core.window import Window

# Counts of objects that were made since the last collection. A page has from 5,000 to 30,000.
_WORTH_COLLECTING, _PYTHON_COLLECTS = 3_000, 100_000
_BEFORE_DRAWING = -1  # to Kivy's clock: after this frame's taps, and before it is drawn


def collect_in_quiet_frames() -> None:
    """Take garbage collection over from Python. Call it once, before the first page is built."""

    def collect_if_quiet(_: float) -> None:
        if gc.get_count()[0] > _WORTH_COLLECTING and not Window.canvas.needs_redraw:
            collect()

    check = Clock.create_trigger(collect_if_quiet, _BEFORE_DRAWING)
    Clock.schedule_interval(lambda _: check(), 0)
    gc.set_threshold(_PYTHON_COLLECTS)
    freeze()


def collect() -> None:
    Animation.cancel_all(None)  # a scroll bar's fading would keep its page alive
    gc.collect()


def freeze() -> None:
    """Leave all that exists now out of later collections. Every page must have been collected first."""
    gc.freeze()
