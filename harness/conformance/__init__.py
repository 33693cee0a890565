"""The checks of `harness check`."""
