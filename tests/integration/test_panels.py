import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import harness
from harness import FindingKind, InputError
from harness_reports.equations import build_equation_table
from tests.helpers import make_cohort_table, run_study

pytestmark = pytest.mark.usefixtures("run_in_process", "disable_export")


def make_marker_table(class_counts, seed):
    """Return markers of every kind of term, with gaps: skewed, divided, categorical, absent."""
    generator = np.random.default_rng(seed)
    table = make_cohort_table(class_counts, column_count=6, signal=0.8, seed=seed)
    y = pd.factorize(table.diagnosis)[0]
    table["subject"] += f"-{seed}"
    table["x0"] = (50 * np.exp(table.x0)).round(2)
    table["volume"] = generator.normal(1500, 100, len(y)).round(1)
    table["x1"] = (table.x1 + 10) * table.volume
    levels = np.array(["aa", "ab", "bb"])
    table["variant"] = levels[generator.binomial(2, 0.25 + 0.2 * y)]
    table["x2"] = table.x2.mask(generator.random(len(y)) < 0.1 + 0.25 * y)
    for column in ("x0", "x1", "variant"):
        table[column] = table[column].mask(generator.random(len(y)) < 0.1)
    return table


def evaluate_term(term, table):
    """Follow docs/panels.md, without the harness."""
    if term.term == "intercept":
        return 1.0
    values = table[term.feature]
    if term.term == "level":
        return (values == term.level).astype(float).mask(values.isna(), term.imputed_value)
    if term.divisor:
        values = values / table[term.divisor]
    if term.term == "missing":
        return values.isna()
    values = values.fillna(term.imputed_value)
    return np.log(values.mask(values <= 0, term.floor)) if term.term == "log" else values


@pytest.mark.parametrize(
    ("task", "class_counts"),
    [("ad-hc", {"CN": 90, "AD": 60}), ("three-class", {"CN": 60, "MCI": 50, "AD": 40})],
)
def test_equation_reproduces_predict(task, class_counts, tmp_path):
    settings = {"divide": "x1=volume", "informative_missing": "x2", "drop": "volume"}
    results = run_study(
        make_marker_table(class_counts, 0), tmp_path, tasks=task, panel=7, **settings
    )
    new_table = make_marker_table(class_counts, 1)
    new_table.loc[0, "x0"] = 0
    terms = results.equations[results.equations["size"] == 7]
    log_odds = pd.DataFrame(0.0, new_table.index, list(class_counts))
    for class_name, term in zip(terms["class"], terms.itertuples()):
        log_odds[class_name] += term.coefficient * evaluate_term(term, new_table)

    predictions = harness.predict(tmp_path, new_table).predictions
    predictions = predictions[predictions.features == "panel-7"].set_index("subject")
    actual = predictions.loc[new_table.subject, [f"p_{name}" for name in class_counts]]
    assert set(terms.term) == {"intercept", "value", "log", "level", "missing"}
    np.testing.assert_allclose(softmax(log_odds, axis=1), actual, atol=1e-6)


def test_panel_finds_planted_markers(tmp_path):
    table = make_cohort_table({"CN": 80, "AD": 80}, column_count=200, signal=1.2)
    results = run_study(table, tmp_path, panel=2)
    markers = results.panels[results.panels["size"] == 2]
    assert markers.feature.tolist() == ["x0", "x1"]
    assert (markers.selection_frequency == 1).all() and (markers.coefficient > 0).all()


def test_panels_on_noise_stay_at_chance(tmp_path):
    aucs = []
    for seed in range(6):
        table = make_cohort_table({"CN": 50, "AD": 50}, column_count=300, signal=0, seed=seed)
        summary = run_study(table, tmp_path / str(seed), panel=5, trials=0).summary
        aucs.append(summary.query("features == 'panel-5' and metric == 'auc'")["mean"].item())
    # Chosen on everyone, five of these markers reach 0.8.
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.06)


def test_panel_ignores_who_was_measured(tmp_path):
    table = make_cohort_table({"CN": 200, "AD": 200}, column_count=10, signal=0)
    columns = [f"x{index}" for index in range(8)]
    table[columns] = np.exp(table[columns]).round()
    table.loc[:159, columns] = np.nan
    summary = run_study(table, tmp_path, panel=3, trials=0).summary
    aucs = summary[summary.metric == "auc"].set_index("features")["mean"]
    assert aucs["missingness"] > 0.85 and aucs["panel-3"] < 0.6


