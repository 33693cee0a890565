"""Give each column of a `CleanTable` a role, from the flags, the layouts, its name and values."""
