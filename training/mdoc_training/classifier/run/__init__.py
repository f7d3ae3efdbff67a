"""A training run from start to end: its folder, its plan, its fits and its findings."""
