"""The record of one conformance check, and what the checks of all plugin kinds share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cloudpickle
import numpy as np


class NotApplicableError(Exception):
    """A check cannot be made. The message gives the reason."""


@dataclass(frozen=True)
class Check:
    """One rule that a plugin record must follow.

    Attributes
    ----------
    title : str
        What `harness check` prints.
    function : callable
        Takes the record, and raises if it breaks the rule. Its docstring states the rule.
    declared_by : tuple of str
        If any are given, the check applies only to a record that sets one of these fields.
    """

    title: str
    function: Callable[[Any], None]
    declared_by: tuple[str, ...] = ()

    def applies_to(self, record: Any) -> bool:
        """Return whether `record` declares the ability that is checked."""
        if not self.declared_by:
            return True
        return any(_is_declared(getattr(record, name)) for name in self.declared_by)


def _is_declared(value: Any) -> bool:
    # A limit of zero is a declaration, although an invalid one.
    return type(value) is int or bool(value)


def require(condition: object, fix: str) -> None:
    """Raise an AssertionError with the instruction `fix` unless `condition` is true."""
    if not condition:
        raise AssertionError(fix)


def is_close(actual: Any, expected: Any, tolerance: float = 1e-4) -> bool:
    """Return whether two arrays have the same shape, and equal values within `tolerance`."""
    if np.shape(actual) != np.shape(expected):
        return False
    return np.allclose(actual, expected, atol=tolerance, rtol=tolerance, equal_nan=True)


def check_picklable(record: Any) -> None:
    """The record can be pickled, so it must not hold open files, locks or connections."""
    cloudpickle.dumps(record)


PICKLABLE = Check("reaches workers", check_picklable)
