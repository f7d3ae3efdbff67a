"""Widgets that take an entry: text, a choice, a number or a signature."""
