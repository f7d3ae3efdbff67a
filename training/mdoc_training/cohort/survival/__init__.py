"""Models of the time to an outcome. Each of the five gives a patient a survival curve."""
