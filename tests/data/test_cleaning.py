import numpy as np
import pandas as pd
import pytest

from harness import InputError
from harness.data.cleaning.missing_codes import detect_codes
from tests.data.synthetic_cohorts import make_noise_table, read_cohort
from tests.helpers import make_cohort_table

TABLE = make_cohort_table()


def make_long_table(name_column, value_column, assay_count=4):
    wide = make_cohort_table(column_count=assay_count)
    wide.iloc[:, 2:] += 3 * np.arange(assay_count)
    return wide, wide.melt(["subject", "diagnosis"], var_name=name_column, value_name=value_column)


@pytest.mark.parametrize("code", [-999, 999, -9, 9999, -1, 888.8, -99.9])
def test_detect_codes_finds_repeated_code(code):
    values = np.random.default_rng(0).normal(10, 1, 100).round(3)
    values[::9] = code
    assert detect_codes(pd.DataFrame({"tau": values}), "t", ()) == {"tau": [code]}


@pytest.mark.parametrize("seed", range(5))
def test_detect_codes_accepts_ordinary_measurements(seed):
    generator = np.random.default_rng(seed)
    columns = {
        "age": generator.integers(55, 100, 200),
        "count": generator.poisson(2, 200),
        "change": generator.integers(-9, 10, 200),
        "skewed": generator.lognormal(3, 1, 200).round(),
        "ceiling": np.minimum(generator.normal(1200, 400, 200), 1700).round(1),
        "zero_inflated": generator.lognormal(3, 0.5, 200).round(1) * (generator.random(200) < 0.6),
    }
    assert detect_codes(pd.DataFrame(columns, dtype=float), "t", ()) == {}


def test_load_cohort_masks_code_unless_column_is_kept():
    table = TABLE.assign(x2=TABLE.x2.mask(TABLE.index % 10 == 9, -999))
    cohort = read_cohort(table)
    assert (cohort.features.x2.isna().sum(), cohort.missing_codes) == (6, {"x2": [-999]})
    assert read_cohort(table, keep="x2").features.x2.min() == -999


def test_load_cohort_rejects_unconventional_code():
    with pytest.raises(InputError, match=r"--missing -123.*--keep x2"):
        read_cohort(TABLE.assign(x2=TABLE.x2.mask(TABLE.index < 5, -123)))


@pytest.mark.parametrize("names", [["Mean", "SD"], ["Mittelwert", "Streuung"], [None, None]])
def test_load_cohort_ignores_summary_rows(names):
    statistics = (
        TABLE.drop(columns="subject").groupby("diagnosis").agg(["mean", "std"]).stack().round(3)
    )
    summary = statistics.reset_index(level=0).assign(subject=names * 2)
    cohort = read_cohort(pd.concat([TABLE, summary], ignore_index=True))
    assert list(cohort.people.subject) == list(TABLE.subject)


def test_load_cohort_keeps_subject_with_average_values():
    table = make_noise_table()
    table.iloc[-1, 2:] = table.iloc[:-1, 2:].mean()
    assert len(read_cohort(table).people) == 120


@pytest.mark.parametrize(("name_column", "value_column"), [("Assay", "NPX"), ("Target", "NPQ")])
def test_load_cohort_pivots_known_long_table(name_column, value_column):
    wide, long = make_long_table(name_column, value_column)
    cohort = read_cohort(long.assign(LOD=long[name_column].str[1:].astype(float)))
    assert cohort.compute_fingerprint() == read_cohort(wide).compute_fingerprint()


@pytest.mark.parametrize(
    ("name_column", "assay_count"), [("analyte", 2), ("what", 4), ("what", 40)]
)
def test_load_cohort_names_pivot_for_unknown_long_table(name_column, assay_count):
    wide, long = make_long_table(name_column, "reading", assay_count)
    with pytest.raises(InputError, match=f"--pivot {name_column}=reading"):
        read_cohort(long)
    cohort = read_cohort(long, pivot=f"{name_column}=reading")
    pd.testing.assert_frame_equal(
        cohort.features, wide.iloc[:, 2:], check_like=True, check_column_type=False
    )


def test_load_cohort_names_pivot_without_known_subject():
    _, long = make_long_table("what", "reading", 40)
    with pytest.raises(InputError, match="--pivot what=reading"):
        read_cohort(long.rename(columns={"subject": "tube"}))


def test_pivot_rejects_conflicting_rows():
    _, long = make_long_table("Assay", "NPX")
    with pytest.raises(InputError, match=r"Rows 1 and 241 .* different values"):
        read_cohort(pd.concat([long, long[:1].assign(NPX=0.5)]))


@pytest.mark.parametrize(
    ("values", "code"),
    [
        (np.arange(120) % 30 + 60, -1),
        (np.arange(120) * 13 + 100, -9),
        (np.linspace(-2.5, 2.5, 120), -9),
        (np.linspace(8, 12, 120), -999.25),
    ],
)
def test_detect_codes_finds_negative_code(values, code):
    numbers = pd.DataFrame({"x": [*values, code, code, code]}, dtype=float)
    assert detect_codes(numbers, "table", ()) == {"x": [code]}


def test_detect_codes_keeps_skewed_count_and_negative_difference():
    numbers = pd.DataFrame({"count": [*range(59), 888], "change": [*range(-1, 29)] * 2})
    assert detect_codes(numbers.astype(float), "table", ()) == {}


def test_load_cohort_keeps_last_subject_of_sparse_counts():
    generator = np.random.default_rng(0)
    counts = generator.integers(1, 500, (120, 10)) * (generator.random((120, 10)) < 0.3)
    counts[-1] = 0
    table = pd.DataFrame(counts).add_prefix("taxon").assign(diagnosis=["CN", "AD"] * 60)
    assert len(read_cohort(table).people) == 120


def test_load_cohort_ignores_described_rows():
    table = make_noise_table()
    summary = table.describe().rename(index={"mean": "Mean (n=120)"}).reset_index(names="subject")
    assert len(read_cohort(pd.concat([table, summary])).people) == 120


def test_load_cohort_reads_localized_limits_and_errors():
    table = make_noise_table().astype({"x0": object})
    table.loc[:4, "x0"] = ["<NWG", "not detected", "#WERT!", "#N/D", "Err:502"]
    values = read_cohort(table).features.x0
    assert (values[:2] < values[5:].min()).all()
    assert values[2:5].isna().all()
