from harness_reports.sections import hyperparameters
from tests.reports.blocks import get_table


def test_format_params_rounds_numbers_and_nests_dicts():
    params = {"kernel": "rbf", "ridge": 0.123456, "weights": {"MRI": 0.25, "PET": 0.75}}
    expected = "kernel = rbf, ridge = 0.123, weights = (MRI = 0.25, PET = 0.75)"
    assert hyperparameters.format_params(params) == expected


def test_hyperparameter_table_shows_the_final_models_parameters(demo_results):
    frame = get_table(hyperparameters, demo_results, "hyperparameters").frame
    cells = frame.set_index(["Task", "Classifier"])["Hyperparameters of the final model"]
    params = demo_results.final_units["ad-hc", "all", "mlaprls"].params
    assert cells["AD/HC", "mLapRLS (all)"] == hyperparameters.format_params(params)
