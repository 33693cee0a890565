from harness_reports import colors


def test_each_color_has_one_meaning():
    role_colors = [role.color for role in colors.SeriesRole]
    all_colors = [*role_colors, *colors.CLASS_COLORS, colors.POOLED_COLOR]
    assert len(set(all_colors)) == len(all_colors)
