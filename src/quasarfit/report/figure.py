"""One object's figure, and a figure for every object of a run."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from matplotlib.figure import Figure

from quasarfit.errors import QuasarfitError, RunError
from quasarfit.report.canvas import File, save
from quasarfit.report.panels import HEADING_HEIGHT, block_height, draw_block, titled_canvas
from quasarfit.report.view import make_view, zooms
from quasarfit.report.wavelet_figures import coefficients_figure, stages_figure
from quasarfit.result import Result
from quasarfit.runs.pools import InProcess, Processes
from quasarfit.runs.schedule import Step, schedule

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


def _save_plots(jobs: list[tuple[Result, Path]]) -> Iterator[Step]:
    for done, (result, file) in enumerate(jobs, 1):
        plot(result, file)
        yield Step(done)


def plot_run(run: "Run", workers: int = 1) -> Path:
    """Draw every fitted object as RUN/plots/ID.png, and return that folder."""
    folder = Path(run.path) / "plots"
    columns = run.read_columns(["id", "status"])
    ids = columns["id"][columns["status"] == "ok"].tolist()
    stems = file_stems(ids)
    jobs = ((result, folder / f"{stems[result['id']]}.png") for result in run.results(ids))
    problems: list[str] = []
    with closing(Processes(workers, "cpu") if workers > 1 else InProcess()) as pool:
        steps = schedule(
            pool,
            _save_plots,
            jobs,
            total=len(ids),
            largest_task=8,
            shares=1,
            give_up=lambda job, cause: problems.append(f"{job[0]['id']} ({cause})"),
            advance=lambda count: None,
        )
        n_drawn = sum(1 for _ in steps)
    if problems:
        raise RunError(f"{n_drawn} figures are in {folder}, but not that of {'; '.join(problems[:5])}.")
    return folder
