"""Turn a `RawTable` into a `CleanTable`: typed cells, one row per observation, no codes."""