def test_full_model_beats_single_marker(tmp_path):
    table = make_cohort_table({"CN": 150, "AD": 150}, column_count=8, signal=0)
    table.iloc[150:, 2:] += 0.8
    results = run_study(table, tmp_path, panel=3, folds=5)
    (finding,) = [item for item in results.findings if item.kind is FindingKind.PANELS]
    assert finding.text.startswith("The full model beats the best single marker")
    assert set(results.ranking.features) == {"all"}


def test_demographics_are_not_markers(tmp_path):
    table = make_cohort_table(signal=0.3)
    table["age"] = 70 + 8 * (table.diagnosis == "AD") + 4 * table.pop("x3")
    assert "age" not in set(run_study(table, tmp_path, panel=2).panels.feature)


def test_adjusted_panel_has_markers_but_no_equation(tmp_path):
    results = run_study(make_cohort_table(), tmp_path, panel=2, confounds="x3")
    assert results.equations.empty
    assert results.panels.query("size == 2 and in_final").coefficient.notna().sum() == 2


def test_panel_joins_finished_study(tmp_path):
    run_study(make_cohort_table(), tmp_path)
    modified_times = {path: path.stat().st_mtime_ns for path in tmp_path.glob("units/*.npz")}
    results = run_study(make_cohort_table(), tmp_path, panel=2)
    assert list(results.feature_sets) == ["all", "panel-1", "panel-2"]
    assert modified_times == {path: path.stat().st_mtime_ns for path in modified_times}


def test_resume_rejects_other_panel_candidates(tmp_path):
    settings = {"modality": {"A": "x0,x1", "B": "x2,x3"}, "panel": 2}
    run_study(make_cohort_table(), tmp_path, features="A", **settings)
    with pytest.raises(InputError, match="'A' to stay the first of --features"):
        run_study(make_cohort_table(), tmp_path, features="B", **settings)


@pytest.mark.parametrize(
    ("size", "message"), [(5, "only 4 markers"), (0, "--panel cannot be"), ("a", "--panel cannot")]
)
def test_run_rejects_invalid_panel_size(size, message, tmp_path):
    with pytest.raises(InputError, match=message):
        run_study(make_cohort_table(), tmp_path, panel=size)


def test_selected_features_equal_t_test(tmp_path):
    from scipy.stats import ttest_ind

    table = make_cohort_table(column_count=20)
    results = run_study(table, tmp_path, select=0.2, scaling="standard")
    markers = table.iloc[:, 2:]
    expected = markers.columns[ttest_ind(markers[:30], markers[30:]).pvalue < 0.2]
    selected = results.selected_features
    assert set(selected.feature[selected.in_final]) == set(expected)


def test_equation_table_states_every_term():
    columns = ["term", "feature", "level", "divisor", "coefficient", "imputed_value", "floor"]
    rows = [
        ["intercept", "", "", "", -1.5, np.nan, np.nan],
        ["log", "tau", "", "icv", -2.0, 3.0, 0.1],
        ["level", "sex", "f", "", 0.25, 0.4, np.nan],
    ]
    cutoffs = {"decision_cutoff": 0.3, "sensitivity_cutoff": np.nan, "specificity_cutoff": np.nan}
    terms = pd.DataFrame(rows, columns=columns).assign(**{"class": "AD"}, size=2, **cutoffs)
    table = build_equation_table(terms, "equations", "AD/HC", ["CN", "AD"], folded=False)
    assert "ln(p(AD) / p(CN))" in table.caption
    assert table.frame.to_numpy().tolist() == [
        ["(Intercept)", "-1.5", "", ""],
        ["ln(tau / icv)", "-2", "3", "0.1"],
        ["[sex = f]", "0.25", "0.4", ""],
        ["Cut-off in use", "0.3", "", ""],
    ]


def test_panel_needs_only_its_markers(tmp_path):
    table = make_cohort_table({"CN": 60, "AD": 60}, column_count=8)
    new_table = make_cohort_table(column_count=8, seed=1)
    new_table["subject"] += "b"
    cut_table = new_table[["subject", "diagnosis", "x0", "x1"]]
    results = run_study(table, tmp_path, panel="2,4", validate=[new_table, cut_table])
    aucs = results.validation.query("metric == 'auc'").set_index(["cohort", "features"])
    assert aucs.role["validation-2"].to_dict() == {"panel-1": "secondary", "panel-2": "primary"}
    assert aucs.value["validation-2", "panel-2"] == aucs.value["validation", "panel-2"]
    assert "the panel of 2, reached an AUC" in results.findings[-1].text

    model = results.model("ad-hc", "lr", "panel-2")
    assert model.predict_proba(cut_table).equals(model.predict_proba(new_table))
    assert set(harness.predict(tmp_path, cut_table).predictions.features) == {"panel-1", "panel-2"}
