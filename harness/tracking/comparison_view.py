"""The saved view that MLflow's runs table and charts open on."""

import json
from typing import Any

from harness.metrics.classification import PRIMARY_METRIC, RANKING_METRIC

VIEW_NAME = "comparison"
VIEW_TAG = f"mlflow.sharedViewState.{VIEW_NAME}"
CHARTED_METRICS = (PRIMARY_METRIC, "auc", RANKING_METRIC, "cpu_seconds")
TABULATED_METRICS = (
    PRIMARY_METRIC,
    f"{PRIMARY_METRIC}_sd",
    "auc",
    "rank",
    "in_best_set",
    "sensitivity",
    "specificity",
)
TABULATED_TAGS = ("task", "features", "classifier")
# In pixels. At MLflow's default width, a mean and its SD are cut to the same heading.
HEADING_PADDING = 50
CHARACTER_WIDTH = 7


def build_view() -> dict[str, Any]:
    """Return the view, in the schema of MLflow's user interface."""
    column_widths = {
        f"metrics.`{name}`": HEADING_PADDING + CHARACTER_WIDTH * max(len(name), 7)
        for name in TABULATED_METRICS
    }
    tag_columns = [f"tags.`{name}`" for name in TABULATED_TAGS]
    section_id = "main-scores"
    return {
        "orderByKey": f"metrics.`{PRIMARY_METRIC}`",
        "orderByAsc": False,
        "selectedColumns": ["attributes.`Dataset`", *column_widths, *tag_columns],
        "columnOrder": [*column_widths, *tag_columns],
        "columnWidths": column_widths,
        "compareRunSections": [
            {"uuid": section_id, "name": "Main scores", "display": True, "isReordered": True}
        ],
        "compareRunCharts": [_build_bar_chart(name, section_id) for name in CHARTED_METRICS],
        # MLflow then puts the sections that it generates after this one.
        "isAccordionReordered": True,
    }


def build_experiment_tags() -> dict[str, str]:
    """Return the tags that make an experiment open on the view."""
    return {
        # Without this tag the experiment opens on the generative-AI page.
        "mlflow.experimentKind": "custom_model_development",
        VIEW_TAG: json.dumps(build_view()),
    }


def _build_bar_chart(metric: str, section_id: str) -> dict[str, Any]:
    return {
        "uuid": f"{section_id}-{metric}",
        "type": "BAR",
        "metricKey": metric,
        "metricSectionId": section_id,
        "deleted": False,
        "isGenerated": False,
    }
