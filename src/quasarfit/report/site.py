"""The report: a static site that opens from disk.

A page opened from disk may not fetch files but may load scripts, so the data are scripts that call back.
They are named by row number: an id never becomes a path.
"""

import json
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from jinja2 import Environment, PackageLoader

from quasarfit import __version__
from quasarfit.errors import QuasarfitError, RunError
from quasarfit.report.listing import Rows, choose_rows, listing, read_listing, suspicion_order
from quasarfit.report.payload import object_page
from quasarfit.runs.folder import REPORT, REPORT_ROWS

if TYPE_CHECKING:
    from quasarfit.runs import Run

DEFAULT_LIMIT = 500
ASSETS = ("report.css", "catalog.js", "overview.js", "table.js", "spectrum.js", "object.js", "main.js")


def build_report(run: "Run", ids: Iterable[str] = (), limit: int = DEFAULT_LIMIT) -> Path:
    """Write RUN/report/ and return its index.html.

    Every row is listed. At most `limit` spectra are drawn, half of them the most suspicious and half a
    random sample, and besides those the ones that `ids` names.
    """
    if limit < 0:
        raise QuasarfitError(f"The number of spectra to draw cannot be negative; got {limit}.")
    columns = read_listing(run)
    ok = columns["status"] == "ok"
    row_of = {name: row for row, name in enumerate(columns["id"].tolist())}
    asked = _asked_rows(row_of, [ids] if isinstance(ids, str) else ids)
    order = suspicion_order(columns)
    worst, sample = choose_rows(columns, order, limit)
    drawn = np.unique(np.concatenate([worst, sample, asked[ok[asked]]]))
    counts = {"rows": len(ok), "fitted": int(ok.sum()), "drawn": drawn.size}
    counts |= {"worst": worst.size, "random": sample.size, "reliable": int((ok & columns["reliable"]).sum())}

    folder = run.path / REPORT
    if (folder / "index.html").exists() and not (folder / REPORT_ROWS).exists():
        raise RunError(f"{folder} holds an index.html that is not from quasarfit. Move it away first.")
    try:
        _clear(folder)
        for result in run.results(columns["id"][drawn].tolist()):
            row = row_of[result["id"]]
            _write_call(folder / "objects" / f"{row}.js", "objectLoaded", row, object_page(result))
        typical = drawn if drawn.size == counts["fitted"] else sample
        catalog = listing(run, columns, order, drawn) | {"sample": typical.tolist()}
        _write_call(folder / REPORT_ROWS, "start", catalog)
        return _write_page(folder, run.path.resolve().name, counts)
    except OSError as error:
        raise RunError(f"Cannot write the report in {folder}: {error.strerror}.") from error


def _asked_rows(row_of: dict[str, int], ids: Iterable[str]) -> Rows:
    try:
        return np.array([row_of[str(name)] for name in ids], dtype=np.intp)
    except KeyError as error:
        raise RunError(f"The run has no object with the id {error}; its catalogue lists them.") from None


def _clear(folder: Path) -> None:
    """Remove an earlier report's index and objects, whose row numbers may be another catalogue's."""
    (folder / "objects").mkdir(parents=True, exist_ok=True)
    (folder / "index.html").unlink(missing_ok=True)
    for script in (folder / "objects").glob("*.js"):
        if script.stem.isdigit():
            script.unlink()


def _write_call(path: Path, function: str, *arguments: Any) -> None:
    listed = ",".join(json.dumps(argument, separators=(",", ":")) for argument in arguments)
    path.write_text(f"{function}({listed});\n", encoding="ascii")


def _write_page(folder: Path, title: str, counts: dict[str, int]) -> Path:
    plotly = files("plotly") / "package_data" / "plotly.min.js"
    for asset in (plotly, *(files("quasarfit.report") / "static" / name for name in ASSETS)):
        (folder / asset.name).write_bytes(asset.read_bytes())
    templates = Environment(loader=PackageLoader("quasarfit.report", "static"), autoescape=True)
    templates.filters["count"] = "{:,}".format
    page = templates.get_template("index.html").render(title=title, version=__version__, **counts)
    index = folder / "index.html"
    index.write_text(page, encoding="utf-8", errors="replace")
    return index
