"""The Matplotlib style of a report, and the files that a figure is saved as."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.figure import Figure

STYLE: Any = {
    "text.parse_math": False,  # A "$" in a column's name is a dollar sign.
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "harness",
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "font.size": 8.5,
    "axes.titlesize": 9.5,
    "axes.titleweight": "bold",
    "axes.titley": 1.0,  # An automatic position measures every tick label at each rendering.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
}
# Dates are left out, so that the same results give the same files.
SAVE_OPTIONS_BY_FORMAT: dict[str, dict[str, Any]] = {
    "png": {"dpi": 150, "pil_kwargs": {"compress_level": 1}},
    "svg": {"metadata": {"Date": None}},
    "pdf": {"metadata": {"CreationDate": None}},
}


@contextmanager
def use_report_style() -> Iterator[None]:
    """Apply `STYLE` to the figures that are built and rendered in this context."""
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        # The page shows the SVG file, and a browser has more fonts than Matplotlib.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def render_figure(figure: Figure) -> dict[str, bytes]:
    """Return the content of the PNG, SVG and PDF files of `figure`, by file extension."""
    content_by_format = {}
    for file_format, options in SAVE_OPTIONS_BY_FORMAT.items():
        buffer = io.BytesIO()
        figure.savefig(buffer, format=file_format, **options)
        content_by_format[file_format] = buffer.getvalue()
        # The first layout serves every format. With no engine, savefig also renders only once.
        figure.set_layout_engine(None)
    return content_by_format
