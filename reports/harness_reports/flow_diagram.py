"""Draw a participant flow diagram. Sizes are in inches, and y grows downwards."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Rectangle
from matplotlib.textpath import text_to_path

from harness_reports.colors import INK_COLOR
from harness_reports.formatting import format_count
from harness_reports.plotting import POINTS_PER_INCH, shorten_label

BOX_WIDTH = 2.9
BOX_PADDING = 0.08
COUNT_WIDTH = 0.6
INDENT = 0.12
LINE_HEIGHT = 0.165
LINE_WIDTH = 0.8
GAP = 0.3
MARGIN = 0.14
MAX_LINE_LENGTH = 60
MAX_LABEL_LENGTH = 160
# The left edges of the boxes on either side of the vertical line at x = 0, and on it.
LEFT, CENTER, RIGHT = -GAP - BOX_WIDTH, -BOX_WIDTH / 2, GAP
LABEL_BY_STAGE = {
    "no outcome": "No known outcome",
    "unlabeled": "Used as unlabeled data",
    "outside": "Outside the task",
    "not scored": "Not scored",
}


@dataclass(frozen=True)
class Line:
    """A line of text in a box, with a `count` at its right edge."""

    text: str
    count: str = ""
    indent: float = 0.0
    weight: str = "normal"


Box = Sequence[Line]


def draw_flow_diagram(flow: pd.DataFrame, title_by_task: Mapping[str, str]) -> Figure:
    """Return the diagram of one cohort.

    Parameters
    ----------
    flow : DataFrame
        That cohort's rows of `Results.participant_flow`.
    title_by_task : mapping
        The tasks to draw, in order.
    """
    figure = Figure()
    panel = figure.add_axes((0, 0, 1, 1))
    panel.set_axis_off()
    bottom = _draw_selection(panel, flow)
    task_boxes = [
        _build_task_box(flow[flow["task"] == task], title) for task, title in title_by_task.items()
    ]
    bottom = _draw_tasks(panel, task_boxes, bottom)

    half_width = GAP + BOX_WIDTH + MARGIN
    panel.set(xlim=(-half_width, half_width), ylim=(bottom + MARGIN, -MARGIN))
    figure.set_size_inches(2 * half_width, bottom + 2 * MARGIN)
    return figure


def _draw_selection(panel: Axes, flow: pd.DataFrame) -> float:
    """Draw who was read, excluded and included, and return the y of the lower edge."""
    read, excluded, included = (
        flow[flow["stage"] == stage] for stage in ("read", "excluded", "included")
    )
    read_bottom = _draw_box(panel, _build_lines("People read", read, weight="bold"), CENTER, 0)
    top = read_bottom + GAP
    if not excluded.empty:
        box = _build_lines("Excluded", excluded, weight="bold") + _build_detail_lines(excluded)
        side_top = read_bottom + GAP / 2
        top = _draw_side_box(panel, box, RIGHT, side_top) + GAP / 2
    _draw_arrow(panel, (0, read_bottom), (0, top))
    return _draw_box(panel, _build_lines("Included", included, weight="bold"), CENTER, top)


def _draw_tasks(panel: Axes, boxes: Sequence[Box], start: float) -> float:
    """Draw `boxes` in pairs below `start`, and return the y of the lower edge."""
    top = start + GAP
    branch_y = bottom = start
    for left_box, right_box in zip(boxes[::2], boxes[1::2]):
        left_bottom = _draw_side_box(panel, left_box, LEFT, top)
        bottom = max(left_bottom, _draw_side_box(panel, right_box, RIGHT, top))
        branch_y = _get_branch_y(top)
        top = bottom + GAP / 2
    if len(boxes) % 2 == 0:
        panel.plot([0, 0], [start, branch_y], color=INK_COLOR, linewidth=LINE_WIDTH)
        return bottom
    _draw_arrow(panel, (0, start), (0, top))
    return _draw_box(panel, boxes[-1], CENTER, top)


def _build_task_box(flow: pd.DataFrame, title: str) -> Box:
    analysed = flow[flow["stage"] == "analysed"]
    lines = [Line(text, weight="bold") for text in _wrap_label(title, 0, "bold")]
    lines += _build_lines("Analysed", analysed) + _build_detail_lines(analysed)
    for (stage, detail), counts in flow.groupby(["stage", "detail"], sort=False):
        if stage in LABEL_BY_STAGE:
            label = ", ".join(filter(None, [LABEL_BY_STAGE[stage], detail]))
            lines += _build_lines(label, counts)
    return lines


def _build_detail_lines(flow: pd.DataFrame) -> list[Line]:
    lines = []
    for detail, counts in flow.groupby("detail", sort=False):
        lines += _build_lines(str(detail), counts, indent=INDENT)
    return lines


def _build_lines(
    label: str, counts: pd.DataFrame, indent: float = 0.0, weight: str = "normal"
) -> list[Line]:
    """Return `label` with the total of the people in `counts`, and of its rows if that differs."""
    subject_count, row_count = counts["people"].sum(), counts["rows"].sum()
    label = shorten_label(label, MAX_LABEL_LENGTH)
    if row_count != subject_count:
        rows = format_count(row_count, "row").replace(" ", "\N{NO-BREAK SPACE}")
        label += f" ({rows})"
    first_text, *other_texts = _wrap_label(label, indent, weight)
    other_lines = [Line(text, "", indent + INDENT, weight) for text in other_texts]
    return [Line(first_text, f"{subject_count:,}", indent, weight), *other_lines]


def _wrap_label(label: str, indent: float, weight: Any) -> list[str]:
    """Return `label` in lines that end before the column of counts."""
    max_width = (BOX_WIDTH - 2 * BOX_PADDING - COUNT_WIDTH - indent) * POINTS_PER_INCH
    font = FontProperties(weight=weight)
    for line_length in range(MAX_LINE_LENGTH, 0, -2):
        texts = textwrap.wrap(label, line_length) or [""]
        sizes = (text_to_path.get_text_width_height_descent(text, font, False) for text in texts)
        if all(width <= max_width for width, _, _ in sizes):
            break
    return texts


def _get_branch_y(top: float) -> float:
    """Return the y of the first line of a box."""
    return top + BOX_PADDING + LINE_HEIGHT / 2


def _draw_side_box(panel: Axes, box: Box, left: float, top: float) -> float:
    """Draw `box` with an arrow from the vertical line, and return the y of its lower edge."""
    y = _get_branch_y(top)
    _draw_arrow(panel, (0, y), (GAP if left > 0 else -GAP, y))
    return _draw_box(panel, box, left, top)


def _draw_box(panel: Axes, box: Box, left: float, top: float) -> float:
    """Draw `box`, and return the y of its lower edge."""
    height = LINE_HEIGHT * len(box) + 2 * BOX_PADDING
    outline = Rectangle((left, top), BOX_WIDTH, height, fill=False, ec=INK_COLOR, lw=LINE_WIDTH)
    panel.add_artist(outline)
    for index, line in enumerate(box):
        y = _get_branch_y(top) + index * LINE_HEIGHT
        style: dict[str, Any] = {"color": INK_COLOR, "weight": line.weight, "va": "center_baseline"}
        panel.text(left + BOX_PADDING + line.indent, y, line.text, **style)
        if line.count:
            x = left + BOX_WIDTH - BOX_PADDING
            panel.text(x, y, line.count, ha="right", **style)
    return top + height


def _draw_arrow(panel: Axes, start: tuple[float, float], end: tuple[float, float]) -> None:
    offset = (end[0] - start[0], end[1] - start[1])
    head = {"head_width": 0.05, "head_length": 0.07, "length_includes_head": True}
    panel.arrow(*start, *offset, width=0, color=INK_COLOR, linewidth=LINE_WIDTH, **head)
