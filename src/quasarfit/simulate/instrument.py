"""A spectrograph like that of SDSS: its pixels, its blur and its noise."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from quasarfit.errors import ModelError
from quasarfit.physics.constants import C_KMS, FWHM_PER_SIGMA
from quasarfit.spectrum import Array

SDSS_RANGE = (3800.0, 9200.0)
BOSS_RANGE = (3600.0, 10_400.0)
SDSS_STEP = 1e-4  # in log10 wavelength
FINE_STEP_KMS = 15.0

# Observed Å, the instrument's sigma in km/s, and the error over that at 5000 Å: rounded medians of
# 50 SDSS spectra, continued by eye beyond 3820-9150 Å.
_CURVE_WAVE, _CURVE_SIGMA, _CURVE_ERROR = np.array(
    [
        (3600, 82, 3.6),
        (3820, 80, 2.9),
        (4200, 75, 1.6),
        (4600, 69, 1.2),
        (5000, 64, 1.0),
        (5500, 58, 0.9),
        (5900, 62, 0.95),
        (6200, 67, 0.7),
        (6800, 60, 0.55),
        (7400, 55, 0.6),
        (8000, 51, 0.7),
        (8600, 49, 0.85),
        (9150, 47, 1.0),
        (10_400, 47, 1.8),
    ]
).T
_AIRGLOW = ((5578.9, 12.0), (5893.0, 2.0), (6302.0, 4.0), (6365.5, 1.5))  # Å, and variance over the sky's


def sdss_wave(low: float = SDSS_RANGE[0], high: float = SDSS_RANGE[1]) -> Array:
    """The pixels of the SDSS grid between two observed wavelengths."""
    return 10 ** (SDSS_STEP * np.arange(np.ceil(np.log10(low) / SDSS_STEP), np.log10(high) / SDSS_STEP))


def sdss_resolution(wave: Array) -> Array:
    """The resolving power, lambda / FWHM."""
    return C_KMS / FWHM_PER_SIGMA / np.interp(wave, _CURVE_WAVE, _CURVE_SIGMA)


class Instrument:
    """Turns a spectrum on the grid `fine` into pixels: a Gaussian blur, then the mean over each pixel.

    The blur is narrowed so that the two together have the width `sigma_kms`.
    """

    def __init__(self, wave: Array, resolution: Array) -> None:
        velocity = C_KMS * np.log(wave)
        width = np.gradient(velocity)
        blur = np.sqrt(((C_KMS / FWHM_PER_SIGMA / resolution) ** 2 - width**2 / 12).clip(FINE_STEP_KMS**2))
        half = int(np.max(4.5 * blur + width / 2) / FINE_STEP_KMS) + 1
        nearest = np.rint((velocity - velocity[0]) / FINE_STEP_KMS).astype(int)
        fine = velocity[0] + FINE_STEP_KMS * np.arange(-half, nearest[-1] + half + 1)
        self._pixels = nearest[:, None] + np.arange(2 * half + 1)
        offset = (fine[self._pixels] - velocity[:, None]).T
        weights = ndtr((offset + width / 2) / blur) - ndtr((offset - width / 2) / blur)
        self._weights = np.ascontiguousarray((weights / weights.sum(axis=0)).T)
        self._sky_variance = np.interp(wave, _CURVE_WAVE, _CURVE_ERROR) ** 2 * _airglow(wave)
        self.wave, self.fine = wave, np.exp(fine / C_KMS)
        self.sigma_kms = np.sqrt(blur**2 + width**2 / 12)

    def record(self, fine_flux: Array) -> Array:
        return np.vecdot(self._weights, fine_flux[self._pixels])

    def errors(self, flux: Array, snr: float) -> Array:
        """Noise from the sky and from the source's own photons, at a median S/N of `snr` a pixel."""
        error = np.sqrt(self._sky_variance * (0.7 + 0.3 * flux.clip(0) / np.median(flux)))
        return error * np.median(flux / error) / snr


def _airglow(wave: Array) -> Array:
    """The factor by which sky lines raise the variance; a fixed comb stands for the OH bands."""
    rng = np.random.default_rng(0)
    hydroxyl = zip(rng.uniform(7250, 10_400, 160), rng.exponential(1.5, 160), strict=True)
    factor = np.ones(wave.size)
    for centre, height in (*_AIRGLOW, *hydroxyl):
        near = slice(*np.searchsorted(wave, (centre - 8, centre + 8)))
        factor[near] += height * np.exp(-0.5 * ((wave[near] - centre) / 1.5) ** 2)
    return factor


@lru_cache(maxsize=4)
def _cached(wave: bytes, resolution: bytes) -> Instrument:
    return Instrument(np.frombuffer(wave), np.frombuffer(resolution))


def instrument(wave: ArrayLike | None = None, resolution: ArrayLike | None = None) -> Instrument:
    """The instrument with these pixels and this resolving power; each defaults to that of SDSS."""
    pixels = sdss_wave() if wave is None else np.asarray(wave, dtype=np.float64)
    if pixels.ndim != 1 or pixels.size < 2 or not np.all(np.diff(pixels, prepend=0) > 0):
        raise ModelError("wave must be a row of two or more positive, ascending wavelengths")
    power = sdss_resolution(pixels) if resolution is None else np.asarray(resolution, dtype=np.float64)
    if power.shape not in ((), pixels.shape) or not np.all(power > 0):
        raise ModelError("resolution must be one positive resolving power, or one for each pixel")
    return _cached(pixels.tobytes(), np.broadcast_to(power, pixels.shape).tobytes())
