"""The colours of the figures. Each has one meaning throughout a report.

Twenty classifiers cannot have twenty distinct colours, so a series is named by a label and coloured
by its role. The classes have hues that no role uses.
"""

from collections.abc import Iterable
from enum import Enum

from harness import Results, SeriesKey
from harness_reports.queries import list_classes

INK_COLOR = "#1C2329"
GUIDE_COLOR = "#C4CAD0"
POOLED_COLOR = "#6A51A3"
CLASS_COLORS = ("#009E73", "#E69F00", "#B0307A", "#D7301F", "#A6C948", "#F4A6C6")


class SeriesRole(Enum):
    """What a series is within its task and feature set."""

    WINNER = ("Winner", "#08458A")
    BEST_SET = ("May be the best", "#56A5E0")
    RULED_OUT = ("Ruled out", "#98A1A9")
    NOT_RANKED = ("Not ranked", INK_COLOR)
    PANEL = ("Panel", "#0F7F8C")
    CONTROL = ("Control", "#8A5A2B")

    def __init__(self, label: str, color: str) -> None:
        self.label = label
        self.color = color


def get_series_role(results: Results, key: SeriesKey) -> SeriesRole:
    """Return the role of the series `key`, from the study's conclusions."""
    if results.is_control(key.features):
        return SeriesRole.CONTROL
    if results.is_panel(key.features):
        return SeriesRole.PANEL
    for conclusion in results.conclusions[key.task]:
        if conclusion.features != key.features:
            continue
        if key.classifier == conclusion.winner:
            return SeriesRole.WINNER
        if key.classifier in conclusion.best_set:
            return SeriesRole.BEST_SET
        if key.classifier in conclusion.ruled_out:
            return SeriesRole.RULED_OUT
    return SeriesRole.NOT_RANKED


def get_role_colors(results: Results, keys: Iterable[SeriesKey]) -> dict[str, str]:
    """Return the colour of each role among the series `keys`, by its label in a legend."""
    roles = {get_series_role(results, key) for key in keys}
    return {role.label: role.color for role in SeriesRole if role in roles}


def get_class_color(results: Results, class_name: str) -> str:
    """Return the colour of a class, which is the same in every task."""
    class_index = list_classes(results).index(class_name)
    return CLASS_COLORS[class_index % len(CLASS_COLORS)]
