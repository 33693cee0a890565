"""Run version 0.1.0 beside the checkout, with the same libraries."""

import os
import subprocess
import sys
from pathlib import Path

RELEASE_COMMIT = "d9ccf87"
RELEASE_CLASSIFIERS = "mlaprls mrls dws-mlp mlp lr svm knn rf gb lgb".split()


def install_release(directory):
    """Install the release under `directory`. Return the environment variables that select it."""
    repository = Path(__file__).resolve().parents[1]
    site_directory = directory / "release-site"
    if not site_directory.exists():
        requirement = f"git+{repository.as_uri()}@{RELEASE_COMMIT}"
        options = ["--quiet", "--no-deps", "--target", site_directory]
        subprocess.run([sys.executable, "-m", "pip", "install", *options, requirement], check=True)
    return os.environ | {"PYTHONPATH": str(site_directory)}
