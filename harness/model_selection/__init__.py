"""Splits by subject, and the hyperparameter search."""
