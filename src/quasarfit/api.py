"""The Python interface. docs/python.md is its manual."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from quasarfit.errors import ModelError, ReadError, RunError
from quasarfit.readers import ReadOptions, one_for_each
from quasarfit.result import Result
from quasarfit.runs.in_memory import Results, fit_in_memory
from quasarfit.runs.inputs import is_one, is_path, many, one
from quasarfit.runs.resources import Resources
from quasarfit.settings import Settings, make_settings

if TYPE_CHECKING:
    from quasarfit.compare import Agreement
    from quasarfit.runs import Run

PathLike = str | os.PathLike[str]
ARRAY_OPTIONS = ("flux", "error", "id", "ra", "dec", "ivar", "mask")


def example_files() -> list[Path]:
    """The bundled SDSS spectra."""
    return sorted((Path(__file__).parent / "data" / "examples").glob("*.fits*"))


def fit(
    spectra: Any,
    flux: Any = None,
    error: Any = None,
    *,
    workers: int | None = None,
    device: str = "auto",
    client: Any = None,
    **options: Any,
) -> Result | Results:
    """Fit spectra, and keep the results in memory.

    One spectrum gives a `Result`: a `Spectrum`, a specutils spectrum, a SPARCL record, a table, or
    `fit(wave, flux, error, z=...)`. Many give `Results`: a list of those, files, folders or globs, or an
    (N, 3, L) array of wavelength, flux and error with N redshifts. A spectrum that cannot be fitted gives a
    result whose `status` is "failed".

    options: model, select, errors, draws, cold_draws, keep_draws, seed, dust_law, h0, om and fc, as on the
        command line; and what `read` or `as_spectrum` takes, such as z, ebv, meta and flux_unit.
    workers: processes; by default one for each core, or none for a few spectra.
    client: a `dask.distributed.Client` to fit on instead.
    """
    if isinstance(flux, list | tuple) and len({np.size(row) for row in flux}) > 1:
        raise ReadError("For spectra of different lengths, call fit(zip(waves, fluxes, errors), z=...).")
    settings, reading = _split(options | {"flux": flux, "error": error}, also=ARRAY_OPTIONS)
    resources = Resources(workers, device, client).checked()
    if is_one(spectra, reading):
        return fit_in_memory([one(spectra, reading)], settings, resources)[0]
    reading = {name: one_for_each(name, value) for name, value in reading.items()}
    return fit_in_memory(list(many(spectra, reading)), settings, resources)


def run(
    inputs: PathLike | Iterable[PathLike],
    out: PathLike,
    *,
    workers: int | None = None,
    device: str = "auto",
    client: Any = None,
    shard: str | None = None,
    overwrite: bool = False,
    retry_failed: bool = False,
    formats: str | Sequence[str] = (),
    plots: bool = False,
    **options: Any,
) -> "Run":
    """`quasarfit fit INPUT... -o OUT`: fit files into a folder, in constant memory; call again to resume.

    The options are those of `fit`. formats: any of "parquet", "csv" and "dr16q", beside catalog.fits.
    shard: "I/N", to fit one stretch of the files.
    """
    from quasarfit.runs.execute import Job, execute
    from quasarfit.runs.parts import Part

    settings, reading = _split(options)
    job = Job(
        _paths(inputs),
        Path(out).expanduser(),
        settings,
        ReadOptions(**reading),
        Resources(workers, device, client),
        part=None if shard is None else Part.parse(str(shard)),
        overwrite=overwrite,
        retry_failed=retry_failed,
        formats=_listed(formats),
        before_clear=discard_plots,
    )
    finished = execute(job).run
    if plots and finished is not None:
        from quasarfit.report.figure import plot_run

        plot_run(finished, workers)
    return open(out)


def open(path: "PathLike | Run") -> "Run":
    """Read a run folder: `.table` is its catalogue, and `run[id]` one object's `Result`."""
    from quasarfit.runs import Run, open_run

    return path if isinstance(path, Run) else open_run(path)


def merge(runs: Iterable[PathLike], out: PathLike, formats: str | Sequence[str] = ()) -> "Run":
    """Join the folders of `shard` jobs into one run."""
    from quasarfit.runs.merge import merge_runs

    folders = [Path(path).expanduser() for path in _paths(runs)]
    return merge_runs(folders, Path(out).expanduser(), _listed(formats))


def export(run: "PathLike | Run", file: PathLike | None = None, format: str | None = None) -> Path:
    """Write a run's catalogue as "fits", "parquet", "csv" or "dr16q"; the file's suffix may say which."""
    from quasarfit.runs.export import export

    return export(open(run), file, format)


def build_report(run: "PathLike | Run", ids: Iterable[str] = (), limit: int | None = None) -> Path:
    """Write RUN/report/, and return its index.html. It draws at most `limit` spectra, and those in `ids`."""
    from quasarfit.report import site

    return site.build_report(open(run), _listed(ids), site.DEFAULT_LIMIT if limit is None else limit)


def compare_run(run: "PathLike | Run", table: PathLike, out: PathLike | None = None) -> "list[Agreement]":
    """Agreement with another catalogue, joined on `id` or `file`. With `out`, plots go in that folder."""
    from quasarfit.compare import compare

    return compare(open(run), table, out)


def discard_plots(out: Path) -> None:
    """Remove the figures that `plots` drew of a run's objects, and no other file."""
    if (out / "plots").is_dir():
        from quasarfit.report.figure import file_stems

        with suppress(RunError):  # a damaged run can still be started again
            for stem in file_stems(open(out).read_columns(["id"])["id"].tolist()).values():
                (out / "plots" / f"{stem}.png").unlink(missing_ok=True)


def _split(options: dict[str, Any], also: Sequence[str] = ()) -> tuple[Settings, dict[str, Any]]:
    """The settings of the fit, and the options that describe the input."""
    known = [*Settings.model_fields, *ReadOptions.model_fields, *also]
    if unknown := [name for name in options if name not in known]:
        raise ModelError(f"There is no option {unknown[0]!r}. The options are {', '.join(known)}.")
    given = {name: value for name, value in options.items() if value is not None}
    fields = {name: given.pop(name) for name in Settings.model_fields if name in given}
    return make_settings(**fields), given


def _listed(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _paths(inputs: Any) -> list[str]:
    listed = list(inputs) if isinstance(inputs, Iterable) and not is_path(inputs) else [inputs]
    if not listed or not all(map(is_path, listed)):
        raise ReadError("Give one or more files or folders. For spectra that are in memory, use `fit`.")
    return [os.fspath(path) for path in listed]
