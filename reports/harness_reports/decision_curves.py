"""Draw net benefit against the threshold probability, with a panel for each task."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import pandas as pd

from harness import FeatureSetKind, Figure, Results, SeriesKey
from harness_reports import plotting
from harness_reports.colors import INK_COLOR, SeriesRole, get_series_role
from harness_reports.formatting import format_series_label

PANEL_HEIGHT = 2.2
MARKER_INTERVAL = 3
LINE_STYLES = ("-", "--", "-.", (0, (3, 1, 1, 1, 1, 1)), (0, (5, 3)))
# These controls show artefacts, and are no alternative that a clinic could use.
ARTEFACT_KINDS = (FeatureSetKind.MISSINGNESS, FeatureSetKind.SITE)


def plot_decision_curves(results: Results, cohort_name: str, keys: Sequence[SeriesKey]) -> Figure:
    """Return the curves of `keys` and of their tasks' clinical controls in one cohort."""
    table = results.decision_curves
    groups = table[table.cohort == cohort_name].groupby(list(SeriesKey._fields), sort=False)
    curve_by_key: dict[SeriesKey, pd.DataFrame] = {SeriesKey(*key): rows for key, rows in groups}
    tasks = list(dict.fromkeys(key.task for key in keys))
    controls = [key for key in curve_by_key if _is_clinical_control(results, key)]
    drawn_keys = [key for key in dict.fromkeys([*keys, *controls]) if key.task in tasks]
    labels = {key: format_series_label(results, key.features, key.classifier) for key in drawn_keys}
    style_by_label = _assign_styles(results, labels)

    # Net benefit is at most the prevalence, so each task needs its own y axis.
    layout = plotting.PanelLayout(PANEL_HEIGHT, shares_y_axis=False)
    titles = [results.tasks[task].title for task in tasks]
    figure, panels = plotting.create_panels(titles, layout, "Net benefit")
    line_by_label = {}
    for panel, task in zip(panels, tasks):
        task_keys = [key for key in drawn_keys if key.task == task]
        for key in task_keys:
            curve, label = curve_by_key[key], labels[key]
            (line,) = panel.plot(curve.threshold, curve.net_benefit, **style_by_label[label])
            line_by_label[label] = line
        curve = curve_by_key[task_keys[0]]
        (treat_all,) = panel.plot(curve.threshold, curve.treat_all, ":", color="grey", zorder=1)
        treat_none = panel.axhline(0, color=INK_COLOR, linewidth=0.6, zorder=1)
        max_benefit = max(curve.treat_all.max(), curve.net_benefit.max(), 0.01)
        panel.set(xlim=(0, 1), xticks=(0, 0.5, 1), xlabel="Threshold probability")
        panel.set_ylim(-0.15 * max_benefit, 1.08 * max_benefit)
    handles = {label: line_by_label[label] for label in style_by_label}
    plotting.add_legend(figure, handles | {"Treat all": treat_all, "Treat none": treat_none})
    caption = (
        "Decision curves. Net benefit is true positives per person, minus false positives "
        "weighted by the odds of the threshold at which one would act. A model helps where its "
        "curve is above the alternatives. The curves hold at this cohort's prevalence only."
    )
    return Figure(f"decision-curves-{cohort_name}", caption, figure)


def _is_clinical_control(results: Results, key: SeriesKey) -> bool:
    kind = results.feature_sets[key.features].kind
    return results.is_control(key.features) and kind not in ARTEFACT_KINDS


def _assign_styles(results: Results, labels: dict[SeriesKey, str]) -> dict[str, dict[str, Any]]:
    """Colour each label by its role. Markers and dashes tell apart the labels of one role."""
    variants = zip(cycle(LINE_STYLES), cycle(plotting.MARKERS))
    style_by_label: dict[str, dict[str, Any]] = {}
    for key, label in labels.items():
        if label in style_by_label:
            continue
        role = get_series_role(results, key)
        line_style, marker = next(variants)
        style_by_label[label] = {
            "color": role.color,
            "linestyle": line_style,
            "linewidth": 1.2 if role is SeriesRole.CONTROL else 1.5,
            "marker": marker,
            "markersize": 3.5,
            "markevery": (len(style_by_label) % MARKER_INTERVAL, MARKER_INTERVAL),
        }
    return style_by_label
