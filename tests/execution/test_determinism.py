import pandas as pd

from tests.helpers import make_cohort_table, run_study


def test_predictions_do_not_depend_on_workers_or_order(tmp_path, disable_export):
    table = make_cohort_table({"CN": 30, "AD": 30, "MCI": 9})
    settings = {"tasks": "ad-hc", "folds": 2}
    serial = run_study(table, tmp_path / "1", classifiers="lgb,dws-mlp,mlaprls,rf", **settings)
    parallel = run_study(
        table, tmp_path / "2", classifiers="rf,mlaprls,dws-mlp,lgb", jobs=2, **settings
    )
    assert serial.failures.empty
    sorted_predictions = [
        results.predictions.sort_values(["classifier", "subject"], ignore_index=True)
        for results in (serial, parallel)
    ]
    pd.testing.assert_frame_equal(*sorted_predictions, check_exact=True)
