"""Metrics of held-out predictions, and statistical tests."""
