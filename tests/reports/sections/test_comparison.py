from harness_reports.sections import comparison
from tests.reports.blocks import HOSTILE_CLASS, get_table


def test_overview_leaves_only_ruled_out_classifiers_unmarked(demo_results):
    frame = get_table(comparison, demo_results, "comparison-balanced_accuracy").frame
    actual = dict(zip(demo_results.series_order, frame["AD/HC"].str[-1]))
    expected = dict.fromkeys(demo_results.series_order, "†")
    for row in demo_results.ranking.query("task == 'ad-hc'").itertuples():
        mark = "≈" if row.in_best_set else "]"
        expected[row.features, row.classifier] = "*" if row.rank == 1 else mark
    assert actual == expected
    assert {"*", "≈", "†"} <= set(actual.values())


def test_held_out_table_has_each_value_and_the_pooled_row(hostile_results):
    frame = get_table(comparison, hostile_results, "held-out-values").frame
    assert frame["Held out"].tolist() == ["+a", "b\\c", "all, pooled"]
    assert frame["People"].tolist() == [f"{n} _well, {n} {HOSTILE_CLASS}" for n in (10, 10, 20)]


def test_reference_table_shows_each_method_minus_the_reference(hostile_results):
    (task,) = hostile_results.tasks
    frame = get_table(comparison, hostile_results, f"reference-{task}").frame.set_index("Method")
    scores = hostile_results.summary.query("metric == 'balanced_log_loss' and features == 'all'")
    losses = scores.set_index("classifier")["mean"]
    expected = losses["it's ../=x"] - losses["lr"]
    assert frame.loc["it's ../=x", "Difference in loss"].startswith(f"{expected:+.3f} [")
    assert frame.loc["Logistic regression", "Difference in loss"] == "reference"
