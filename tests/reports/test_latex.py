import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import Table
from harness.reporting.latex import format_latex_table
from harness.reporting.latex_text import estimate_width, wrap_text

requires_pdflatex = pytest.mark.skipif(
    not shutil.which("pdflatex"), reason="pdflatex is not installed"
)


def make_extreme_tables():
    interval = "+0.912 [-0.850, +0.974] (3/5) ≈"
    wide = pd.DataFrame(interval, range(3), [f"Classifier number {index}" for index in range(24)])
    tall = pd.DataFrame({"row": range(2500), "text": "word " * 3})
    printable = [chr(code) for code in [*range(33, 127), *range(161, 256)]]
    characters = pd.DataFrame({"a": [character * 70 for character in [*printable, *"日β…≤†—"]]})
    prose = pd.DataFrame({name: ["WWW MMM mmm " * 8] for name in "abcd"})
    tables = [Table("tall", "Tall.", tall)]
    for frame in (wide, characters, prose):
        tables.append(Table("plain", "Plain.", frame, key_column_count=3))
        tables.append(Table("bold", "Bold.", frame, strong=frame.notna()))
    return tables


def find_overflows(sources, directory, font_size):
    """Typeset `sources` on A4, and return what TeX reports as too wide or too tall."""
    preamble = rf"\documentclass[a4paper,{font_size}pt]{{article}}\usepackage{{booktabs}}"
    body = "\\clearpage\n".join(sources)
    (directory / "all.tex").write_text(f"{preamble}\\begin{{document}}\n{body}\\end{{document}}")
    command = ["pdflatex", "-draftmode", "-halt-on-error", "-interaction=nonstopmode", "all"]
    process = subprocess.run(
        command, cwd=directory, capture_output=True, text=True, errors="replace"
    )
    assert process.returncode == 0, process.stdout[-1500:]
    return re.findall(r"Overfull \\hbox.*\n.*|Float too large.*", process.stdout)


@requires_pdflatex
def test_find_overflows_detects_a_wide_table(tmp_path):
    source = r"\begin{table}\begin{tabular}{l}" + "wide " * 30 + r"\end{tabular}\end{table}"
    assert len(find_overflows([source], tmp_path, 10)) == 1


@requires_pdflatex
@pytest.mark.parametrize("font_size", [10, 12])
def test_format_latex_table_fits_extreme_tables_on_a4(tmp_path, font_size):
    sources = map(format_latex_table, make_extreme_tables())
    assert find_overflows(sources, tmp_path, font_size) == []


@requires_pdflatex
def test_exported_tables_fit_on_a4(demo_results, hostile_results, tmp_path):
    sources = []
    for results in (demo_results, hostile_results):
        sources += [path.read_text() for path in results.directory.glob("tables/*.tex")]
    assert len(sources) > 30
    assert find_overflows(sources, tmp_path, 10) == []


def test_format_latex_table_keeps_every_cell_of_a_split_table():
    values = np.arange(100_000, 103_000).reshape(100, 30)
    source = format_latex_table(Table("t", "Caption.", pd.DataFrame(values)))
    assert source.count(r"\begin{table}") > 4
    assert sorted(set(map(int, re.findall(r"\d{6}", source)))) == values.ravel().tolist()


def test_format_latex_table_repeats_the_key_columns_in_each_part():
    frame = pd.DataFrame([["task", "method", *["0.123456789"] * 20]])
    source = format_latex_table(Table("t", "Caption.", frame, key_column_count=2))
    assert source.count("task & method &") == source.count(r"\begin{table}") > 1


@given(st.text("aW0 []±", max_size=80), st.floats(2, 20))
def test_wrap_text_keeps_every_character_within_the_width(text, max_width):
    lines = wrap_text(text, max_width)
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")
    assert all(estimate_width(line) <= max_width for line in lines)
