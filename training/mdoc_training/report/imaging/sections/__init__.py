"""The report's sections. Each adds itself to the page, and returns its figures for metrics.json."""
