"""Errors for a spectrum that has none, from the scatter of its pixels."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from quasarfit.spectrum import Array

WINDOW = 200  # pixels: a median of this many is good to 10%, and still follows the sky
MAX_SNR = 300.0  # a noise-free spectrum is weighted as a very good real one
_LAGS = (2, 3, 4, 6, 8, 12, 16)
_SIGMA_PER_MEDIAN = 1.482602 / np.sqrt(6)


def _scatter(flux: Array, lag: int) -> Array:
    """Second differences, scaled so that their median is sigma (DER_SNR; Stoehr et al. 2008)."""
    return _SIGMA_PER_MEDIAN * np.abs(2 * flux[lag:-lag] - flux[: -2 * lag] - flux[2 * lag :])


def _decorrelation_lag(flux: Array) -> int:
    """The lag at which the scatter stops growing: beyond any smoothing or resampling.

    Scatter that never levels off is the spectrum's own curvature, not noise.
    """
    lags = [lag for lag in _LAGS if 20 * lag < flux.size]
    levels = [np.median(_scatter(flux, lag)) for lag in lags]
    for lag, level, further in zip(lags, levels, levels[2:], strict=False):
        if 0 < further < 1.2 * level:
            return lag
    return _LAGS[0]


def _running_median(values: Array, size: int) -> Array:
    """The median around each of `size` pixels, of which `values` covers the central ones."""
    width = min(WINDOW, values.size)
    step = max(width // 4, 1)
    medians = np.median(sliding_window_view(values, width)[::step], axis=1)
    centres = (size - values.size + width - 1) / 2 + step * np.arange(medians.size)
    return np.interp(np.arange(size), centres, medians)


def typical_scatter(flux: Array) -> float:
    """One noise level for the whole spectrum; NaN if it has next to none."""
    scatter = float(np.median(_scatter(flux, _decorrelation_lag(flux))))
    return scatter if scatter > np.median(np.abs(flux)) / MAX_SNR else np.nan


def estimate_sigma(flux: Array) -> Array:
    """The local 1-sigma noise of at least five usable pixels, in wavelength order. Always positive."""
    sigma = _running_median(_scatter(flux, _decorrelation_lag(flux)), flux.size)
    level = np.maximum(_running_median(np.abs(flux), flux.size), 0.1 * np.mean(np.abs(flux)))
    floor = np.maximum(level / MAX_SNR, 0.2 * np.median(sigma))
    return np.maximum(sigma, floor if floor.any() else 1.0)
