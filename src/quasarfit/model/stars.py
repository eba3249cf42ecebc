"""Libraries of stellar populations, and their reduction to a few representatives."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from quasarfit.errors import ModelError
from quasarfit.physics.air import air_to_vacuum
from quasarfit.physics.constants import C_KMS, FWHM_PER_SIGMA
from quasarfit.physics.tables import load_table

ABSORPTION_WAVES = np.geomspace(3900, 5400, 16)  # the lines that give the dispersion lie among these
MILES_FWHM = 2.51  # Å (Falcón-Barroso et al. 2011)
MILES_NAME = re.compile(r"Z([mp])(\d+\.\d+)T(\d+\.\d+)")
PPXF_KEYS = ("templates", "lam", "fwhm", "ages", "metals")
NEEDED_RANGE = (5050.0, 5150.0)  # where the populations are normalised


class Library(NamedTuple):
    wave: NDArray  # vacuum Å
    flux: NDArray  # (populations, wave), f_lambda
    age_gyr: NDArray
    metallicity: NDArray
    sigma_kms: float  # resolution, as the rms over ABSORPTION_WAVES


def _rms(sigma_kms: NDArray) -> float:
    return float(np.sqrt(np.mean(sigma_kms**2)))


def _resolution(fwhm_angstrom: NDArray | float) -> float:
    return _rms(C_KMS / FWHM_PER_SIGMA * fwhm_angstrom / ABSORPTION_WAVES)


def library_files(path: Path) -> list[Path]:
    """The archive, or the MILES files of a folder; macOS leaves a hidden twin beside each that it copies."""
    if not path.is_dir():
        return [path]
    named = (file for file in path.glob("[!.]*") if file.suffix.lower() == ".fits")
    return sorted(file for file in named if MILES_NAME.search(file.name))


def load_library(name: str, medium: str | None = None) -> Library:
    """MILES is in air. pPXF's other libraries do not say, so `medium` must."""
    if name == "mastar":
        table = load_table("host_mastar")
        sigma = _rms(np.interp(ABSORPTION_WAVES, table["wave"], table["sigma_kms"]))
        return Library(table["wave"], table["flux"], table["age_gyr"], table["metallicity"], sigma)
    path = Path(name)
    try:
        library = _miles_folder(path) if path.is_dir() else _ppxf_archive(path)
    except (OSError, KeyError, ValueError, EOFError, BadZipFile) as error:
        raise ModelError(
            f"host.library: {name} is neither a folder of MILES FITS files nor a pPXF .npz: {error}."
        ) from None
    if not (medium or path.is_dir() or "miles" in path.name.lower()):
        raise ModelError(
            f'host.library: {name} does not say whether it is in air; set host.medium to "air" or "vacuum".'
        )
    for fault in _faults(library):
        raise ModelError(f"host.library: {name} {fault}.")
    return library if medium == "vacuum" else library._replace(wave=air_to_vacuum(library.wave))


def _faults(library: Library) -> Iterator[str]:
    wave, (low, high) = library.wave, NEEDED_RANGE
    if not (np.all(np.diff(wave) > 0) and wave[0] < low and wave[-1] > high):
        yield f"must have ascending wavelengths in Å that span {low:g} to {high:g}"
    if not (np.isfinite(library.flux).all() and np.all(library.flux[:, wave.searchsorted(5100)] > 0)):
        yield "holds a population that is not finite, or has no light at 5100 Å"
    if not np.all((library.age_gyr > 0) & (library.age_gyr < 1000)):
        yield "must have positive ages in Gyr"


def _miles_folder(folder: Path) -> Library:
    import fitsio

    named = [(path, match) for path in library_files(folder) if (match := MILES_NAME.search(path.name))]
    if not named:
        raise ValueError("no .fits file's name holds a metallicity and an age, as in Zp0.00T01.0000")
    rows, grids = [], set()
    for path, _ in named:
        flux, header = fitsio.read(str(path), ext=0, header=True)
        rows.append(flux)
        grids.add((header["CRVAL1"], header["CDELT1"], header.get("CRPIX1", 1), np.shape(flux)))
        if len(grids) > 1 or np.ndim(flux) != 1:
            raise ValueError(f"{path.name} is not one spectrum on the wavelengths of the other files")
    ((first, step, reference, (length,)),) = grids
    wave = first + step * (np.arange(length) + 1 - reference)
    ages = np.array([float(match[3]) for _, match in named])
    metals = np.array([float(match[2]) * (-1 if match[1] == "m" else 1) for _, match in named])
    return Library(wave, np.stack(rows), ages, metals, _resolution(MILES_FWHM))


def _ppxf_archive(path: Path) -> Library:
    """The layout that pPXF 9 reads: templates of shape (wavelengths, ages, metallicities)."""
    with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
        templates, wave, fwhm, ages, metals = (np.asarray(archive[key], float) for key in PPXF_KEYS)
    if templates.shape != (wave.size, ages.size, metals.size):
        raise ValueError("its templates do not have the shape (lam, ages, metals)")
    age_grid, metal_grid = np.meshgrid(ages, metals, indexing="ij")
    flux, sigma = templates.reshape(wave.size, -1).T, _resolution(np.interp(ABSORPTION_WAVES, wave, fwhm))
    return Library(wave, flux, age_grid.ravel(), metal_grid.ravel(), sigma)


def representatives(spectra: NDArray, count: int) -> list[int]:
    """Rows whose non-negative mixes best reproduce all the rows: each pick is the worst reproduced so far."""
    from scipy.optimize import nnls

    unit = spectra / np.linalg.norm(spectra, axis=1, keepdims=True)
    compact = np.transpose(np.linalg.qr(unit.T, mode="r"))  # the same distances in far fewer dimensions
    chosen = [int(np.argmin(compact @ compact.mean(axis=0)))]
    while len(chosen) < min(count, len(spectra)):
        misfit = np.array([nnls(compact[chosen].T, row, maxiter=50 * count)[1] for row in compact])
        misfit[chosen] = -1
        chosen.append(int(np.argmax(misfit)))
    return chosen
