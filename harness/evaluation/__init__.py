"""Compute a unit: tune, calibrate, refit, predict and explain."""
