"""One object's figure, and a figure for every object of a run."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from quasarfit.errors import QuasarfitError, RunError
from quasarfit.report.canvas import Canvas, File, save
from quasarfit.report.panels import (
    HEADING_HEIGHT,
    WIDTH,
    Pair,
    add_block,
    block_height,
    draw_block,
    draw_heading,
)
from quasarfit.report.view import make_view, zooms
from quasarfit.report.wavelet_figures import coefficients_figure, stages_figure
from quasarfit.result import Result
from quasarfit.runs.resources import Resources
from quasarfit.runs.schedule import Step

if TYPE_CHECKING:
    from quasarfit.runs import Run

PNG_END = b"IEND\xaeB`\x82"
QUICK_PNG = {"compress_level": 3}  # a few per cent larger than at the default level

Page = tuple[Canvas, list[Pair]]


def blank_page(n_zooms: int) -> Page:
    figure = Canvas(WIDTH, HEADING_HEIGHT + block_height(n_zooms))
    return figure, add_block(figure, HEADING_HEIGHT, n_zooms)


def fit_figure(result: Result, page: Callable[[int], Page] = blank_page) -> Figure:
    view = make_view(result)
    windows = zooms(result, view)
    figure, pairs = page(len(windows))
    figure.wipe()
    draw_heading(figure, result)
    draw_block(pairs, result, view, windows)
    return figure


KINDS = {"fit": fit_figure, "stages": stages_figure, "wavelet": coefficients_figure}


def plot(result: Result, file: File | None = None, kind: str = "fit") -> Figure:
    """Draw a fit, and save it when `file` is given (PNG, PDF or SVG, by its name).

    kind: "fit"; or, after the wavelet selection, "stages" (first and final fit) or "wavelet" (coefficients).
    """
    if kind not in KINDS:
        raise QuasarfitError(f"There is no figure of kind {kind!r}; choose from {', '.join(KINDS)}.")
    figure = KINDS[kind](result)
    if file is not None:
        save(figure, file)
    return figure


def file_stems(ids: Iterable[str]) -> dict[str, str]:
    """A distinct file name for each id: the id itself where that is safe on any file system.

    Otherwise its other characters become underscores, and a digest of the id keeps the names apart.
    """
    stems = {name: re.sub(r"^[.-]|[^A-Za-z0-9._+-]", "_", name)[:120] for name in ids}
    claims = Counter(stem.lower() for stem in stems.values())
    for name, stem in stems.items():
        if not name or stem != name or claims[stem.lower()] > 1:
            stems[name] = f"{stem}_{sha256(name.encode(errors='backslashreplace')).hexdigest()[:10]}"
    return stems


@cache
def _kept_page(n_zooms: int) -> Page:
    """To make axes and their ticks costs more than to draw a fit on them."""
    figure, pairs = blank_page(n_zooms)
    FigureCanvasAgg(figure)  # keeps its renderer, and the sizes of the texts it has seen
    return figure, pairs


def _save_plots(jobs: list[tuple[Result, Path]]) -> Iterator[Step]:
    """A figure notes which row it shows, so that a later command need not draw it again."""
    for done, (result, file) in enumerate(jobs, 1):
        note = f"quasarfit row {sha256(ascii(result.values).encode()).hexdigest()[:32]}"
        earlier = file.read_bytes() if file.is_file() else b""
        if not (note.encode() in earlier and earlier.endswith(PNG_END)):
            save(fit_figure(result, _kept_page), file, metadata={"Comment": note}, pil_kwargs=QUICK_PNG)
        yield Step(done)


def plot_run(run: "Run", workers: int | None = None) -> Path:
    """Draw every fitted object as RUN/plots/ID.png, and return that folder."""
    folder = run.path / "plots"
    columns = run.read_columns(["id", "status"])
    ids = columns["id"][columns["status"] == "ok"].tolist()
    stems = file_stems(ids)
    jobs = ((result, folder / f"{stems[result['id']]}.png") for result in run.results(ids))
    problems: list[str] = []

    def give_up(job: tuple[Result, Path], cause: str) -> None:
        problems.append(f"{job[0]['id']} ({cause})")

    try:
        n_drawn = sum(1 for _ in Resources(workers, "cpu").map(_save_plots, jobs, len(ids), give_up=give_up))
    finally:
        _kept_page.cache_clear()
    if problems:
        raise RunError(f"{n_drawn} figures are in {folder}, but not that of {'; '.join(problems[:5])}.")
    return folder
