"""The look that all figures share, and saving them."""

from contextlib import AbstractContextManager
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from support.errors import InputError
from support.files import replacing

BLUE, ORANGE, GREEN, RED, GREY = "#0b5cad", "#f2a03d", "#2a9d6f", "#c8322b", "#8a8f98"
FORMATS = (".png", ".svg", ".pdf")


def styled() -> AbstractContextManager[None]:
    return matplotlib.rc_context(
        {
            "text.parse_math": False,  # names from users' files stay text
            "axes.formatter.use_mathtext": False,
            "figure.constrained_layout.use": True,
            "axes.grid": True,
            "grid.alpha": 0.25,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.xmargin": 0,
            "font.size": 9.5,
            "lines.linewidth": 1.1,
            "legend.frameon": False,
        }
    )


def check_figure(path: Path) -> None:
    """Call it before long work, too."""
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"{path}: unknown format; end the name with {', '.join(FORMATS)}")


def save_figure(figure: Figure, path: Path) -> None:
    check_figure(path)
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=110)
