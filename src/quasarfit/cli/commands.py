"""The commands other than `fit`. Each imports only what it needs."""

from argparse import Namespace
from math import isnan
from pathlib import Path
from typing import TYPE_CHECKING

import quasarfit
from quasarfit.cli.console import counted, say
from quasarfit.errors import ModelError, RunError

if TYPE_CHECKING:
    from quasarfit.runs import Run


def plot(arguments: Namespace) -> None:
    if not arguments.out and not arguments.components:
        raise ModelError("Name the figure with -o FILE, or a table with --components FILE.")
    run = quasarfit.open(arguments.run)
    result = run[_id_of(arguments.id, run)]
    if arguments.out:
        result.plot(arguments.out, kind=arguments.kind)
        say(f"Figure: {arguments.out}")
    if arguments.components:
        from quasarfit.report.components import write_components

        write_components(result, arguments.components)
        say(f"Components: {arguments.components}")


def _id_of(name: str, run: "Run") -> str:
    """An id as it stands, or that of the one spectrum in a file of that name."""
    if name in run:
        return name
    columns = run.read_columns(["id", "file"])
    ids = columns["id"][columns["file"] == Path(name).name].tolist()
    if len(ids) == 1:
        return str(ids[0])
    examples = ", ".join((ids or columns["id"].tolist())[:3])
    problem = f"{name} holds {len(ids)} spectra" if ids else f"{run.path} has no object {name!r}"
    advice = f" Give an id from the catalogue, such as {examples}." if examples else ""
    raise RunError(f"{problem}.{advice}")


def report(arguments: Namespace) -> None:
    run = quasarfit.open(arguments.run)
    ids = [_id_of(name, run) for name in arguments.ids]
    say(f"Open {quasarfit.build_report(run, ids, arguments.limit)} in a browser.")


def compare(arguments: Namespace) -> None:
    run = quasarfit.open(arguments.run)
    out = None if arguments.no_plots else arguments.out or run.path / "compare"
    agreements = quasarfit.compare_run(run, arguments.table, out)
    width = max(len(name) for name in ["column", *(row.column for row in agreements)])
    say(f"{'column':{width}} {'n':>7} {'offset':>9} {'NMAD':>9} {'< 0.3':>7} {'< 0.1':>7}  unit")
    for row in agreements:
        offset, nmad = _shown(row.median_offset, "+.3f"), _shown(row.nmad, ".3f")
        wide, tight = _shown(row.within_03, ".1%"), _shown(row.within_01, ".1%")
        say(f"{row.column:{width}} {row.n:7d} {offset:>9} {nmad:>9} {wide:>7} {tight:>7}  {row.unit}")
    say("The offset is the median of run minus table." + (f" Plots: {out}" if out else ""))


def _shown(value: float, form: str) -> str:
    return "-" if isnan(value) else format(value, form)


def simulate(arguments: Namespace) -> None:
    options = {name: value for name, value in vars(arguments).items() if value is not None}
    truth = quasarfit.write_mocks(options.pop("out"), **options)
    say(f"Spectra: {arguments.out}\nTruth: {truth}")


def model(arguments: Namespace) -> None:
    from quasarfit.model import preset_names, preset_text

    if arguments.name:
        say(preset_text(arguments.name).rstrip())
        return
    for name, description in preset_names().items():
        say(f"{name:14}{description}")


def export(arguments: Namespace) -> None:
    say(f"Catalogue: {quasarfit.export(arguments.run, arguments.out, arguments.format)}")


def merge(arguments: Namespace) -> None:
    if not arguments.out and len(arguments.runs) > 1:
        raise ModelError("Name a folder for the whole with -o RUN.")
    run = quasarfit.merge(arguments.runs, arguments.out or arguments.runs[0], arguments.format)
    say(f"Catalogue of {counted(len(run), 'spectrum', 'spectra')}: {run.path / 'catalog.fits'}")
