"""The domain plugins: tasks, layouts of known tables, and a simulated cohort."""
