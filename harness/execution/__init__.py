"""Run jobs. A backend is a function that yields the result of each job as it ends."""
