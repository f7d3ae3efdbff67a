"""Models of a yes/no outcome. Rebalancing, selection, fitting and calibration all happen inside the folds."""
