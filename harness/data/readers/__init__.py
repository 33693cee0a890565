"""Read any supported file into a `RawTable`."""
