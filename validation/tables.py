"""Fitting a sample, and the statistics and Markdown tables that every validation prints."""

import csv
import os
from pathlib import Path

import numpy as np

import quasarfit as qf

LINES = ("halpha", "hbeta", "mgii", "civ")
MEASURED = (
    "log_l1350",
    "log_l3000",
    "log_l5100",
    *(f"{line}_broad_{quantity}" for line in LINES for quantity in ("fwhm", "log_l")),
)


def data_folder():
    if not os.environ.get("QUASARFIT_DATA"):
        raise SystemExit("Set QUASARFIT_DATA to the folder of real spectra.")
    return Path(os.environ["QUASARFIT_DATA"])


def rows_of(name):
    with open(data_folder() / name, newline="") as file:
        return list(csv.DictReader(file))


def sdss(*kinds):
    """The SDSS sample at its vetted redshifts."""
    rows = [row for row in rows_of("sdss.csv") if row["kind"] in kinds]
    return [qf.read(data_folder() / "sdss" / row["file"], z=float(row["z"]))[0] for row in rows]


def fit(spectra, **options):
    workers = os.environ.get("QUASARFIT_WORKERS")
    return list(qf.fit(list(spectra), workers=int(workers) if workers else None, **options))


def column(rows, name):
    """Of results or of truth tables."""
    return np.array([row.get(name, np.nan) if isinstance(row, dict) else row[name] for row in rows], float)


def dex(name, measured, reference):
    return np.log10(measured / reference) if name.endswith("fwhm") else measured - reference


def nmad(values):
    return 1.4826 * np.median(np.abs(values - np.median(values)))


def share(condition):
    return f"{100 * np.mean(condition):.1f}%" if len(condition) else ""


def show(title, header, rows):
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |")


def show_agreement(title, offsets, within):
    """`offsets` maps a column to its differences in dex; NaN is a value that we did not measure."""
    rows = []
    for name, values in (offsets | {"all": np.concatenate(list(offsets.values()))}).items():
        found = values[np.isfinite(values)]
        statistics = (f"{np.median(found):+.3f}", f"{nmad(found):.3f}", share(np.abs(found) < within))
        rows.append((f"`{name}`" if name != "all" else name, f"{len(found)} of {len(values)}", *statistics))
    show(title, ("Quantity", "Measured", "Median offset", "NMAD", f"Within {within} dex"), rows)
