"""Feature sets, and the transformers that are fitted inside each fold."""
