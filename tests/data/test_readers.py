import gzip

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import InputError
from harness.data.readers import raw_table
from harness.data.readers.text import read_text
from tests.data.synthetic_cohorts import count_classes, read_cohort, save_tables
from tests.helpers import make_cohort_table

CLEAN = make_cohort_table().assign(
    genotype=["E3E3", "E3E4", "E4E4"] * 20, tau=np.arange(60) * 31.5 + 100
)
CLEAN.loc[3, "x1"] = np.nan
TEXT = CLEAN.to_csv(index=False)
FULL_WIDTH = {code: code + 0xFEE0 for code in map(ord, "0123456789ADCNP")}


def insert_empty_rows(text):
    lines = text.splitlines()
    return "\n".join([*lines[:5], "", "," * 7, "  ", *lines[5:], "", ""])


SAVED_FILES = {
    "tabs.txt": CLEAN.to_csv(index=False, sep="\t", na_rep="n/a"),
    "semicolons.csv": CLEAN.to_csv(index=False, sep=";", decimal=","),
    "quoted-commas.csv": CLEAN.to_csv(index=False, decimal=","),
    "bom.csv": "\ufeff" + TEXT.replace("\n", "\r\n"),
    "old-mac.csv": TEXT.replace("\n", "\r"),
    "utf16.txt": CLEAN.to_csv(index=False, sep="\t").encode("utf-16"),
    "title.csv": "Memory clinic, export\n\nVersion,2,,,,,,\n" + TEXT,
    "sep-hint.csv": "sep=;\n" + CLEAN.to_csv(index=False, sep=";"),
    "empty-rows.csv": insert_empty_rows(TEXT),
    "spaces.csv": TEXT.replace(",", " , "),
    "trailing.csv": TEXT.replace("\n", ",\n"),
    "case.csv": TEXT.replace("CN", "cn", 7).replace("AD", "Ad", 5).replace("E3E4", "e3e4", 3),
    "limits.csv": TEXT.replace(",100.0", ",<100").replace(",1958.5", ",> 1958.5"),
    "grouped.csv": TEXT.replace(",1927.0", ',"1,927"').replace(",1958.5", ',"1,958.5"'),
    "minus-signs.csv": TEXT.replace("-", "\N{MINUS SIGN}"),
    "index.csv": CLEAN.to_csv(),
    "means.csv": TEXT + ",Total,1,2,3,4,,5\nMean (SD),,1,2,3,4,,5\n",
    "zipped.csv.gz": gzip.compress(TEXT.encode()),
    "spss-null.csv": CLEAN.to_csv(index=False, na_rep="#NULL!"),
    "formula-error.csv": CLEAN.to_csv(index=False, na_rep="#DIV/0!"),
    "full-width.csv": TEXT.translate(FULL_WIDTH),
    "row-names.txt": CLEAN.set_index("subject").to_csv(sep="\t", index_label=False),
    "repeated-header.csv": pd.concat([CLEAN, CLEAN.x0], axis=1).to_csv(index=False),
}


def assert_clean(cohort):
    expected = CLEAN.drop(columns=["subject", "diagnosis"]).assign(
        genotype=CLEAN.genotype.str.lower()
    )
    pd.testing.assert_frame_equal(
        cohort.features, expected, check_like=True, check_column_type=False
    )
    assert list(cohort.people.diagnosis) == list(CLEAN.diagnosis)
    assert list(cohort.people.subject) == list(CLEAN.subject)


def write_workbook(path, sheets, hidden=()):
    with pd.ExcelWriter(path) as writer:
        for name, table in sheets.items():
            table.to_excel(writer, sheet_name=name, index=False)
            writer.sheets[name].sheet_state = "hidden" if name in hidden else "visible"
    return path


@pytest.mark.parametrize("name", SAVED_FILES)
def test_read_tables_reads_text_variant_as_clean_file(name, tmp_path):
    content = SAVED_FILES[name]
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    assert_clean(read_cohort(tmp_path / name))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@given(st.text("µé°±²×–€", min_size=1, max_size=6).map("x".join))
def test_read_text_keeps_symbols(encoding, symbols):
    content = TEXT.replace("tau", f"tau {symbols}").encode(encoding)
    assert f"tau {symbols}" in read_text("t.csv", "t", content, None).header


def test_read_text_uses_named_encoding():
    content = TEXT.replace("tau", "タウ").encode("shift_jis")
    assert "タウ" in read_text("t.csv", "t", content, "shift_jis").header
    with pytest.raises(InputError, match="--encoding ascii cannot decode"):
        read_text("t.csv", "t", content, "ascii")


def test_read_workbook_skips_cover_sheet_and_title(tmp_path):
    with pd.ExcelWriter(tmp_path / "lab.xlsx") as writer:
        pd.DataFrame({"About": ["Read me"]}).to_excel(writer, sheet_name="cover")
        CLEAN.to_excel(writer, sheet_name="data", startrow=2, startcol=1, index=False)
        writer.sheets["data"]["A1"] = "Plasma panel"
    cohort = read_cohort(tmp_path / "lab.xlsx")
    assert_clean(cohort)
    assert "lab.xlsx [data]" in cohort.notes[0]


def test_read_workbook_ignores_hidden_sheet(tmp_path):
    sheets = {"final": CLEAN, "draft": make_cohort_table({"CN": 50, "AD": 50}, 9)}
    assert_clean(read_cohort(write_workbook(tmp_path / "t.xlsx", sheets, hidden=["draft"])))


