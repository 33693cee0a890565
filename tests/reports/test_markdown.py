import pandas as pd

from harness import Table
from harness.reporting.markdown import format_markdown_table


def test_format_markdown_table_escapes_markup_and_marks_bold_cells():
    frame = pd.DataFrame({"a|b": ["<i>*x*\ny", None], "score": [0.5, float("nan")]})
    strong = pd.DataFrame([[False, True], [False, True]])
    assert format_markdown_table(Table("t", "[link](x)", frame, strong)).splitlines() == [
        r"| a\|b | score |",
        "| --- | --- |",
        r"| &lt;i>\*x\* y | **0.500** |",
        "|  |  |",
        "",
        r"\[link\](x)",
    ]
