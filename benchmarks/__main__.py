"""Run the named benchmarks, or all of them: python -m benchmarks [NAME ...]."""

import sys
from importlib import import_module

MODULE_BY_NAME = {
    "accuracy": "bench_accuracy",
    "public": "bench_generalization",
    "power": "bench_statistical_power",
    "against_release": "bench_release_speed",
    "against_conventional": "bench_optuna_baseline",
    "against_plain": "bench_fast_paths",
    "scale": "bench_study_scaling",
    "shapes": "bench_table_sizes",
    "methods": "bench_published_methods",
    "extensions": "bench_extensions",
    "fusion": "bench_fusion",
    "cutoffs": "bench_cutoffs",
    "subgroups": "bench_subgroups",
    "validation": "bench_validation",
    "gpu": "bench_gpu",
}

names = sys.argv[1:] or list(MODULE_BY_NAME)
for name in names:
    if name not in MODULE_BY_NAME:
        sys.exit(f"There is no benchmark {name!r}. Choose from: {', '.join(MODULE_BY_NAME)}.")
for name in names:
    module = import_module(f"benchmarks.{MODULE_BY_NAME[name]}")
    print(f"\n# {module.__doc__.splitlines()[0]}", flush=True)
    module.main()
