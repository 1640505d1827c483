"""Figures as inline SVG, the same bytes whatever the user's matplotlib settings."""

import io
import re
import threading
from collections.abc import Callable
from typing import Any

import matplotlib
from markupsafe import Markup
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.figure import Figure

from occamkit._quiet import quiet

# matplotlib reads its SVG options only from rcParams, which are lent to one figure at a time.
_SETTINGS_LOCK = threading.Lock()
_MISSING_GLYPHS = "Glyph .* missing|Matplotlib currently does not support"
_PIXELS_A_POINT = 1.55
# On a narrow screen a figure shrinks this far, then scrolls, so that its text stays legible.
_LEAST_PIXELS_A_POINT = 0.8
_POINTS_AN_INCH = 72
# It only measures text. matplotlib remembers sizes by renderer, so all figures share one.
_RULER = RendererSVG(1, 1, io.StringIO())


def inline_svg(draw: Callable[..., object], label: str, inches: float = 3.3) -> Markup:
    """Return the figure that `draw(ax=...)` makes on square axes of this size.

    label : describes the figure to a screen reader, and keeps its ids apart from other figures'.
    """
    return _embeddable(_document(draw, label, inches), label)


def _document(draw: Callable[..., object], label: str, inches: float) -> str:
    settings: dict[Any, Any] = {
        key: matplotlib.rcParamsDefault[key]
        for key in matplotlib.rcParamsDefault
        if key != "backend"
    }
    # Text stays text, so the browser finds glyphs that matplotlib's own font lacks.
    settings |= {"svg.fonttype": "none", "svg.hashsalt": label}
    # A title at a fixed height saves measuring every tick's label once more.
    settings["axes.titley"] = 1.0
    buffer = io.StringIO()
    with _SETTINGS_LOCK, matplotlib.rc_context(settings), quiet(UserWarning, _MISSING_GLYPHS):
        figure = Figure(figsize=(inches, inches), dpi=_POINTS_AN_INCH)
        draw(ax=figure.add_axes((0, 0, 1, 1)))
        # The canvas grows around the axes, so no label is too long for it. Asking savefig for a
        # "tight" box would draw everything twice.
        box = figure.get_tightbbox(_RULER).padded(0.1)
        figure.savefig(buffer, format="svg", bbox_inches=box)
    return buffer.getvalue()


def _embeddable(document: str, label: str) -> Markup:
    """Drop the dated metadata, the style sheet, and group ids that every figure repeats."""
    head, body = document.split("</defs>", 1)
    box = head.split('viewBox="')[1].split('"')[0]
    points = float(box.split()[2])
    opening = Markup(
        '<svg role="img" aria-label="{}" viewBox="{}" style="max-width:{:.0f}px;'
        'min-width:{:.0f}px">'
    ).format(label, box, points * _PIXELS_A_POINT, points * _LEAST_PIXELS_A_POINT)
    # matplotlib has escaped the text, so `<` begins only its own tags.
    return opening + Markup(re.sub(r'<g id="[^"]*"', "<g", body))
