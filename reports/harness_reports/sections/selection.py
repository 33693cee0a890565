"""The columns that `--select` kept."""

from collections.abc import Iterator

from harness import Block, Results, Text
from harness_reports.formatting import format_count, format_set_label
from harness_reports.tables import build_table

MAX_ROWS_PER_SET = 50


def build_blocks(results: Results) -> Iterator[Block]:
    """Yield how many columns each final model kept, and which."""
    rows = []
    for _, selected in results.selected_features.groupby(["task", "features"], sort=False):
        task, features = selected.task.iloc[0], selected.features.iloc[0]
        label = format_set_label(results, task, features)
        total = format_count(len(results.feature_specs[features].features), "feature")
        stable_count = (selected.selection_frequency == 1).sum()
        yield Text(
            f"Of {total}, the final models keep {selected.in_final.sum():,}, and every split kept "
            f"{stable_count:,}.",
            title=label,
        )
        for item in selected.head(MAX_ROWS_PER_SET).itertuples():
            in_final = "yes" if item.in_final else "no"
            rows.append([label, item.feature, f"{item.selection_frequency:.0%}", in_final])
    if rows:
        header = ["Task", "Feature", "Splits that kept it", "In the final models"]
        caption = (
            f"The features that --select kept most often, up to {MAX_ROWS_PER_SET} for each task. "
            "selected_features.csv lists them all."
        )
        yield build_table("selected-features", caption, header, rows, key_column_count=2)
