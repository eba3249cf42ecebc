"""One object's figure."""

from textwrap import fill

from matplotlib.figure import Figure

from quasarfit.errors import QuasarfitError
from quasarfit.report.canvas import Canvas, File, add_text, save
from quasarfit.report.panels import LEFT, WIDTH, block_height, draw_block
from quasarfit.report.summary import headline
from quasarfit.report.view import make_view, zooms
from quasarfit.result import Result

HEADING_HEIGHT = 0.62  # inches


def plot(result: Result, file: File | None = None, kind: str = "fit") -> Figure:
    """Draw a fit, and save it when `file` is given (PNG, PDF or SVG, by its name)."""
    kinds = {"fit": fit_figure}
    if kind not in kinds:
        raise QuasarfitError(f"There is no figure of kind {kind!r}; choose from {', '.join(kinds)}.")
    figure = kinds[kind](result)
    if file is not None:
        save(figure, file)
    return figure


def titled_canvas(result: Result, body_height: float) -> Figure:
    """A page with the object's name, main numbers and flags at the top."""
    figure = Canvas(figsize=(WIDTH, HEADING_HEIGHT + body_height), facecolor="white", layout="none")
    name = " ".join(str(result.values.get("id", "")).split())
    add_text(figure, LEFT, 0.12, name if len(name) <= 90 else name[:89] + "…", fontsize=11, weight="bold")
    flags = f"    flags: {', '.join(result.flags)}" if result.flags else ""
    add_text(figure, LEFT, 0.34, fill(headline(result) + flags, 150), fontsize=9, color="0.25")
    return figure


def fit_figure(result: Result) -> Figure:
    view = make_view(result)
    windows = zooms(result, view)
    figure = titled_canvas(result, block_height(windows))
    draw_block(figure, HEADING_HEIGHT, result, view, windows)
    return figure
