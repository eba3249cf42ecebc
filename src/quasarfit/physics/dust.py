"""Dust: the Galactic reddening map, and extinction laws as A_lambda / E(B-V) at vacuum Å."""

from functools import cache
from math import cos, isfinite, radians, sin, sqrt
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from quasarfit.errors import QuasarfitError
from quasarfit.physics.tables import DATA, load_table

SFD_SCALE = 0.86  # Schlafly & Finkbeiner 2011

# Each hemisphere of Schlegel, Finkbeiner & Davis 1998 is a square in Lambert's projection, cut into
# bands of rows so that a look-up unpacks little. A pixel holds ln(1 + E / MAP_FLOOR) / MAP_STEP.
MAP_SIZE = 2048
BAND_ROWS = 32
MAP_FLOOR = 0.01
MAP_STEP = 0.01

_ICRS_TO_GALACTIC = np.array(  # ESA 1997, The Hipparcos and Tycho Catalogues, vol. 1, eq. 1.5.11
    [
        [-0.0548755604, -0.8734370902, -0.4838350155],
        [+0.4941094279, -0.4448296300, +0.7469822445],
        [-0.8676661490, -0.1980763734, +0.4559837762],
    ]
)


@cache
def _band(name: str) -> NDArray[np.int16]:
    with np.load(DATA / "sfd.npz") as file:
        return np.cumsum(file[name], axis=1, dtype=np.int16)


def _pixel(offset: float) -> tuple[int, float]:
    """The lower pixel, and the share of the next, at an offset of -1 to 1 from the map's centre."""
    position = min(max((offset + 1) * MAP_SIZE / 2 - 0.5, 0.0), MAP_SIZE - 1.000001)
    return int(position), position % 1


def galactic_ebv(ra: float, dec: float) -> float:
    """Galactic E(B-V) towards an ICRS position in degrees: the SFD map times SFD_SCALE."""
    if not (isfinite(ra) and abs(dec) <= 90):
        raise QuasarfitError(f"ra = {ra}, dec = {dec} is not a position on the sky in degrees")
    ra, dec = radians(ra), radians(dec)
    x, y, z = _ICRS_TO_GALACTIC @ (cos(dec) * cos(ra), cos(dec) * sin(ra), sin(dec))
    scale = 1 / sqrt(1 + abs(z))
    column, right = _pixel(x * scale)
    row, up = _pixel(-y * scale if z >= 0 else y * scale)
    band, row = divmod(row, BAND_ROWS)
    codes = _band(f"{'ngp' if z >= 0 else 'sgp'}{band}")[row : row + 2, column : column + 2]
    ebv = MAP_FLOOR * np.expm1(MAP_STEP * codes)
    return SFD_SCALE * float((1 - up, up) @ ebv @ (1 - right, right))


def extinction_per_ebv(wave: ArrayLike, law: Literal["f99", "ccm89"] = "f99") -> NDArray[np.float64]:
    """The Milky Way's law for R_V = 3.1: Fitzpatrick 1999, or Cardelli, Clayton & Mathis 1989.

    Neither is defined outside 912 Å to 3.3 µm. Bluewards the value is held; redwards it falls as the
    infrared power law of Cardelli et al.
    """
    table = load_table("extinction")
    wave = np.asarray(wave, dtype=np.float64)
    curve = np.interp(wave, table["wave"], table[law])
    reddest = table["wave"][-1]
    return curve * (np.maximum(wave, reddest) / reddest) ** -1.61 if np.any(wave > reddest) else curve


def smc_per_ebv(wave: ArrayLike) -> NDArray[np.float64]:
    """The quasar's own reddening at rest wavelengths: 1.39 (lambda / µm)^-1.2.

    This is the fit of Richards et al. 2003 to the Small Magellanic Cloud's law (Prévot et al. 1984).
    """
    return 1.39 * (np.asarray(wave, dtype=np.float64) / 1e4) ** -1.2
