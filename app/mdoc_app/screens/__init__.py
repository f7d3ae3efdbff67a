"""The screens. They only lay things out and pass taps on: the logic is in `exam` and `storage`."""

import mdoc_app.ui  # noqa: F401  (configures Kivy before any screen imports it)
