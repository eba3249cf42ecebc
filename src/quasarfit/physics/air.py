"""Air and vacuum wavelengths, in Å (the IAU standard of Morton 2000)."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

AIR_LIMIT = 2000.0  # shorter wavelengths are quoted in vacuum by convention


def _refractive_index(wave_vacuum: NDArray[np.float64]) -> NDArray[np.float64]:
    s2 = (1e4 / np.maximum(wave_vacuum, AIR_LIMIT)) ** 2
    index = 1 + 8.34254e-5 + 2.406147e-2 / (130 - s2) + 1.5998e-4 / (38.9 - s2)
    return np.where(wave_vacuum < AIR_LIMIT, 1.0, index)


def vacuum_to_air(wave: ArrayLike) -> NDArray[np.float64]:
    vacuum = np.asarray(wave, dtype=np.float64)
    return vacuum / _refractive_index(vacuum)


def air_to_vacuum(wave: ArrayLike) -> NDArray[np.float64]:
    air = np.asarray(wave, dtype=np.float64)
    return air * _refractive_index(air * _refractive_index(air))
