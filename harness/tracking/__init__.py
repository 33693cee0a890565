"""Mirror the results in MLflow: aggregates only, and from the parent process only."""
