from fnmatch import fnmatchcase

from hypothesis import given
from hypothesis import strategies as st

from harness.data.column_matching import expand_globs, match_columns


@given(
    st.text("ab*?(+$é", min_size=1, max_size=5), st.lists(st.text("ab+$é", max_size=4), max_size=20)
)
def test_match_columns_agrees_with_fnmatch(glob, names):
    assert match_columns([glob], names) == [name for name in names if fnmatchcase(name, glob)]


def test_match_columns_splits_camel_case_and_reads_sets():
    names = ["TotalMMSE", "total mmse", "Total.Tau", "ST29SV", "STATSV", "MMP9", "MMDATE"]
    assert match_columns(["total_mmse|st[0-9]*sv", "mm[!p]*"], names) == [
        "TotalMMSE",
        "total mmse",
        "ST29SV",
        "MMDATE",
    ]


def test_expand_globs_prefers_literal_name():
    assert expand_globs(["tau [pg, ml]", "a*,b"], ["tau [pg, ml]", "A1", "b", "c"], "--drop") == [
        "tau [pg, ml]",
        "A1",
        "b",
    ]
