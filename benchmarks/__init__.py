"""Speed, memory and accuracy, measured. docs/benchmarks.md holds the figures and their method."""

import os

# Before NumPy loads: every ratio is of work on one core.
for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[name] = "1"
