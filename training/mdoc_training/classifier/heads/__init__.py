"""What is fitted after the networks, from cross-validation: fusion, calibration and thresholds."""
