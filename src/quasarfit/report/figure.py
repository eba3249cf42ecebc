"""One object's figure, and a figure for every object of a run."""

import re
from collections import Counter, deque
from collections.abc import Iterable
from concurrent.futures import Future, ProcessPoolExecutor
from hashlib import sha256
from multiprocessing import get_context
from pathlib import Path
from typing import TYPE_CHECKING

from matplotlib.figure import Figure

from quasarfit.errors import QuasarfitError
from quasarfit.report.canvas import File, save
from quasarfit.report.panels import HEADING_HEIGHT, block_height, draw_block, titled_canvas
from quasarfit.report.view import make_view, zooms
from quasarfit.report.wavelet_figures import coefficients_figure, stages_figure
from quasarfit.result import Result

if TYPE_CHECKING:
    from quasarfit.runs import Run


def fit_figure(result: Result) -> Figure:
    view = make_view(result)
    windows = zooms(result, view)
    figure = titled_canvas(result, block_height(windows))
    draw_block(figure, HEADING_HEIGHT, result, view, windows)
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


def _save_plot(result: Result, file: Path) -> None:
    plot(result, file)  # the figure is not sent back to the parent process


def plot_run(run: "Run", workers: int = 1) -> Path:
    """Draw every fitted object as RUN/plots/ID.png, and return that folder."""
    folder = Path(run.path) / "plots"
    stems = file_stems(run.read_columns(["id"])["id"].tolist())
    jobs = ((result, folder / f"{stems[result['id']]}.png") for result in run.results() if result.curves)
    workers = min(workers, len(stems) // 4)  # starting one costs about as much as four figures
    if workers <= 1:
        for job in jobs:
            _save_plot(*job)
        return folder
    with ProcessPoolExecutor(workers, mp_context=get_context("spawn")) as pool:
        pending: deque[Future[None]] = deque()  # short, so that memory does not grow with the run
        for job in jobs:
            pending.append(pool.submit(_save_plot, *job))
            if len(pending) > 2 * workers:
                pending.popleft().result()
        for future in pending:
            future.result()
    return folder
