"""External cohorts: who is new in them, their scores, and the findings."""