def test_read_workbook_lists_data_sheets_and_stacks_requested_ones(tmp_path):
    path = write_workbook(tmp_path / "t.xlsx", {"Leeds": CLEAN[::2], "York": CLEAN[1::2]})
    with pytest.raises(InputError, match="--sheet Leeds --sheet York"):
        read_cohort(path)
    assert_clean(read_cohort(path, sheet=["Leeds", "York"]))
    with pytest.raises(InputError, match="no sheet 'Yrok'"):
        read_cohort(path, sheet="Yrok")


def test_read_workbook_joins_sheets_with_different_columns(tmp_path):
    sheets = {"clinic": CLEAN[["subject", "diagnosis"]], "lab": CLEAN.drop(columns="diagnosis")}
    assert_clean(read_cohort(write_workbook(tmp_path / "t.xlsx", sheets), sheet=list(sheets)))


def test_read_workbook_ignores_error_cell_and_stray_last_row(tmp_path):
    path = write_workbook(tmp_path / "t.xlsx", {"data": CLEAN})
    workbook = openpyxl.load_workbook(path)
    workbook["data"]["D5"] = "#DIV/0!"
    workbook["data"]["A1048576"] = " "
    workbook.save(path)
    assert_clean(read_cohort(path))


def test_read_tables_flattens_wide_olink_export(tmp_path):
    assays = ["x0", "x2", "x3"]
    header = [
        ["Panel", *["Neuro"] * 3],
        ["Assay", *assays],
        ["Uniprot ID", "P1", "P2", "P3"],
        ["OlinkID", "OID1", "OID2", "OID3"],
    ]
    rows = [
        ["Project"],
        *header,
        [],
        *CLEAN[["subject", *assays]].to_numpy().tolist(),
        [],
        ["LOD", 1, 2, 3],
    ]
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    workbook.save(tmp_path / "npx.xlsx")
    cohort = read_cohort(
        [*save_tables(tmp_path, labels=CLEAN[["subject", "diagnosis"]]), tmp_path / "npx.xlsx"]
    )
    np.testing.assert_allclose(cohort.features, CLEAN[assays])


@pytest.mark.parametrize("suffix", ["sav", "dta"])
def test_read_statistics_file_applies_value_labels(suffix, tmp_path):
    coded = CLEAN.assign(diagnosis=np.where(CLEAN.diagnosis == "AD", 2, 1)).astype(
        {"subject": object, "genotype": object}
    )
    write = getattr(pyreadstat, f"write_{suffix}")
    write(
        coded,
        str(tmp_path / f"t.{suffix}"),
        variable_value_labels={"diagnosis": {1: "CN", 2: "AD"}},
    )
    assert_clean(read_cohort(tmp_path / f"t.{suffix}"))


def test_read_statistics_file_reads_sas_transport(tmp_path):
    pyreadstat.write_xport(CLEAN, str(tmp_path / "t.xpt"))
    assert count_classes(read_cohort(tmp_path / "t.xpt")) == {"CN": 30, "AD": 30}


def test_read_frame_accepts_parquet_and_subject_index(tmp_path):
    CLEAN.to_parquet(tmp_path / "t.parquet")
    assert_clean(read_cohort(tmp_path / "t.parquet"))
    assert_clean(read_cohort(CLEAN.set_index("subject").astype({"diagnosis": "category"})))
    assert_clean(
        read_cohort(CLEAN.set_index("subject", drop=False).astype({"x0": "Sparse[float]"}))
    )


def test_make_header_unique_numbers_different_columns(tmp_path):
    (tmp_path / "t.csv").write_text(TEXT.replace("x2", "x0"))
    np.testing.assert_array_equal(read_cohort(tmp_path / "t.csv").features["x0 (2)"], CLEAN.x2)


def test_transpose_is_suggested_and_applied(tmp_path):
    CLEAN.T.to_csv(tmp_path / "t.csv", header=False)
    for label in (None, "diagnosis"):
        with pytest.raises(InputError, match=r"is a row of t\.csv: add --transpose"):
            read_cohort(tmp_path / "t.csv", label=label)
    assert_clean(read_cohort(tmp_path / "t.csv", transpose=True))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("just a note\n", "holds no table"),
        ("$FL2\0\0\0 an SPSS file", "is not text"),
        ("a,b\n", "no rows"),
        (TEXT.replace("P0007,", "P0007,extra,"), "Line 9 .* has 9 cells, not 8"),
        (TEXT.replace(",415.0", ",inf"), "'tau' .* has 'inf'"),
    ],
    ids=["empty", "note", "binary", "header", "ragged", "infinite"],
)
def test_read_tables_rejects_broken_text(content, message, tmp_path):
    (tmp_path / "t.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        read_cohort(tmp_path / "t.csv")


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.csv.gz", "t.sav", "t.sas7bdat"])
def test_read_tables_rejects_damaged_binary_file(name, tmp_path):
    (tmp_path / name).write_bytes(b"PK not really")
    with pytest.raises(InputError, match="Cannot read"):
        read_cohort(tmp_path / name)


@pytest.mark.parametrize("limit", ["BYTES", "ROWS", "COLUMNS", "CELLS"])
def test_read_tables_rejects_input_past_limit(limit, tmp_path, monkeypatch):
    monkeypatch.setattr(raw_table, f"MAX_{limit}", 7)
    (tmp_path / "t.csv").write_text(TEXT)
    with pytest.raises(InputError, match=f"past the limit of 7 {limit.lower()}"):
        read_cohort(tmp_path / "t.csv")


@settings(max_examples=3)
@given(st.permutations(range(60)), st.permutations(list(CLEAN.columns)))
def test_fingerprint_ignores_row_and_column_order(rows, columns):
    expected = read_cohort(CLEAN).compute_fingerprint()
    assert read_cohort(CLEAN.iloc[rows][columns]).compute_fingerprint() == expected
