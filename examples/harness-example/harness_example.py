"""A third party's plugins: a classifier, a task, a metric, a preprocessing step and a section.

Libraries are imported inside the functions that use them, so that `harness list` stays fast.
"""

from harness import Classifier, Metric, PreprocessingStep, Section, Table, Task, hookimpl

BEST_FEATURE_COUNT = 10


def build_lda(shrinkage=0.5):
    """Return an unfitted linear discriminant with a shrunk covariance matrix."""
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    return LinearDiscriminantAnalysis(solver="lsqr", shrinkage=shrinkage)


def suggest_lda_params(trial):
    """Return the parameters of `build_lda` for one Optuna trial."""
    return {"shrinkage": trial.suggest_float("shrinkage", 0.01, 1)}


@hookimpl
def harness_classifiers():
    """Register `--classifiers lda`."""
    return [Classifier("lda", build_lda, suggest_lda_params, title="Shrinkage LDA")]


def label_impairment(people, history):
    """Return each row's diagnosis, with MCI and AD merged into one class."""
    return people["diagnosis"].replace({"MCI": "impaired", "AD": "impaired"})


@hookimpl
def harness_tasks():
    """Register `--tasks impaired`."""
    return [Task("impaired", "CN/impaired", ("CN", "impaired"), outcome=label_impairment)]


def compute_worst_class_error(y_true, y_pred, y_prob, sample_weight):
    """Return the highest error rate of any class, or NaN if a class is absent."""
    error_rates = []
    for class_index in range(y_prob.shape[1]):
        is_member = y_true == class_index
        if not is_member.any():
            return float("nan")
        weights = sample_weight[is_member]
        is_wrong = y_pred[is_member] != class_index
        error_rates.append(weights[is_wrong].sum() / weights.sum())
    return max(error_rates)


@hookimpl
def harness_metrics():
    """Register a metric, which then appears in the tables, the tests and MLflow."""
    metric = Metric(
        name="worst_class_error",
        title="Worst-class error",
        function=compute_worst_class_error,
        greater_is_better=False,
        bounds=(0.0, 1.0),
    )
    return [metric]


def build_best_feature_selector(spec):
    """Return an unfitted selector of the columns with the largest F statistics."""
    from sklearn.feature_selection import SelectKBest

    return SelectKBest(k=min(BEST_FEATURE_COUNT, len(spec.features)))


@hookimpl
def harness_preprocessors():
    """Register `--preprocessors best-ten`, which is fitted inside each training fold."""
    step = PreprocessingStep(
        name="best-ten",
        build=build_best_feature_selector,
        description=f"the {BEST_FEATURE_COUNT} features with the largest F statistics were kept",
        default=False,
    )
    return [step]


def build_hard_case_blocks(results):
    """Yield the number of subjects in each task whom every classifier got wrong."""
    predictions = results.predictions
    is_wrong = predictions["true"] != predictions["predicted"]
    is_always_wrong = is_wrong.groupby([predictions["task"], predictions["subject"]]).all()
    # Counts only: a report must not hold subject identifiers.
    counts = is_always_wrong.groupby("task").sum().reset_index(name="people")
    yield Table("hard-cases", "People whom every classifier got wrong.", counts)


@hookimpl
def harness_reports():
    """Register a section of the report."""
    return [Section("hard-cases", "Hard cases", build_hard_case_blocks, order=55)]
