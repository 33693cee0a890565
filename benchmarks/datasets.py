"""The tables that benchmarks run on: public ones from a directory, and seeded simulations."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

from harness_tasks.demo import simulate

DEFAULT_DATA_DIRECTORY = Path(__file__).parents[2] / "shared" / "data"
DATA_DIRECTORY = Path(os.environ.get("HARNESS_DATA", DEFAULT_DATA_DIRECTORY)).resolve()
DWS_CLASS_SIZES = np.array([264, 390, 135])


@dataclass(frozen=True)
class PublicTable:
    """A table with a `fold` column, and the settings that read it as one task."""

    path: Path
    settings: dict

    @property
    def identifier_columns(self):
        return [self.settings[role] for role in ("subject", "site") if role in self.settings]


ALZHEIMER_TABLES = {
    "csf": PublicTable(
        DATA_DIRECTORY / "csf.csv", {"label": "Class", "classes": "Control,Impaired"}
    ),
    "plasma": PublicTable(
        DATA_DIRECTORY / "plasma.csv",
        {"label": "label", "subject": "Subject", "tasks": "three-class"},
    ),
    "mri_meg": PublicTable(
        DATA_DIRECTORY / "mri_meg.csv",
        {"label": "diagnosis", "site": "site", "modality": ["MRI=mri_*", "MEG=meg_*"]},
    ),
}
CLASSES_BY_SUITE_TABLE = {
    "eeg": "AD,MCI,SCC",
    "schizophrenia": "hc,sz",
    "parkinson_voice": "PD,control",
    "stroke": "no,yes",
    "glaucoma": "glaucoma,normal",
    "glioma_idh": "negative,positive",
    "gist": "negative,positive",
    "gastric_urine": "benign,cancer,healthy",
    "breast_lipids": "status1,status2",
    "prostate_recurrence": "no,yes",
}
PUBLIC_TABLES = ALZHEIMER_TABLES | {
    name: PublicTable(
        DATA_DIRECTORY / "suite" / f"{name}.csv.gz", {"label": "label", "classes": classes}
    )
    for name, classes in CLASSES_BY_SUITE_TABLE.items()
}


def build_table(X, y, class_names=("CN", "AD", "MCI")):
    table = pd.DataFrame(X, columns=[f"x{index}" for index in range(X.shape[1])])
    subjects = [f"S{index:05d}" for index in range(len(y))]
    return table.assign(diagnosis=np.array(class_names)[y], subject=subjects)


def _simulate_severity(row_count, column_count, generator):
    """Return the stage (CN, MCI, AD), the severity and the features of each subject."""
    class_sizes = np.round(DWS_CLASS_SIZES * row_count / DWS_CLASS_SIZES.sum()).astype(int)
    y = np.resize(np.repeat([0, 1, 2], class_sizes), row_count)
    severity = generator.normal(np.array([0, 0.35, 1])[y], 0.3)
    loadings = generator.normal(size=column_count)
    loadings *= generator.random(column_count) < min(0.5, 25 / column_count)
    factors = generator.normal(size=(row_count, 5)) @ generator.normal(0, 0.3, (5, column_count))
    X = severity[:, None] * loadings + factors + generator.normal(size=(row_count, column_count))
    return y, severity, X


def simulate_table(row_count, column_count, seed=0):
    """Simulate three classes in the DWS paper's proportions, along a noisy axis of severity."""
    y, _, X = _simulate_severity(row_count, column_count, np.random.default_rng(seed))
    return build_table(X, y, ("CN", "MCI", "AD"))


def simulate_conversion_table(row_count, column_count, seed=0):
    """Add a visit at month 36 to `simulate_table`. About 40% of the MCI subjects convert to AD."""
    generator = np.random.default_rng(seed)
    y, severity, X = _simulate_severity(row_count, column_count, generator)
    is_converter = (y == 1) & (generator.normal(severity, 0.15) > 0.43)
    baseline = build_table(X, y, ("CN", "MCI", "AD"))
    follow_up = build_table(generator.normal(X, 0.3), y + is_converter, ("CN", "MCI", "AD"))
    return pd.concat([baseline.assign(months=0), follow_up.assign(months=36)], ignore_index=True)


def simulate_signal_types(seed=0):
    """Return tables with different kinds of signal, each with the task to run on it."""
    generator = np.random.default_rng(seed)
    y = (generator.random(300) < 0.35).astype(int)
    factors = generator.normal(size=(300, 4)) @ generator.normal(0, 0.4, (4, 100))
    ring_X = generator.normal(size=(300, 8))
    diffuse_X = generator.normal(size=(300, 100)) + factors
    diffuse_X += y[:, None] * generator.normal(0, 0.2, 100)
    sparse_X = generator.normal(size=(300, 200))
    sparse_X[:, :4] += 0.9 * y[:, None]
    radii = np.hypot(ring_X[:, 0], ring_X[:, 1]) + generator.normal(0, 0.3, 300)
    cluster_X, cluster_y = make_classification(
        300, 30, n_informative=6, n_classes=3, weights=[0.45, 0.2], class_sep=1.3, random_state=seed
    )
    return {
        "diffuse": (build_table(diffuse_X, y), "ad-hc"),
        "sparse": (build_table(sparse_X, y), "ad-hc"),
        "ring": (build_table(ring_X, (radii > 1.3).astype(int)), "ad-hc"),
        "clusters": (build_table(cluster_X, cluster_y), "three-class"),
        "multimodal": (simulate(seed=seed + 1), "three-class"),
    }
