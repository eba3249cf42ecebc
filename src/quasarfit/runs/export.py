"""Write a run's catalogue in each of its formats."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from quasarfit.catalog.atomic import atomic_file
from quasarfit.catalog.fits import write_fits
from quasarfit.errors import ModelError, RunError
from quasarfit.runs import folder
from quasarfit.runs.ledger import Ledger
from quasarfit.runs.stored import Run, write_index

SUFFIXES = {".fits": "fits", ".fit": "fits", ".parquet": "parquet", ".pq": "parquet", ".csv": "csv"}
SETTING_KEYWORDS = {"SELECT": "select", "ERRORS": "errors", "SEED": "seed", "DUSTLAW": "dust_law"}
SETTING_KEYWORDS |= {"H0": "h0", "OMEGA_M": "om"}


def check_formats(formats: Iterable[str]) -> None:
    for name in formats:
        if name not in folder.CATALOGS:
            raise ModelError(f"format must be one of {', '.join(folder.CATALOGS)}, not {name!r}.")


def export(run: Run, file: str | os.PathLike[str] | None = None, format: str | None = None) -> Path:
    """Write the catalogue as fits, parquet, csv or dr16q: to `file`, whose suffix may tell, or in RUN."""
    format = format or SUFFIXES.get(Path(file or "").suffix.lower())
    if format is None:
        raise ModelError("Name a format, or a file that ends in .fits, .parquet or .csv.")
    check_formats([format])
    if not file and not run.finished:
        raise RunError(f"The run {run.path} has not finished. Name a file for the rows that it has so far.")
    path = Path(file).expanduser() if file else run.path / folder.CATALOGS[format]
    if folder.is_output(str(path)) and path.name != folder.CATALOGS[format]:
        raise RunError(f"{path} is the name of one of the run's own files. Choose another.")
    with atomic_file(path) as stream:
        if format == "fits":
            write_fits(run, stream, _keywords(run))
        elif format == "dr16q":
            from quasarfit.catalog.dr16q import Dr16q

            write_fits(Dr16q(run, run.record["settings"]["model"]["lines"]), stream, _keywords(run))
        else:
            from quasarfit.catalog.arrow import write_csv, write_parquet

            (write_csv if format == "csv" else write_parquet)(run, stream, _keywords(run))
    return path


def write_catalogs(path: Path, ledger: Ledger, formats: Iterable[str]) -> Run:
    """End a run: index the ledger's inputs, and write the catalogue. Earlier exports are kept up to date."""
    ledger.scan()
    if lost := next(ledger.pending(), None):
        raise RunError(f"The result for {lost[0].path} is not in {path / folder.SHARDS}. Fit it again.")
    with atomic_file(path / folder.INDEX) as stream:
        write_index(ledger.index(), stream)
    run = Run(path)
    for name, file in reversed(folder.CATALOGS.items()):  # catalog.fits is the last to appear
        if name in ("fits", *formats) or (path / file).exists():
            export(run, format=name)
    return run


def _keywords(run: Run) -> dict[str, Any]:
    settings = run.record["settings"]
    keywords = {
        "CREATOR": f"quasarfit {run.record['package_version']}",
        "MODEL": settings["model"].get("name"),
    }
    keywords |= {keyword: settings.get(name) for keyword, name in SETTING_KEYWORDS.items()}
    return {keyword: value for keyword, value in keywords.items() if value is not None}
