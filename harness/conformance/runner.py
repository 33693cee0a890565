"""Run the conformance checks of a classifier, a metric or a preprocessing step."""

from collections.abc import Iterator

from harness.conformance.check import Check, NotApplicableError
from harness.conformance.classifier_checks import CLASSIFIER_CHECKS, REQUIRED_MODULES
from harness.conformance.metric_checks import METRIC_CHECKS
from harness.conformance.preprocessor_checks import PREPROCESSOR_CHECKS
from harness.conformance.status import CheckResult, CheckStatus
from harness.plugin_api.classifier import Classifier
from harness.plugin_api.metric import Metric
from harness.plugin_api.preprocessing import PreprocessingStep

Record = Classifier | Metric | PreprocessingStep


def run_checks(record: Record) -> Iterator[CheckResult]:
    """Run each check for the kind of `record`, and yield its result.

    Parameters
    ----------
    record : Classifier, Metric or PreprocessingStep
    """
    skip_reason = record.get_skip_reason() if isinstance(record, Classifier) else None
    for check in _get_checks(record):
        if not check.applies_to(record):
            yield CheckResult(check.title, CheckStatus.NOT_APPLICABLE)
        elif skip_reason is not None and check is not REQUIRED_MODULES:
            yield CheckResult(check.title, CheckStatus.NOT_APPLICABLE, f"{skip_reason}.")
        else:
            yield _run_check(check, record)


def _get_checks(record: Record) -> tuple[Check, ...]:
    if isinstance(record, Classifier):
        return CLASSIFIER_CHECKS
    if isinstance(record, Metric):
        return METRIC_CHECKS
    if isinstance(record, PreprocessingStep):
        return PREPROCESSOR_CHECKS
    raise TypeError(
        f"record must be a Classifier, a Metric or a PreprocessingStep, got {record!r}."
    )


def _run_check(check: Check, record: Record) -> CheckResult:
    try:
        check.function(record)
    except NotApplicableError as error:
        return CheckResult(check.title, CheckStatus.NOT_APPLICABLE, f"{error}.")
    except AssertionError as error:
        return CheckResult(check.title, CheckStatus.FAILED, f"{error}.")
    except Exception as error:
        cause = f"{type(error).__name__}: {str(error).removesuffix('.')}"
        message = f"{cause}. The rule: {check.function.__doc__}"
        return CheckResult(check.title, CheckStatus.FAILED, message)
    return CheckResult(check.title, CheckStatus.PASSED)


def _raise_on_failure(kind: str, record: Record) -> None:
    failures = []
    for result in run_checks(record):
        if result.status is CheckStatus.FAILED:
            failures.append(f"{result.title}: {result.message}")
    if failures:
        raise ValueError(f"{kind} {record.name!r} fails on " + "\n".join(failures))


def check_classifier(classifier: Classifier) -> None:
    """Raise a ValueError that says what to fix, unless `classifier` passes every check.

    Parameters
    ----------
    classifier : Classifier
        If a module in its `requires` is not installed, it is not fitted.
    """
    _raise_on_failure("Classifier", classifier)


def check_metric(metric: Metric) -> None:
    """Raise a ValueError that says what to fix, unless `metric` passes every check.

    Parameters
    ----------
    metric : Metric
    """
    _raise_on_failure("Metric", metric)


def check_preprocessor(step: PreprocessingStep) -> None:
    """Raise a ValueError that says what to fix, unless `step` passes every check.

    Parameters
    ----------
    step : PreprocessingStep
        It is run among the built-in steps, on 90 training rows of 24 columns with missing values.
    """
    _raise_on_failure("Preprocessing step", step)
