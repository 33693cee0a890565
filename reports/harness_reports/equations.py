"""Lay out the equations of a task's panels as one table."""

import math
from typing import Any

import pandas as pd

from harness import Table
from harness_reports.tables import build_table

SIGNIFICANT_DIGITS = 6
LABEL_BY_CUTOFF = {
    "decision_cutoff": "Cut-off in use",
    "sensitivity_cutoff": "Cut-off for sensitivity",
    "specificity_cutoff": "Cut-off for specificity",
}


def build_equation_table(
    terms: pd.DataFrame, name: str, title: str, classes: list[str], folded: bool
) -> Table:
    """Return a row for each term and cut-off in one task's rows of `Results.equations`."""
    sizes = list(dict.fromkeys(terms["size"]))
    cells_by_label: dict[str, dict[Any, float]] = {}
    for class_name, term in zip(terms["class"], terms.itertuples()):
        label = _format_term(term) if len(classes) == 2 else f"{class_name}: {_format_term(term)}"
        cells = cells_by_label.setdefault(label, {})
        # The panels share their training rows, and so these two values.
        cells |= {term.size: term.coefficient, "missing": term.imputed_value, "floor": term.floor}
    for column, label in LABEL_BY_CUTOFF.items():
        if terms[column].notna().any():
            cells_by_label[label] = dict(zip(terms["size"], terms[column]))

    header_by_key: dict[Any, str] = {size: f"Panel of {size}" for size in sizes}
    header_by_key["missing"] = "If missing"
    if terms.floor.notna().any():
        header_by_key["floor"] = "If not positive"
    rows = [
        [label, *(_format_value(cells.get(key, math.nan)) for key in header_by_key)]
        for label, cells in cells_by_label.items()
    ]
    caption = f"{title}: {_describe_equation(terms, classes)}"
    return build_table(name, caption, ["Term", *header_by_key.values()], rows, folded=folded)


def _describe_equation(terms: pd.DataFrame, classes: list[str]) -> str:
    numerator = classes[1] if len(classes) == 2 else "class"
    sentences = [
        "the final panels, fitted on everyone, in the units of the table.",
        f"ln(p({numerator}) / p({classes[0]})) is the sum of each coefficient times its term.",
    ]
    if terms.term.isin(["level", "missing"]).any():
        sentences.append("A bracket is 1 if it holds, and otherwise 0.")
    sentences.append("A marker without a usable value takes the one on the right.")
    if len(classes) == 2:
        sentences.append(f"A result is positive if p({numerator}) exceeds the cut-off.")
    sentences.append("equations.csv has every digit.")
    return " ".join(sentences)


def _format_term(term: Any) -> str:
    quantity = f"{term.feature} / {term.divisor}" if term.divisor else term.feature
    text_by_kind = {
        "intercept": "(Intercept)",
        "value": quantity,
        "log": f"ln({quantity})",
        "level": f"[{quantity} = {term.level}]",
        "missing": f"[{quantity} is missing]",
    }
    return text_by_kind[term.term]


def _format_value(value: float) -> str:
    return "" if math.isnan(value) else f"{value:.{SIGNIFICANT_DIGITS}g}"
