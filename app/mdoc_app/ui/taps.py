"""Keeping a tap from landing on a control that the user has not seen."""

import math
import time

from kivy.metrics import dp

DOUBLE_TAP_S = 0.35  # longer than a double tap, and shorter than reading
_DOUBLE_TAP_REACH = dp(32)


class TapGuard:
    def __init__(self) -> None:
        self._last_time, self._last_place = -math.inf, (0.0, 0.0)
        self._changed_since_tap = False
        self._held_until = 0.0

    def view_changed(self) -> None:
        """Ignore the second half of a double tap, whose first half has changed the view."""
        self._changed_since_tap = True

    def hold(self) -> None:
        """Ignore taps for a moment, because buttons have changed by themselves under a moving finger."""
        self._held_until = time.monotonic() + DOUBLE_TAP_S

    def accepts(self, place: tuple[float, float]) -> bool:
        """Note a tap, and return whether it should count."""
        now = time.monotonic()
        double = (
            now - self._last_time < DOUBLE_TAP_S and math.dist(place, self._last_place) < _DOUBLE_TAP_REACH
        )
        if now < self._held_until or (double and self._changed_since_tap):
            return False
        self._last_time, self._last_place, self._changed_since_tap = now, place, False
        return True
