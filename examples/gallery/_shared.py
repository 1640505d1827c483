"""What the gallery's scripts share: their look, their sine wave and the reference data."""

import io
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

REFERENCE_DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
# As in occamkit.plots. No figure tells things apart by red against green.
BLUE, ORANGE, GREY = "#1f6399", "#c8500a", "#5b6672"
GRID = np.linspace(0, 1, 200)[:, None]


def sine(X: np.ndarray) -> np.ndarray:
    """Return the lectures' true function, sin(2πx), for a column of x."""
    return np.sin(2 * np.pi * X[:, 0])


def draw_sine(axes: Axes) -> None:
    axes.plot(GRID, sine(GRID), "--", color=GREY, linewidth=1.2, label="sin 2πx")
    axes.set(xlabel="x", xticks=[0, 0.5, 1], ylim=(-1.7, 1.7), yticks=[-1, 0, 1])


def new_figure(height: float) -> Figure:
    return Figure(figsize=(10, height), layout="constrained")


def save(figure: Figure, picture_path: str, credit: str = "") -> None:
    """Give the figure the gallery's look, and write it as a small PNG."""
    for axes in figure.axes:
        axes.spines[["top", "right"] if "top" in axes.spines else []].set_visible(False)
        axes.spines[:].set_color(GREY)
        axes.tick_params(which="both", color=GREY, labelsize=9)
        axes.title.set_size(11)
    if credit:
        figure.supxlabel(credit, x=0.99, ha="right", size=8, color=GREY)
    figure.savefig(buffer := io.BytesIO(), dpi=110)
    # A palette makes the file about a third of the size.
    picture = Image.open(buffer).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE)
    picture.save(picture_path, optimize=True)
    print(f"Wrote {picture_path}")
