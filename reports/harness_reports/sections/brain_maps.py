"""The leading regions on a glass brain, where features are named after an atlas's regions."""

from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import ParseError

import matplotlib.figure
import numpy as np

from harness import Block, Figure, Results, Text
from harness_reports.atlas import load_atlas, match_regions
from harness_reports.formatting import format_count, format_task_label
from harness_reports.importance import collect_importance, compute_shares, rank_features
from harness_reports.tables import build_table

TOP_REGION_COUNT = 5


def build_blocks(results: Results) -> Iterator[Block]:
    """Yield a map for each task, and the table of their regions, if `--atlas` is given."""
    if not results.settings.atlas:
        return
    importances = collect_importance(results)
    if not importances:
        yield Text("Brain maps need SHAP values, and this study has none.", "warning")
        return
    try:
        atlas_image, value_by_region = load_atlas(results.settings.atlas)
    except ImportError:
        message = 'Brain maps need nilearn: pip install ".[brain]", then harness report.'
        yield Text(message, "warning")
        return
    except (OSError, ParseError) as error:
        cause = type(error).__name__
        yield Text(
            f"The atlas could not be loaded ({cause}). Try harness report --atlas.", "warning"
        )
        return

    rows = []
    for importance in importances:
        region_by_feature = match_regions(importance.magnitudes.index, value_by_region)
        magnitudes = importance.magnitudes.groupby(region_by_feature).sum()
        magnitudes = magnitudes[magnitudes.sum(axis=1) > 0]
        if magnitudes.empty:
            continue
        mean_ranks = rank_features(magnitudes).mean(axis=1).head(TOP_REGION_COUNT)
        shares = compute_shares(magnitudes)
        title = format_task_label(results, importance.conclusion)
        share_by_value = {}
        for region, mean_rank in mean_ranks.items():
            rows.append([title, region, f"{mean_rank:.1f}", f"{shares[region]:.1%}"])
            share_by_value[value_by_region[region]] = shares[region]
        caption = (
            f"{title}: the {format_count(len(mean_ranks), 'region')} with the best mean rank, "
            "shaded by their percentage of all regions' absolute SHAP values."
        )
        figure = _plot_glass_brain(atlas_image, share_by_value, title)
        yield Figure(f"brain-{importance.conclusion.task}", caption, figure)

    if rows:
        header = ["Task", "Region", "Mean rank", "Share of |SHAP|"]
        caption = "The regions in the maps."
        yield build_table("brain-regions", caption, header, rows, key_column_count=2)
    else:
        yield Text("No feature is named after a region of the atlas.", "warning")


def _plot_glass_brain(
    atlas_image: Any, share_by_value: dict[int, float], title: str
) -> matplotlib.figure.Figure:
    from nilearn import image, plotting

    voxel_values = np.asarray(atlas_image.dataobj)
    percentages = np.zeros(voxel_values.shape, dtype=np.float32)
    for value, share in share_by_value.items():
        percentages[voxel_values == value] = 100 * share
    figure = matplotlib.figure.Figure((9, 2.7))
    plotting.plot_glass_brain(
        image.new_img_like(atlas_image, percentages),
        display_mode="lyrz",
        axes=figure.add_axes((0, 0.04, 0.95, 0.86)),
        figure=figure,
        cmap="Purples",
        threshold=1e-12,
        vmin=0,
        cbar_tick_format="%.1f",
        resampling_interpolation="nearest",
    )
    figure.suptitle(title, fontweight="bold")
    return figure
