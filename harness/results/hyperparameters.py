"""The hyperparameters that the search selected."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import median, mode
from typing import Any

from harness.evaluation.records import UnitResult


def collect_params(units: Sequence[UnitResult]) -> dict[str, dict[str, Any]]:
    """Return each parameter's value by split. A dict gives one parameter for each of its keys."""
    params: dict[str, dict[str, Any]] = defaultdict(dict)
    for unit in units:
        for name, value in unit.params.items():
            if isinstance(value, Mapping):
                for item_name, item_value in value.items():
                    params[f"{name} {item_name}"][unit.key.split] = item_value
            else:
                params[name][unit.key.split] = value
    return dict(params)


def summarize_params(units: Sequence[UnitResult]) -> dict[str, str]:
    """Return each parameter's median as text, or its commonest value if it is not a number."""
    summaries = {}
    for name, value_by_split in collect_params(units).items():
        values = list(value_by_split.values())
        if all(type(value) in (int, float) for value in values):
            summaries[name] = f"{median(values):.3g}"
        else:
            summaries[name] = mode(str(value) for value in values)
    return summaries
