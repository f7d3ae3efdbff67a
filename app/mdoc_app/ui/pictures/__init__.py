"""Widgets that show a photo, or the drawing of the mouth."""
