"""The Balmer continuum of partly opaque clouds at one temperature (Grandi 1982)."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

BALMER_EDGE = 3647.01  # vacuum Å; line n of the series lies at BALMER_EDGE / (1 - 4 / n²)
_HC_OVER_K = 1.438776877e8  # Å K


def _emission(wave: ArrayLike, temperature: float, tau: float) -> NDArray[np.float64]:
    x = np.divide(wave, BALMER_EDGE)
    photon = _HC_OVER_K / (BALMER_EDGE * temperature * x)
    return np.exp(-photon) / np.expm1(-photon) * np.expm1(-tau * x**3) / x**5


def balmer_continuum(wave: ArrayLike, temperature: float = 15_000.0, tau: float = 1.0) -> NDArray[np.float64]:
    """f_lambda ∝ B_lambda(T) (1 - exp(-tau (lambda / edge)³)): 1 at the edge, and 0 redwards of it."""
    wave = np.asarray(wave, dtype=np.float64)
    shape = _emission(wave, temperature, tau) / _emission(BALMER_EDGE, temperature, tau)
    return np.where(wave <= BALMER_EDGE, shape, 0.0)
