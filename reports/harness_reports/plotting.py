"""Lay out figures. Sizes are in inches.

Margins are computed from the labels, because Matplotlib's layout engines render a figure several
times and would take most of the report's CPU time.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path
from matplotlib.transforms import ScaledTranslation, Transform
from numpy.typing import ArrayLike

from harness_reports.colors import GUIDE_COLOR

MAX_FIGURE_WIDTH = 9.8
MIN_FIGURE_WIDTH = 6.0
MAX_PANEL_WIDTH = 4.6
TITLE_HEIGHT = 0.32
X_AXIS_HEIGHT = 0.48
Y_AXIS_WIDTH = 0.62
PANEL_GAP = 0.24
FOOTER_HEIGHT = 0.1
LEGEND_ROW_HEIGHT = 0.22
LEGEND_HANDLE_WIDTH = 0.55
ROW_HEIGHT = 0.2
LABEL_PADDING = 0.07
POINTS_PER_INCH = 72
MAX_LABEL_LENGTH = 40
MAX_OUTLIER_RATIO = 4
MARKERS = "osD^vP"


@dataclass(frozen=True)
class PanelLayout:
    """The size and arrangement of a figure's panels.

    Attributes
    ----------
    height : float
        The height of one panel.
    max_column_count : int
    label_width : float
        The space for the y axis, to the left of a panel.
    shares_y_axis : bool
        Only the first panel of each row has that space, and y labels.
    is_square : bool
        Panels are as wide as they are high, and `height` is the largest size.
    caption_height : float
        Extra space below each panel.
    """

    height: float
    max_column_count: int = 4
    label_width: float = Y_AXIS_WIDTH
    shares_y_axis: bool = True
    is_square: bool = False
    caption_height: float = 0.0


def shorten_label(label: str, max_length: int = MAX_LABEL_LENGTH) -> str:
    """Return `label` on one line, with its middle left out if it exceeds `max_length`."""
    label = " ".join(label.split())
    if len(label) <= max_length:
        return label
    tail_length = max_length // 3
    return f"{label[: max_length - tail_length - 1]}…{label[-tail_length:]}"


def measure_labels(labels: Iterable[str]) -> float:
    """Return the width of the widest of `labels` once shortened, with padding."""
    font = FontProperties()
    widths = [0.0]
    for label in labels:
        size = text_to_path.get_text_width_height_descent(shorten_label(label), font, ismath=False)
        widths.append(size[0])
    return max(widths) / POINTS_PER_INCH + 0.2


def create_panels(
    titles: Sequence[str], layout: PanelLayout, y_label: str = ""
) -> tuple[Figure, list[Axes]]:
    """Return a figure, and a panel in it for each of `titles`."""
    row_count = math.ceil(len(titles) / layout.max_column_count)
    column_count = math.ceil(len(titles) / row_count)
    gap = PANEL_GAP if layout.shares_y_axis else PANEL_GAP + layout.label_width
    margins = layout.label_width + gap * (column_count - 1) + PANEL_GAP
    width = min(MAX_PANEL_WIDTH, (MAX_FIGURE_WIDTH - margins) / column_count)
    height = layout.height
    if layout.is_square:
        width = height = min(width, height)

    content_width = margins + width * column_count
    figure_width = max(content_width, MIN_FIGURE_WIDTH)
    first_left = layout.label_width + (figure_width - content_width) / 2
    row_height = TITLE_HEIGHT + height + X_AXIS_HEIGHT + layout.caption_height
    figure_height = row_height * row_count + FOOTER_HEIGHT
    figure = Figure((figure_width, figure_height))

    panels = []
    for index, title in enumerate(titles):
        row, column = divmod(index, column_count)
        left = first_left + column * (width + gap)
        bottom = figure_height - row * row_height - TITLE_HEIGHT - height
        bounds = np.divide([left, bottom, width, height], [figure_width, figure_height] * 2)
        panel = figure.add_axes(tuple(bounds))
        panel.set_title(shorten_label(title, int(11 * (width + PANEL_GAP))))
        panel.locator_params(nbins=4)
        # Fixed label positions save measuring the tick labels at each rendering.
        panel.xaxis.set_label_coords(0.5, -0.27 / height)
        panel.yaxis.set_label_coords((0.18 - layout.label_width) / width, 0.5)
        if column == 0 or not layout.shares_y_axis:
            panel.set_ylabel(y_label)
        else:
            panel.yaxis.set_visible(False)
        panels.append(panel)
    return figure, panels


def create_blank_panel(height: float, side_margin: float) -> tuple[Figure, Axes]:
    """Return a figure with one panel that has no axes, and `side_margin` on either side."""
    width = min(MAX_FIGURE_WIDTH, MAX_PANEL_WIDTH + 2 * side_margin)
    figure = Figure((width, height))
    panel = figure.add_axes((side_margin / width, 0, 1 - 2 * side_margin / width, 1))
    panel.set_axis_off()
    return figure, panel


def has_y_axis(panel: Axes) -> bool:
    """Return whether `panel` has room for y labels, rather than sharing its neighbour's."""
    return panel.yaxis.get_visible()


def create_row_panels(
    titles: Sequence[str], row_labels: Sequence[str], x_label: str
) -> tuple[Figure, list[Axes]]:
    """Return a figure whose panels share labelled rows, at y = 0, 1, ... from the top."""
    label_width = measure_labels(row_labels)
    layout = PanelLayout(ROW_HEIGHT * max(len(row_labels), 3), label_width=label_width)
    figure, panels = create_panels(titles, layout)
    for panel in panels:
        draw_rows(panel, row_labels, show_labels=has_y_axis(panel))
        panel.set_xlabel(x_label)
    return figure, panels


