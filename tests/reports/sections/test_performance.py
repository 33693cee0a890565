from harness import SeriesKey
from harness_reports.queries import find_leading_conclusions, get_winner_key
from harness_reports.sections import performance
from tests.reports.blocks import get_figure


def test_roc_legend_gives_the_aucs_of_the_winner_and_the_control(demo_results):
    panel = get_figure(performance, demo_results, "roc").axes[0]
    labels = [text.get_text() for text in panel.get_legend().get_texts()]
    winner = get_winner_key(find_leading_conclusions(demo_results)[0])
    control = SeriesKey(winner.task, "demographics", "lr")
    winner_auc, control_auc = (
        demo_results.estimate_score(k, "auc").mean for k in (winner, control)
    )
    assert (
        labels[0] == f"AUC {winner_auc:.3f}: {demo_results.get_classifier_title(winner.classifier)}"
    )
    assert f"AUC {control_auc:.3f}: Control: demographics" in labels
