"""The Python API: plan a study, run it, export it, and predict with it."""
