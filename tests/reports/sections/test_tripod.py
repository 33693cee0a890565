import re
from importlib import import_module

import numpy as np
import pytest

from harness import SectionScope, Text
from harness.reporting.latex import format_latex_table
from harness_reports import SECTIONS_BY_SCOPE
from harness_reports.sections import methods, tripod
from harness_reports.tripod_items import ITEMS, Source
from tests.helpers import make_callback_classifier, make_cohort_table
from tests.reports.blocks import get_table, get_text

# The last letter of each item that has sub-items, in the statement's checklist.
LAST_LETTERS = dict(zip([3, 5, 6, 8, 9, 12, 18, 20, 23, 27], "cbcccgfcbc"))


@pytest.fixture(scope="module")
def plain_results(run_unexported_study):
    table = make_cohort_table({"CN": 12, "MCI": 12, "AD": 12})
    return run_unexported_study(table, tasks="three-class", trials=0)


@pytest.fixture(scope="module")
def failed_results(run_unexported_study):
    classifier = make_callback_classifier("broken", lambda X, y, groups: 1 / 0)
    return run_unexported_study(make_cohort_table(), classifiers=[classifier])


def get_checklist(results):
    cells = get_table(tripod, results, "tripod-ai").frame.set_index("Item")["In this report"]
    return cells.str.extract(r"(?P<status>.*?): (?P<where>[A-Z][^.]*)?")


def test_items_are_numbered_as_in_the_statement():
    expected = []
    for number in range(1, 28):
        letters = "abcdefg"[: "abcdefg".find(LAST_LETTERS.get(number, "-")) + 1]
        expected += [f"{number}{letter}" for letter in letters or [""]]
    assert [item.number for item in ITEMS] == expected
    assert len(expected) == 52


@pytest.mark.parametrize("fixture", ["plain_results", "failed_results", "clinical_results"])
def test_checklist_names_only_parts_that_the_report_has(fixture, request):
    results = request.getfixturevalue(fixture)
    locations = "; ".join(get_checklist(results)["where"].dropna())
    titles = {location.partition(" (")[0] for location in locations.split("; ")}
    modules = {title: module for _, title, module in SECTIONS_BY_SCOPE[SectionScope.STUDY]}
    for title in titles:
        section = import_module(f"harness_reports.sections.{modules[title]}")
        assert next(iter(section.build_blocks(results)), None) is not None, title

    blocks = methods.build_blocks(results)
    paragraphs = {block.title.lower() for block in blocks if isinstance(block, Text)}
    for parts in re.findall(r"Methods \((.*?)\)", locations):
        assert set(parts.split(", ")) <= paragraphs


def test_checklist_uses_every_source_that_a_study_has(clinical_results):
    absent_sources = set(Source) - tripod.find_sources(clinical_results)
    assert absent_sources == {Source.OUTCOMES}


def test_checklist_depends_on_the_study(plain_results, clinical_results):
    items = ["12g", "14", "17", "23b"]
    plain = get_checklist(plain_results).loc[items, "status"]
    clinical = get_checklist(clinical_results).loc[items, "status"]
    assert plain.tolist() == ["Not applicable", "Not covered", "Not covered", "Not covered"]
    assert clinical.tolist() == ["Covered", "In part", "Not covered", "Covered"]


def test_summary_gives_the_counts_of_the_checklist(plain_results):
    counts = get_checklist(plain_results)["status"].value_counts()
    expected = [52, *counts[["Covered", "In part", "Not covered", "Not applicable"]]]
    summary = get_text(tripod, plain_results).splitlines()[0]
    assert np.array(re.findall(r"\d+", summary), int).tolist() == expected


def test_latex_checklist_keeps_each_item_beside_its_answer(clinical_results):
    source = format_latex_table(get_table(tripod, clinical_results, "tripod-ai"))
    assert re.findall(r"^(\d+[a-g]?) &", source, re.MULTILINE) == [item.number for item in ITEMS]
