"""Libraries of stellar populations, and their reduction to a few representatives."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quasarfit.errors import ModelError
from quasarfit.physics.air import air_to_vacuum
from quasarfit.physics.tables import load_table

MILES_SIGMA_KMS = 2.51 / 5100 * 299_792.458 / 2.3548  # FWHM 2.51 Å (Falcón-Barroso et al. 2011)
MILES_NAME = re.compile(r"Z([mp])(\d+\.\d+)T(\d+\.\d+)")
PPXF_KEYS = ("templates", "lam", "ages", "metals")


class Library(NamedTuple):
    wave: NDArray  # vacuum Å
    flux: NDArray  # (populations, wave), f_lambda
    age_gyr: NDArray
    metallicity: NDArray
    sigma_kms: float  # resolution near 5100 Å


def load_library(name: str) -> Library:
    if name == "mastar":
        table = load_table("host_mastar")
        sigma = float(np.interp(5100, table["wave"], table["sigma_kms"]))
        return Library(table["wave"], table["flux"], table["age_gyr"], table["metallicity"], sigma)
    try:
        return _miles_folder(Path(name)) if Path(name).is_dir() else _ppxf_archive(Path(name))
    except (OSError, KeyError, ValueError) as error:
        raise ModelError(
            f"host.library: {name} is neither a folder of MILES FITS files nor a pPXF .npz ({error})."
        ) from None


def _miles_folder(folder: Path) -> Library:
    import fitsio

    named = [
        (path, match) for path in sorted(folder.glob("*.fits")) if (match := MILES_NAME.search(path.name))
    ]
    if not named:
        raise ValueError("no file name holds a metallicity and an age, as in Zp0.00T01.0000")
    header = fitsio.read_header(str(named[0][0]))
    flux = np.stack([fitsio.read(str(path)) for path, _ in named])
    wave = header["CRVAL1"] + header["CDELT1"] * (np.arange(flux.shape[1]) + 1 - header.get("CRPIX1", 1))
    ages = np.array([float(match[3]) for _, match in named])
    metals = np.array([float(match[2]) * (-1 if match[1] == "m" else 1) for _, match in named])
    return Library(air_to_vacuum(wave), flux, ages, metals, MILES_SIGMA_KMS)


def _ppxf_archive(path: Path) -> Library:
    with np.load(path) as archive:
        templates, wave, ages, metals = (archive[key] for key in PPXF_KEYS)
    age_grid, metal_grid = np.meshgrid(ages, metals, indexing="ij")
    flux = templates.reshape(len(wave), age_grid.size).T
    return Library(air_to_vacuum(wave), flux, age_grid.ravel(), metal_grid.ravel(), MILES_SIGMA_KMS)


def representatives(spectra: NDArray, count: int) -> list[int]:
    """Rows whose non-negative mixes best reproduce all the rows: each pick is the worst reproduced so far."""
    from scipy.optimize import nnls

    unit = spectra / np.linalg.norm(spectra, axis=1, keepdims=True)
    compact = np.linalg.qr(unit.T, mode="r").T  # the same distances in far fewer dimensions
    chosen = [int(np.argmin(compact @ compact.mean(axis=0)))]
    while len(chosen) < min(count, len(spectra)):
        misfit = np.array([nnls(compact[chosen].T, row, maxiter=50 * count)[1] for row in compact])
        misfit[chosen] = -1
        chosen.append(int(np.argmax(misfit)))
    return chosen
