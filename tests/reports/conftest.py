import numpy as np
import pytest

import harness
from harness.study.jobs import BACKENDS
from tests.data.synthetic_cohorts import make_adnimerge
from tests.helpers import make_cohort_table, run_jobs_in_process, run_study
from tests.reports.blocks import HOSTILE_CLASS, HOSTILE_COLUMN


@pytest.fixture(scope="session")
def run_unexported_study(tmp_path_factory):
    """A function that runs a small study in this process, without its report or MLflow."""

    def run(table, **settings):
        with pytest.MonkeyPatch.context() as patch:
            patch.setitem(BACKENDS, "local", run_jobs_in_process)
            patch.setattr("harness.study.runner.export_results", lambda results, *_: results)
            return run_study(table, tmp_path_factory.mktemp("study"), **settings)

    return run


@pytest.fixture(scope="session")
def hostile_results(tmp_path_factory):
    """A reported study whose names are markup in HTML, LaTeX, spreadsheets and file paths."""
    table = make_cohort_table({"_well": 20, HOSTILE_CLASS: 20})
    table = table.rename(columns={"x0": HOSTILE_COLUMN})
    table = table.assign(subject="=" + table["subject"], site=["+a", "b\\c"] * 20)
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(BACKENDS, "local", run_jobs_in_process)
        patch.setattr("harness.study.export.try_logging", lambda log: [])
        return run_study(
            table,
            tmp_path_factory.mktemp("hostile"),
            classes=["_well", HOSTILE_CLASS],
            modality={"M (1%)": "x1"},
            split_column="site",
            classifiers=["lr", harness.get_classifier("mrls").replace(name="it's ../=x")],
            reference="lr",
            explain=True,
            permutations=1,
        )


@pytest.fixture(scope="session")
def clinical_results(run_unexported_study, tmp_path_factory):
    """A study with a clinical model, panels, a learning curve and an external cohort."""

    def make_table(class_counts, seed):
        table = make_cohort_table(class_counts, seed=seed)
        generator = np.random.default_rng(seed)
        return table.assign(
            subject=table["subject"] + f"-{seed}",
            age=generator.normal(72, 6, len(table)).round(1),
            sex=generator.choice(["F", "M"], len(table)),
            site=generator.choice(["north", "south"], len(table)),
            APOE4=generator.integers(3, size=len(table)),
        )

    path = tmp_path_factory.mktemp("external") / "replication.csv"
    make_table({"CN": 14, "MCI": 4, "AD": 11}, seed=1).to_csv(path, index=False)
    return run_unexported_study(
        make_table({"CN": 30, "AD": 30}, seed=0),
        modality={"CSF": "x*"},
        features="CSF",
        baseline="age,APOE4",
        panel="1,2",
        learning_curve=True,
        validate=path,
        trials=0,
    )


@pytest.fixture(scope="session")
def conversion_results(run_unexported_study):
    """Of 70 people, 50 have MCI, and 30 of those a known outcome."""
    return run_unexported_study(make_adnimerge(), tasks="mci-conversion", trials=0)
