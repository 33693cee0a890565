"""Who was studied, which rows and columns were left out, and what was missing."""

import textwrap
from collections.abc import Iterator

import pandas as pd

from harness import Block, Figure, Results, Table, Text
from harness_reports.cohort_table import build_subject_table
from harness_reports.flow_diagram import draw_flow_diagram
from harness_reports.participants import describe_outcome, select_flow
from harness_reports.queries import list_classes
from harness_reports.tables import build_table

NO_DIAGNOSIS = "no diagnosis"
MAX_COLUMN_LIST_LENGTH = 110


def build_blocks(results: Results) -> Iterator[Block]:
    """Yield the flow of subjects, their traits, the features by modality, and what was left out."""
    for task, entry in results.tasks.items():
        if outcome := " ".join(describe_outcome(results, task)):
            yield Text(outcome, title=entry.title)
    yield from _plot_flows(results)
    caption = "The people in each class: mean ± SD, or count."
    yield build_subject_table(results.cohort, _group_rows_by_class(results), "cohort", caption)
    yield _build_modality_table(results)
    excluded = results.cohort.excluded
    if len(excluded):
        caption = "Rows left out. People are those who thereby left the study altogether."
        yield Table("excluded", caption, excluded.rename(columns=str.capitalize), folded=True)
    else:
        yield Text("Nobody was excluded.")
    for task, reason in results.skipped_tasks.items():
        yield Text(f"Task {task} could not run: {reason.rstrip('.')}.")
    if results.cohort.left_out:
        yield _build_left_out_table(results)


def _plot_flows(results: Results) -> Iterator[Figure]:
    title_by_task = {task: entry.title for task, entry in results.tasks.items()}
    flow = select_flow(results)
    caption = "Participant flow. Each task accounts for everyone who was included."
    if (flow["rows"] != flow["people"]).any():
        caption += " Counts are of people, and a person is excluded only with their last row."
    yield Figure("participant-flow", caption, draw_flow_diagram(flow, title_by_task))
    for name in results.validations:
        figure = draw_flow_diagram(select_flow(results, name), title_by_task)
        caption = (
            f"Participant flow in the external cohort {name}. Unless another reason is given, "
            "those who were not scored have no class in the task, or lack its measurements."
        )
        yield Figure(f"participant-flow-{name}", caption, figure, folded=True)


def _group_rows_by_class(results: Results) -> dict[str, pd.DataFrame]:
    """Return the rows of each diagnosis, then those of each class of each prognostic task."""
    people = results.cohort.people.fillna({"diagnosis": NO_DIAGNOSIS})
    diagnoses = sorted(set(people["diagnosis"]))
    names = [name for name in list_classes(results) if name in diagnoses] + diagnoses
    rows_by_class = {name: people[people["diagnosis"] == name] for name in names}
    for task, entry in results.tasks.items():
        for class_index, name in enumerate(entry.classes):
            rows = people[results.labels[task] == class_index]
            if (rows["diagnosis"] != name).any():
                rows_by_class[f"{entry.title}: {name}"] = rows
    return rows_by_class


def _build_modality_table(results: Results) -> Table:
    missing_shares = results.cohort.features.isna().mean()
    rows = []
    for modality, columns in results.cohort.modalities.items():
        shares = missing_shares[columns]
        most_missing = ""
        if shares.max() > 0:
            most_missing = f"{shares.idxmax()} ({shares.max():.0%})"
        rows.append([modality, len(columns), f"{shares.mean():.1%}", most_missing])
    header = ["Modality", "Features", "Missing values", "Most often missing"]
    return build_table("missing-values", "The features, and their missing values.", header, rows)


def _build_left_out_table(results: Results) -> Table:
    # `Cohort.evidence` is not shown, because it may quote a column's values.
    columns_by_reason: dict[str, list[str]] = {}
    for column, reason in results.cohort.left_out.items():
        columns_by_reason.setdefault(reason, []).append(column)
    rows = []
    for reason, columns in columns_by_reason.items():
        names = textwrap.shorten(", ".join(columns), MAX_COLUMN_LIST_LENGTH, placeholder=" …")
        rows.append([reason, len(columns), names])
    caption = "Columns that are not features, by reason."
    return build_table("columns-left-out", caption, ["Reason", "Count", "Columns"], rows)
