"""Mocks on disk: one SDSS spec-lite file each, and a table of their true values."""

import csv
from itertools import chain
from math import log
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from quasarfit.errors import RunError
from quasarfit.physics.constants import C_KMS
from quasarfit.simulate.instrument import SDSS_STEP
from quasarfit.simulate.kinds import mocks
from quasarfit.spectrum import Spectrum

_FLUX_UNIT = 1e-17
_PIXEL_KMS = C_KMS * log(10) * SDSS_STEP
_COADD = [
    ("flux", "f4"),
    ("loglam", "f4"),
    ("ivar", "f4"),
    ("and_mask", "i4"),
    ("or_mask", "i4"),
    ("wdisp", "f4"),
]
_SPALL = [("Z", "f8"), ("PLUG_RA", "f8"), ("PLUG_DEC", "f8")]


def _write_spec_lite(spectrum: Spectrum, path: Path) -> None:
    from astropy.io import fits  # slow to load, and not needed for mocks in memory

    assert spectrum.sigma_inst_kms is not None
    pixels = np.zeros(spectrum.wave.size, _COADD)
    pixels["flux"] = spectrum.flux / _FLUX_UNIT
    pixels["loglam"] = np.log10(spectrum.wave)
    pixels["ivar"] = spectrum.ivar * _FLUX_UNIT**2
    pixels["wdisp"] = spectrum.sigma_inst_kms / _PIXEL_KMS
    facts = np.array([(spectrum.z, spectrum.ra, spectrum.dec)], _SPALL)
    header = fits.Header({"ORIGIN": "quasarfit simulate", "BUNIT": "1E-17 erg/cm^2/s/Ang"})
    tables = [fits.BinTableHDU(pixels, name="COADD"), fits.BinTableHDU(facts, name="SPALL")]
    fits.HDUList([fits.PrimaryHDU(header=header), *tables]).writeto(path)


def write_mocks(
    folder: str | PathLike[str], kind: str = "survey", n: int = 100, seed: int = 0, **options: Any
) -> Path:
    """Write `mocks(kind, n, seed, **options)` into a folder, and return the path of its truth.csv."""
    sample = mocks(kind, n, seed, **options)
    folder = Path(folder)
    table = folder / "truth.csv"
    if table.exists() or any(folder.glob("mock-*.fits")):
        raise RunError(f"{folder} already holds mocks or a truth.csv: remove them, or name another folder")
    mock = next(sample)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with table.open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, ["file", *mock.truth])
            writer.writeheader()
            for spectrum, truth in chain([mock], sample):
                _write_spec_lite(spectrum, folder / spectrum.file)
                writer.writerow({"file": spectrum.file, **truth})
    except OSError as error:
        raise RunError(f"cannot write mocks to {folder}: {error.strerror or error}") from None
    return table
