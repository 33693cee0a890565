"""Cut-offs of two-class tasks, and the clinical statistics that share their samples."""
