"""Where this report answers each item of TRIPOD+AI, and what the authors must write."""

from collections import Counter
from collections.abc import Iterator, Sequence
from enum import StrEnum

from harness import Block, Results, SectionScope, Text
from harness_reports import SECTIONS_BY_SCOPE, queries, references, study_design
from harness_reports.participants import count_subjects
from harness_reports.subgroup_tables import list_shown_traits
from harness_reports.tables import build_table
from harness_reports.tripod_items import ITEMS, Item, Source

TITLE_BY_SECTION = {name: title for name, title, _ in SECTIONS_BY_SCOPE[SectionScope.STUDY]}


class Coverage(StrEnum):
    """How far a report answers an item."""

    FULL = "Covered"
    PARTIAL = "In part"
    NONE = "Not covered"
    NOT_APPLICABLE = "Not applicable"


def build_blocks(results: Results) -> Iterator[Block]:
    """Yield the number of items that the report covers, and the checklist."""
    available_sources = find_sources(results)
    rows = [[item.number, item.request, _describe_item(item, available_sources)] for item in ITEMS]
    counts = Counter(_assess_coverage(item, available_sources) for item in ITEMS)
    yield Text(" ".join(_describe_counts(counts)))
    # With a further column of text, LaTeX would put the answers on other pages than the items.
    header = ["Item", "What to report", "In this report"]
    caption = "The TRIPOD+AI checklist, paraphrased. Submit the statement's own form."
    yield build_table("tripod-ai", caption, header, rows, folded=True)
    yield Text(references.TRIPOD_AI, "note")


def find_sources(results: Results) -> set[Source]:
    """Return the parts that the report of `results` has."""
    sources = {Source.FLOW, Source.CHARACTERISTICS, Source.FEATURES}
    conclusions = queries.find_leading_conclusions(results)
    if not conclusions:
        return sources
    sources |= {Source.FINDINGS, Source.SCORES, Source.PLOTS, Source.HYPERPARAMETERS}
    sources |= {Source.PARTICIPANTS, Source.DESIGN, Source.PREPROCESSING, Source.TUNING}
    sources |= {Source.STATISTICS, Source.SOFTWARE}

    traits = list_shown_traits(results)
    class_counts = [len(results.tasks[conclusion.task].classes) for conclusion in conclusions]
    is_validated = any(
        count_subjects(results, "analysed", task, name)
        for name in results.validations
        for task in results.tasks
    )
    is_present_by_source = {
        Source.VALIDATION: is_validated,
        Source.VALIDATION_METHODS: is_validated,
        Source.CUTOFFS: 2 in class_counts,
        Source.CUTOFF_METHODS: 2 in class_counts,
        Source.PANELS: any(map(results.is_panel, study_design.list_finished_sets(results))),
        Source.LEARNING_CURVE: not results.learning_curve.empty,
        Source.SITES: "site" in traits,
        Source.SEXES: "sex" in traits,
        Source.AGES: "age" in traits,
        Source.OUTCOMES: any(entry.definition for entry in results.tasks.values()),
    }
    return sources | {source for source, is_present in is_present_by_source.items() if is_present}


def _assess_coverage(item: Item, available_sources: set[Source]) -> Coverage:
    if item.needs_validation and Source.VALIDATION not in available_sources:
        return Coverage.NOT_APPLICABLE
    if available_sources.isdisjoint(item.sources):
        return Coverage.NONE
    return Coverage.PARTIAL if item.remainder else Coverage.FULL


def _describe_item(item: Item, available_sources: set[Source]) -> str:
    coverage = _assess_coverage(item, available_sources)
    locations = _format_sources([source for source in item.sources if source in available_sources])
    detail_by_coverage = {
        Coverage.FULL: locations,
        Coverage.PARTIAL: f"{locations}. The authors must add {item.remainder}",
        Coverage.NONE: "the authors must write it",
        Coverage.NOT_APPLICABLE: "there is no external cohort",
    }
    return f"{coverage}: {detail_by_coverage[coverage]}."


def _format_sources(sources: Sequence[Source]) -> str:
    """Return text such as "Methods (design, tuning); Performance"."""
    locations = []
    for section in dict.fromkeys(source.section for source in sources):
        parts = ", ".join(source.part for source in sources if source.section == section)
        title = TITLE_BY_SECTION[section]
        locations.append(f"{title} ({parts})" if parts else title)
    return "; ".join(locations)


def _describe_counts(counts: Counter[Coverage]) -> Iterator[str]:
    yield (
        f"TRIPOD+AI lists what a paper on a prediction model should report, in {len(ITEMS)} items "
        f"and sub-items. This report covers {counts[Coverage.FULL]}, and "
        f"{counts[Coverage.PARTIAL]} more in part; the authors must write "
        f"{counts[Coverage.NONE]} themselves."
    )
    if counts[Coverage.NOT_APPLICABLE]:
        yield f"The other {counts[Coverage.NOT_APPLICABLE]} apply only with an external cohort."
    yield "The checklist concerns reporting, and says nothing of a study's quality or risk of bias."
