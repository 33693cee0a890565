"""AutoGluon on the five splits of one table's `fold` column.

AutoGluon requires pandas below 3, so this script runs in an environment of its own:

    python benchmarks/autogluon_baseline.py TABLE LABEL OUTPUT_CSV [DROPPED_COLUMN ...]

The output has each held-out row's `fold`, its `true` class, and one `p_<class>` per class.
"""

import sys
import tempfile

import pandas as pd
from autogluon.tabular import TabularPredictor

SECONDS_PER_SPLIT = 40


def predict_held_out_rows(train_rows, test_rows, label):
    """Fit `best_quality` with five bagged folds on one core, and return class probabilities."""
    with tempfile.TemporaryDirectory() as model_directory:
        predictor = TabularPredictor(
            label, eval_metric="log_loss", path=model_directory, verbosity=0
        )
        predictor.fit(
            train_rows,
            presets="best_quality",
            time_limit=SECONDS_PER_SPLIT,
            num_bag_folds=5,
            num_stack_levels=0,
            dynamic_stacking=False,
            excluded_model_types=["FASTAI"],
            num_cpus=1,
            ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
        )
        return predictor.predict_proba(test_rows.drop(columns=label))


def main(table_path, label, output_path, *dropped_columns):
    table = pd.read_csv(table_path).drop(columns=list(dropped_columns))
    folds = table.pop("fold")
    predictions = []
    for fold in sorted(folds.unique()):
        test_rows = table[folds == fold]
        probabilities = predict_held_out_rows(table[folds != fold], test_rows, label)
        probabilities = probabilities.add_prefix("p_")
        predictions.append(probabilities.assign(fold=fold, true=test_rows[label]))
    pd.concat(predictions).to_csv(output_path, index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
