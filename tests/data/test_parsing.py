import numpy as np
import pandas as pd
import pytest

from harness import InputError
from tests.data.synthetic_cohorts import read_cohort
from tests.helpers import make_cohort_table

TABLE = make_cohort_table()


def test_parse_table_keeps_none_and_minus_as_categories():
    grades = {"wmh": ["None", "mild", "-"] * 20, "amyloid": ["+", "-", "n/a"] * 20}
    features = read_cohort(TABLE.assign(**grades)).features[:3].fillna("")
    assert (list(features.wmh), list(features.amyloid)) == (["none", "mild", ""], ["+", "-", ""])


def test_stray_word_is_named_with_its_row(tmp_path):
    table = TABLE.astype({"x2": object})
    table.loc[10, "x2"] = "haemolysed"
    (tmp_path / "t.csv").write_text("A title\n" + table.to_csv(index=False))
    with pytest.raises(InputError, match=r"'x2' .* row 13 has 'haemolysed'.*--missing haemolysed"):
        read_cohort(tmp_path / "t.csv")
    assert np.isnan(read_cohort(tmp_path / "t.csv", missing="Haemolysed").features.x2[10])
    assert "x2" not in read_cohort(tmp_path / "t.csv", drop="x2").features


def test_accounting_negatives_are_rejected():
    with pytest.raises(InputError, match=r"'x2' .* has '\(1.5\)'"):
        read_cohort(TABLE.assign(x2=["(1.5)", "(2.5)", "0.5"] * 20))


@pytest.mark.parametrize("values", [["1,234", "2,345"], ["987", "1.234"]])
def test_parse_table_rejects_ambiguous_separator(values, tmp_path):
    TABLE[["subject", "diagnosis"]].assign(volume=values * 30).to_csv(
        tmp_path / "t.csv", sep=";", index=False
    )
    with pytest.raises(InputError, match=r"'1.234' in row .*decimals or thousands"):
        read_cohort(tmp_path / "t.csv")


@pytest.mark.parametrize(
    ("below", "above"), [("<LOD", ">ULOQ"), ("BLQ", "OOR >"), ("below detection limit", "ALQ")]
)
def test_unstated_limits_lie_beyond_measured_values(below, above):
    measured = np.exp(TABLE.x2).round(3)
    cells = pd.Series([below, below, above, *measured[3:]])
    values = read_cohort(TABLE.assign(x2=cells)).features.x2
    assert 0 < values[0] == values[1] < measured[3:].min()
    assert values[2] > measured[3:].max()
    np.testing.assert_allclose(values[3:], measured[3:])