def draw_rows(panel: Axes, row_labels: Sequence[str], show_labels: bool = True) -> None:
    """Draw a guide line for each of `row_labels`, at y = 0, 1, ... from the top."""
    transform = panel.get_yaxis_transform()
    positions = range(len(row_labels))
    panel.hlines(positions, 0, 1, GUIDE_COLOR, linewidth=0.3, transform=transform, zorder=0)
    panel.set_ylim(len(row_labels) - 0.4, -0.6)
    panel.yaxis.set_visible(False)
    panel.spines["left"].set_visible(False)
    if show_labels:
        for position, label in enumerate(row_labels):
            draw_side_label(panel, 0, position, shorten_label(label), "right", transform)


def draw_side_label(
    panel: Axes, x: float, y: float, label: str, alignment: str, transform: Transform
) -> None:
    """Draw `label` beside the point (x, y): to its left if `alignment` is "right"."""
    offset = -LABEL_PADDING if alignment == "right" else LABEL_PADDING
    shifted = transform + ScaledTranslation(offset, 0, panel.figure.dpi_scale_trans)
    panel.text(x, y, label, transform=shifted, ha=alignment, va="center_baseline")


def draw_intervals(
    panel: Axes,
    positions: ArrayLike,
    estimates: ArrayLike,
    colors: Sequence[str],
    marker: str = "o",
) -> None:
    """Draw a point with a horizontal interval at each of the y `positions`.

    Parameters
    ----------
    panel : Axes
    positions : array-like of shape (n_rows,)
    estimates : array-like of shape (n_rows, 3)
        Each row's mean, and the lower and upper ends of its interval.
    colors : sequence of str
        One for each row.
    marker : str
    """
    means, lows, highs = np.asarray(estimates, dtype=float).reshape(-1, 3).T
    panel.hlines(positions, lows, highs, list(colors), linewidth=1.3)
    panel.scatter(means, positions, 26, list(colors), marker=marker, linewidths=0, zorder=3)


def clip_outliers(
    panel: Axes, positions: ArrayLike, estimates: ArrayLike, colors: Sequence[str]
) -> None:
    """Limit an x axis of differences, so that one extreme row does not compress the others.

    The parameters are those of `draw_intervals`. A mean beyond the limit gets an arrowhead.
    """
    values = np.asarray(estimates, dtype=float).reshape(-1, 3)
    extents = np.nan_to_num(np.abs(values)).max(axis=1)
    if not extents.any():
        return
    limit = MAX_OUTLIER_RATIO * np.median(extents[extents > 0])
    left, right = panel.get_xlim()
    panel.set_xlim(max(left, -limit), min(right, limit))
    for position, mean, color in zip(np.asarray(positions), values[:, 0], colors):
        if mean > limit:
            panel.plot(limit, position, ">", color=color, clip_on=False)


def draw_vertical_guide(panel: Axes, x: float) -> None:
    """Draw a dotted vertical line, such as that of chance or of no difference."""
    panel.axvline(x, color="grey", linestyle=":", linewidth=1)


def set_log_ticks(panel: Axes, min_exponent: float, max_exponent: float) -> None:
    """Label an x axis that holds base-10 exponents with the powers of ten around their range."""
    exponents = range(math.floor(min_exponent), math.ceil(max_exponent) + 1)
    panel.set_xticks(exponents, [f"{10.0**exponent:g}" for exponent in exponents])
    panel.set_xlim(exponents[0] - 0.1, exponents[-1] + 0.1)


def add_panel_legend(panel: Axes, lines: Sequence[Line2D], labels: Sequence[str]) -> None:
    """Add a legend below the x axis of `panel`, in the layout's `caption_height`."""
    panel_height = panel.bbox.height / panel.figure.dpi
    anchor = (0, -X_AXIS_HEIGHT / panel_height)
    panel.legend(
        lines,
        labels,
        loc="upper left",
        bbox_to_anchor=anchor,
        fontsize=7.5,
        handlelength=1.6,
        handletextpad=0.5,
        borderpad=0,
        borderaxespad=0,
    )


def make_marker_handle(color: str, marker: str = "o") -> Line2D:
    """Return a legend handle that shows `marker` in `color`."""
    return Line2D([], [], color=color, marker=marker, linestyle="none")


def add_color_legend(figure: Figure, color_by_label: Mapping[str, str]) -> None:
    """Add a legend of coloured points below the panels."""
    add_legend(
        figure, {label: make_marker_handle(color) for label, color in color_by_label.items()}
    )


def add_legend(figure: Figure, handle_by_label: Mapping[str, Line2D]) -> None:
    """Extend `figure` downwards, and put a legend in the new space."""
    if not handle_by_label:
        return
    width, height = figure.get_size_inches()
    entry_width = measure_labels(handle_by_label) + LEGEND_HANDLE_WIDTH - 0.2
    column_count = min(len(handle_by_label), max(1, int(width / entry_width)))
    legend_height = LEGEND_ROW_HEIGHT * math.ceil(len(handle_by_label) / column_count)
    new_height = height + legend_height
    figure.set_size_inches(width, new_height)
    for panel in figure.axes:
        left, bottom, panel_width, panel_height = panel.get_position().bounds
        new_bottom = (bottom * height + legend_height) / new_height
        panel.set_position((left, new_bottom, panel_width, panel_height * height / new_height))
    # Labels are passed explicitly, because Matplotlib omits one that begins with an underscore.
    labels = [shorten_label(label) for label in handle_by_label]
    figure.legend(
        list(handle_by_label.values()),
        labels,
        loc="lower center",
        ncols=column_count,
        handletextpad=0.3,
        columnspacing=1.5,
    )
