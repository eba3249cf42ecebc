"""Gas in front of a mock quasar: broad troughs, narrow doublets and the Lyman-alpha forest."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import log
from typing import Literal

import numpy as np

from quasarfit.physics.constants import C_KMS
from quasarfit.simulate.lines import BROAD
from quasarfit.spectrum import Array

_TROUGH_DEPTHS = {"civ_broad": 1.0, "siiv_broad": 0.4, "nv_broad": 0.8}  # relative to C IV
_DOUBLET_WAVES = {"civ": (1548.20, 1550.78), "mgii": (2796.35, 2803.53)}
_FOREST_DOPPLER_KMS = 35.0


@dataclass(frozen=True)
class Trough:
    """A flat-bottomed broad absorption line, which takes the share `depth` of the light at its middle."""

    blueshift_kms: float
    fwhm_kms: float
    depth: float = 0.7

    def removed(self, blueshift_kms: Array) -> Array:
        x2 = (2 * (blueshift_kms - self.blueshift_kms) / self.fwhm_kms) ** 2
        return self.depth * np.exp(-log(2) * x2**2)


@dataclass(frozen=True)
class Doublet:
    """A narrow absorber. `tau` is the central optical depth of its blue line; the red one has half."""

    blueshift_kms: float
    tau: float = 2.0
    fwhm_kms: float = 150.0
    ion: Literal["civ", "mgii"] = "civ"


def transmission(wave_rest: Array, troughs: Iterable[Trough], doublets: Iterable[Doublet]) -> Array:
    passed = np.ones(wave_rest.size)
    for trough in troughs:
        for name, share in _TROUGH_DEPTHS.items():
            passed *= 1 - share * trough.removed(C_KMS * np.log(BROAD[name].wave / wave_rest))
    for doublet in doublets:
        for wave, share in zip(_DOUBLET_WAVES[doublet.ion], (1.0, 0.5), strict=True):
            x = (C_KMS * np.log(wave / wave_rest) - doublet.blueshift_kms) / doublet.fwhm_kms
            passed *= np.exp(-share * doublet.tau * np.exp(-4 * log(2) * x**2))
    return passed


def trough_indices(troughs: Iterable[Trough]) -> tuple[float, float]:
    """C IV's balnicity index (Weymann et al. 1991) and absorption index (Hall et al. 2002), in km/s.

    Both integrate 1 - f / 0.9 up to 25,000 km/s. The first starts at 3000 and leaves out the first
    2000 of each trough; the second starts at 0 and takes the whole of each trough wider than 450.
    """
    step = 10
    blueshift = np.arange(step / 2, 25_000, step)
    passed = np.ones(blueshift.size)
    for trough in troughs:
        passed *= 1 - trough.removed(blueshift)
    deficit = 1 - passed / 0.9
    bi = ai = 0.0
    for start, stop in np.flatnonzero(np.diff(deficit > 0, prepend=False, append=False)).reshape(-1, 2):
        bi += step * deficit[max(start, 3000 // step) + 2000 // step : stop].sum()
        ai += step * deficit[start:stop].sum() * ((stop - start) * step >= 450)
    return float(bi), float(ai)


def forest(wave_observed: Array, z: float, rng: np.random.Generator) -> Array:
    """Transmission through random clouds, on a grid that is uniform in ln(lambda).

    Their number gives the mean opacity of Faucher-Giguère et al. 2008, 0.0018 (1 + z)^3.92.
    """
    passed = np.ones(wave_observed.size)
    stretch = wave_observed / BROAD["lya_broad"].wave
    stretch = stretch[stretch < 1 + z]
    if stretch.size:
        step = C_KMS * log(wave_observed[1] / wave_observed[0])
        half = int(4 * _FOREST_DOPPLER_KMS / step)
        cloud = np.exp(-((step * np.arange(-half, half + 1) / _FOREST_DOPPLER_KMS) ** 2))
        depths = np.geomspace(0.05, 20, 32)
        width = -np.expm1(-depths[:, None] * cloud).sum(axis=1).mean()  # of the mean cloud, in pixels
        centres = rng.poisson(0.0018 * stretch**3.92 / width) * rng.choice(depths, stretch.size)
        passed[: stretch.size] = np.exp(-np.convolve(centres, cloud)[half:-half])
    return passed
