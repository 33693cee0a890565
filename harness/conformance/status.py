"""The outcome of a conformance check."""

from enum import StrEnum
from typing import NamedTuple


class CheckStatus(StrEnum):
    """The outcome of one check."""

    PASSED = "passed"
    FAILED = "FAILED"
    NOT_APPLICABLE = "not applicable"


class CheckResult(NamedTuple):
    """One check's title and outcome. `message` says how to fix it, or why it could not run."""

    title: str
    status: CheckStatus
    message: str = ""
