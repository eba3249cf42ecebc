"""A matplotlib figure that needs no pyplot and changes no global setting."""

from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import IO, Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from quasarfit.errors import QuasarfitError

FORMATS = ("png", "pdf", "svg")
DPI = 150
File = str | PathLike[str] | IO[bytes]


class Canvas(Figure):
    """Jupyter shows a plain Figure only once pyplot has been used; this one shows itself."""

    def __init__(self, width: float = 6.4, height: float = 4.8) -> None:
        super().__init__(figsize=(width, height), facecolor="white")
        self.set_layout_engine("none")  # whatever the user's settings: the axes are placed by hand

    def wipe(self) -> None:
        """Take off all that was drawn, and leave the axes with their ticks."""
        drawn = [item for axes in self.axes for item in (*axes.lines, *axes.collections, *axes.texts)]
        for artist in (*self.texts, *drawn):
            artist.remove()

    def _repr_png_(self) -> bytes:
        buffer = BytesIO()
        self.savefig(buffer, format="png", dpi=100)
        return buffer.getvalue()


def save(figure: Figure, file: File, **options: Any) -> None:
    """Write in the format that the name ends with, or as PNG to an open binary file."""
    if not isinstance(file, str | PathLike):
        figure.savefig(file, format="png", dpi=DPI, **options)
        return
    path = Path(file).expanduser()
    if path.suffix.lower().lstrip(".") not in FORMATS:
        raise QuasarfitError(f"Cannot tell the format of {path}: end its name with .png, .pdf or .svg.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with rc_context({"pdf.fonttype": 42}):  # journals refuse the default Type 3 fonts
            figure.savefig(path, dpi=DPI, **options)
    except OSError as error:
        raise QuasarfitError(f"Cannot write {path}: {error.strerror}.") from error


def add_axes(figure: Figure, left: float, top: float, width: float, height: float, **options: Any) -> Axes:
    """Axes placed in inches from the top left corner. A layout engine would double the time to draw."""
    full_width, full_height = figure.get_size_inches()
    box = (left / full_width, 1 - (top + height) / full_height, width / full_width, height / full_height)
    axes = figure.add_axes(box, **options)
    axes.tick_params(direction="in", top=True, right=True, labelsize=9)
    return axes


def add_text(figure: Figure, left: float, top: float, text: str, **options: Any) -> None:
    """Plain text placed in inches from the top left corner; a dollar sign in it stays a dollar sign."""
    full_width, full_height = figure.get_size_inches()
    place = left / full_width, 1 - top / full_height
    figure.text(*place, text, va="top", parse_math=False, usetex=False, **options)
