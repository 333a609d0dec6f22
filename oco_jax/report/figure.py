"""The look that all figures share."""

import io
from typing import Any

import matplotlib
import matplotlib.figure

# Okabe and Ito's colours, which stay apart under colour blindness; markers do the same in greyscale.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = ("o", "s", "^", "D", "v", "P", "*", "<", ">", "h")
STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "lines.linewidth": 1.3,
    "lines.markersize": 3.5,
    "legend.frameon": False,
}


class Figure(matplotlib.figure.Figure):
    """Embeds TrueType fonts, because venues refuse Matplotlib's default Type 3, and shows in notebooks."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with matplotlib.rc_context({**STYLE, "pdf.fonttype": 42, "ps.fonttype": 42}):
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png", dpi=150)
        return picture.getvalue()


def look(number: int) -> dict[str, Any]:
    return {"color": COLOURS[number % len(COLOURS)], "marker": MARKERS[number % len(MARKERS)]}


def as_text(text: Any) -> None:
    """Keep a Matplotlib text that holds a user's words from being read as mathematics or LaTeX."""
    text.set(parse_math=False, usetex=False)
