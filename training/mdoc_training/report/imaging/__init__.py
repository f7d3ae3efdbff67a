"""The report of an imaging study, and `mdoc evaluate`."""
