"""The velocity axis on which everything is fitted: x = c ln(wavelength / 3000 Å), in km/s."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from quasarfit.physics.constants import C_KMS

PIVOT = 3000.0


def to_x(wave: ArrayLike) -> NDArray[np.float64]:
    return C_KMS * np.log(np.asarray(wave, dtype=np.float64) / PIVOT)


def to_wave(x: ArrayLike) -> NDArray[np.float64]:
    return PIVOT * np.exp(np.asarray(x, dtype=np.float64) / C_KMS)
