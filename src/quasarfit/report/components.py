"""A fit's data and model components as a table."""

from os import PathLike
from pathlib import Path

import numpy as np
from astropy.table import Table

from quasarfit.errors import QuasarfitError
from quasarfit.report.view import number, require_curves
from quasarfit.result import Pixel, Result

FORMATS = {".fits": "fits", ".ecsv": "ascii.ecsv", ".csv": "ascii.csv"}
FLUX_UNIT = "erg / (s cm2 Angstrom)"


def components_table(result: Result) -> Table:
    """One row a pixel: wavelengths, data, the model and each of its parts."""
    curves = require_curves(result)
    unit = None if "flux_uncalibrated" in result.flags else FLUX_UNIT
    z_sys = number(result, "z_sys")
    redshift = z_sys if np.isfinite(z_sys) else number(result, "z")
    codes = ", ".join(f"{code.value} {code.name.lower()}" for code in Pixel)
    wave = np.asarray(curves.wave_rest, dtype=np.float64)
    columns = {
        "wave_rest": (wave, "Angstrom", "Vacuum wavelength in the frame of z_sys"),
        "wave_obs": (wave * (1 + redshift), "Angstrom", "Observed vacuum wavelength"),
        "flux": (curves.flux, unit, "Observed f_lambda, dereddened"),
        "error": (curves.error, unit, "1 sigma error of flux"),
        "pixel": (curves.pixels, None, codes),
        "model": (curves.model, unit, "Sum of the components"),
    }
    if curves.first_model is not None:
        columns["first_model"] = (curves.first_model, unit, "The fit that the wavelet step judged")
    for name, part in curves.components.items():
        # A Gaussian's far tail is subnormal, which readers of text tables take for an overflow.
        part = np.where(np.abs(part) < np.finfo(np.float64).tiny, 0, part)
        columns[f"{name}_component" if name in columns else name] = (part, unit, "Model component")
    data, units, descriptions = zip(*columns.values(), strict=True)
    # A FITS header holds only printable ASCII.
    meta = {"ID": str(result.values.get("id", "")).encode("unicode_escape").decode()}
    return Table(data, names=list(columns), units=units, descriptions=descriptions, meta=meta)


def write_components(result: Result, file: str | PathLike[str]) -> None:
    """Write `components_table` as FITS, ECSV or CSV, by the file's name."""
    path = Path(file).expanduser()
    if path.suffix.lower() not in FORMATS:
        raise QuasarfitError(f"Cannot tell the format of {path}: end its name with .fits, .ecsv or .csv.")
    table = components_table(result)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        table.write(path, format=FORMATS[path.suffix.lower()], overwrite=True)
    except OSError as error:
        raise QuasarfitError(f"Cannot write {path}: {error.strerror}.") from error
