import pandas as pd
import pytest

from harness.storage.csv_export import escape_csv_formula, format_csv


@pytest.mark.parametrize(
    "cell", ["=1+1", " =A1", "@SUM(A1)", "+cmd|' /C calc'!A0", "-2+3", "-1 [A1]", "-0.1 (x)"]
)
def test_escape_csv_formula_prefixes_formulas(cell):
    assert escape_csv_formula(cell) == f"'{cell}"


@pytest.mark.parametrize(
    "cell", ["CN", "-", "-0.5", "+0.012 [-0.003, +0.027]", "-0.04 ± 0.01", "+3%", 3]
)
def test_escape_csv_formula_keeps_text_and_signed_numbers(cell):
    assert escape_csv_formula(cell) == cell


def test_format_csv_escapes_header_and_cells():
    assert format_csv(pd.DataFrame({"=a": ["=b"], "n": [-1]})).split() == ["'=a,n", "'=b,-1"]
