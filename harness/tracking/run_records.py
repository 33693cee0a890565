"""What is logged for each series: one classifier on one task and feature set."""

import csv
import io
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from harness.evaluation.records import SeriesKey
from harness.results.hyperparameters import collect_params
from harness.results.results import Results
from harness.storage.csv_export import escape_csv_formula
from harness.tracking.experiment import RUN_PAGE_FILE, MetricKey, RunRecord
from harness.tracking.run_metrics import collect_metrics, make_safe_key
from harness.tracking.run_page import find_top_features, render_run_page

LOGGED_SETTINGS = (
    *("folds", "repeats", "trials", "decision", "seed", "protocol", "visits"),
    *("select", "max_missing", "harmonize", "permutations"),
)
SPLIT_PARAMS_FILE = "params_by_split.csv"


def build_run_records(
    results: Results, report_link: str, data_set: str | None = None
) -> Iterator[RunRecord]:
    """Yield the run of each series.

    Parameters
    ----------
    results : Results
    report_link : str
        The address of the study's report.
    data_set : str, optional
        The study's name in a suite.
    """
    metrics = collect_metrics(results)
    top_features = find_top_features(results)
    name_prefix = [] if data_set is None else [data_set]
    study_tags = build_study_tags(results, data_set)
    study_params = {name: str(getattr(results.settings, name)) for name in LOGGED_SETTINGS}
    for key, series_metrics in metrics.items():
        units = results.units[key]
        is_complete = len(units) == series_metrics[MetricKey("splits_planned")]
        split_params = _build_split_param_table(results, key)
        page = render_run_page(results, key, top_features.get(key, {}), split_params)
        artifacts = {RUN_PAGE_FILE: page}
        if split_params:
            artifacts[SPLIT_PARAMS_FILE] = _format_csv_rows(split_params)
        yield RunRecord(
            name=" / ".join([*name_prefix, *key]),
            tags=study_tags | _build_series_tags(results, key, is_complete),
            params=study_params | _format_final_params(results, key),
            metrics=series_metrics,
            artifacts=artifacts,
            report_link=report_link,
            dataset_name=data_set or _get_data_name(results),
            dataset_digest=results.data_fingerprint,
            seconds=sum(unit.seconds for unit in units),
            is_complete=is_complete,
        )


def build_study_tags(results: Results, data_set: str | None) -> dict[str, str]:
    """Return the tags that all the runs of a study share."""
    tags = {
        "data": "simulated" if results.settings.demo else "user's table",
        "data_fingerprint": results.data_fingerprint,
    }
    for package, versions in results.versions.items():
        tags[f"version.{make_safe_key(package)}"] = ", ".join(versions)
    if data_set is not None:
        tags["data_set"] = data_set
    return tags


def _get_data_name(results: Results) -> str:
    if results.settings.demo:
        return "demo (simulated)"
    return " + ".join(PurePath(table).name for table in results.settings.tables) or "DataFrame"


def _build_series_tags(results: Results, key: SeriesKey, is_complete: bool) -> dict[str, str]:
    tags = dict(key._asdict())
    tags["complete"] = "yes" if is_complete else "no"
    tags["device"] = ", ".join(sorted({unit.device for unit in results.units[key]}))
    if entry := results.classifiers.get(key.classifier):
        tags["plugin"] = entry.package
        tags["plugin_code"] = entry.code
    return tags


def _format_final_params(results: Results, key: SeriesKey) -> dict[str, str]:
    final_unit = results.final_units.get(key)
    if final_unit is None:
        return {}
    return {
        f"chosen/{make_safe_key(name)}": str(values[final_unit.key.split])
        for name, values in collect_params([final_unit]).items()
    }


def _build_split_param_table(results: Results, key: SeriesKey) -> list[list[Any]]:
    """Return a header and each split's hyperparameters, or nothing if there are none."""
    values_by_param = results.chosen(*key)
    if not values_by_param:
        return []
    rows = [["split", *values_by_param]]
    for unit in results.units[key]:
        split = unit.key.split
        rows.append([split, *(values.get(split, "") for values in values_by_param.values())])
    return rows


def _format_csv_rows(rows: list[list[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(map(escape_csv_formula, row) for row in rows)
    return text.getvalue()
