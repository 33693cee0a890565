"""Classifiers from optional libraries: search spaces and registration."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

from harness import Classifier, Params, Path, hookimpl
from harness_plugins.fast_paths import score_path_candidates

if TYPE_CHECKING:
    from optuna import Trial

    from harness_plugins.extras.adapters import (
        CatBoostAdapter,
        RealMLPAdapter,
        TabICLAdapter,
        TabPFNAdapter,
    )

CATBOOST_ROUND_COUNTS = (20, 40, 70, 110, 160, 220, 300)
CATBOOST_DEPTHS = (2, 4, 6)
CATBOOST_L2_PENALTIES = (1.0, 10.0)


def build_catboost(**params: Any) -> CatBoostAdapter:
    """Return an unfitted `CatBoostAdapter` with `params`."""
    from harness_plugins.extras.adapters import CatBoostAdapter

    return CatBoostAdapter(**params)


def suggest_catboost_params(trial: Trial) -> Params:
    """Suggest `depth` and `l2_leaf_reg`."""
    return {
        "depth": trial.suggest_categorical("depth", CATBOOST_DEPTHS),
        "l2_leaf_reg": trial.suggest_categorical("l2_leaf_reg", CATBOOST_L2_PENALTIES),
    }


def build_realmlp(**params: Any) -> RealMLPAdapter:
    """Return an unfitted `RealMLPAdapter` with `params`."""
    from harness_plugins.extras.adapters import RealMLPAdapter

    return RealMLPAdapter(**params)


def build_tabicl(**params: Any) -> TabICLAdapter:
    """Return an unfitted `TabICLAdapter` with `params`."""
    from harness_plugins.extras.adapters import TabICLAdapter

    return TabICLAdapter(**params)


def build_tabpfn(**params: Any) -> TabPFNAdapter:
    """Return an unfitted `TabPFNAdapter` with `params`."""
    from harness_plugins.extras.adapters import TabPFNAdapter

    return TabPFNAdapter(**params)


@hookimpl
def harness_classifiers() -> list[Classifier]:
    """Register ``catboost``, ``realmlp``, ``tabicl`` and ``tabpfn``."""
    catboost = Classifier(
        name="catboost",
        title="CatBoost",
        build=build_catboost,
        space=suggest_catboost_params,
        path=Path("n_estimators", CATBOOST_ROUND_COUNTS),
        fast_path=partial(score_path_candidates, "n_estimators"),
        requires=("catboost",),
        gpu=True,
        default=False,
        cost=20,
        citation=(
            "Prokhorenkova L, Gusev G, Vorobev A, Dorogush AV, Gulin A (2018). CatBoost: unbiased "
            "boosting with categorical features. NeurIPS."
        ),
    )
    # The other three are published as untuned methods, so they have no search space.
    realmlp = Classifier(
        name="realmlp",
        title="RealMLP",
        build=build_realmlp,
        requires=("pytabkit",),
        # Each column has its own embedding, so time and memory grow quickly with their number.
        max_columns=2000,
        gpu=True,
        default=False,
        cost=60,
        citation=(
            "Holzmüller D, Grinsztajn L, Steinwart I (2024). Better by default: strong pre-tuned "
            "MLPs and boosted trees on tabular data. NeurIPS."
        ),
    )
    # max_rows applies to an inner fold, which has about half of the rows of a final fit.
    tabicl = Classifier(
        name="tabicl",
        title="TabICL",
        build=build_tabicl,
        requires=("tabicl",),
        max_rows=50_000,
        max_columns=2000,
        gpu=True,
        default=False,
        by_name_only=True,
        cost=100,
        citation=(
            "Qu J, Holzmüller D, Varoquaux G, Le Morvan M (2025). TabICL: a tabular foundation "
            "model for in-context learning on large data. ICML."
        ),
    )
    tabpfn = Classifier(
        name="tabpfn",
        title="TabPFN v2",
        build=build_tabpfn,
        requires=("tabpfn",),
        max_rows=5000,
        max_columns=500,
        max_classes=10,
        gpu=True,
        default=False,
        by_name_only=True,
        cost=100,
        citation=(
            "Hollmann N, Müller S, Purucker L, et al. (2025). Accurate predictions on small data "
            "with a tabular foundation model. Nature 637, 319-326."
        ),
    )
    return [catboost, realmlp, tabicl, tabpfn]
