"""The photos as training sees them: cached, sampled and augmented."""
