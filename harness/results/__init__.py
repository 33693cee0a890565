"""Read-only tables that are derived from stored units."""
