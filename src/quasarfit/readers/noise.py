"""Weights from a spectrum's errors, checked against the scatter of its pixels, or from that scatter alone."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from quasarfit.errors import ReadError
from quasarfit.readers.limits import MIN_PIXELS
from quasarfit.readers.units import ERROR_POWERS
from quasarfit.spectrum import Array

Mask = NDArray[np.bool_]

WINDOW = 200  # pixels: a median of this many is good to 10%, and still follows the sky
MAX_SNR = 300.0  # a noise-free spectrum is weighted as a very good real one
MAX_MISMATCH = 300.0  # between errors and scatter: past any smoothing, short of a unit prefix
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


def _typical_scatter(flux: Array) -> float:
    """One noise level for the whole spectrum; NaN if it has next to none."""
    scatter = float(np.median(_scatter(flux, _decorrelation_lag(flux))))
    return scatter if scatter > np.median(np.abs(flux)) / MAX_SNR else np.nan


def _estimate_sigma(flux: Array) -> Array:
    """The local 1-sigma noise of at least five usable pixels, in wavelength order. Always positive."""
    sigma = _running_median(_scatter(flux, _decorrelation_lag(flux)), flux.size)
    level = np.maximum(_running_median(np.abs(flux), flux.size), 0.1 * np.mean(np.abs(flux)))
    floor = np.maximum(level / MAX_SNR, 0.2 * np.median(sigma))
    return np.maximum(sigma, floor if floor.any() else 1.0)


def estimated_ivar(flux: Array, good: Mask) -> Array:
    zero = np.pad(flux == 0, 1)
    good = good & ~(zero[1:-1] & (zero[:-2] | zero[2:]))  # runs of zeros are padding, not data
    ivar = np.zeros_like(flux)
    if good.sum() >= MIN_PIXELS:
        ivar[good] = _estimate_sigma(flux[good]) ** -2.0
    return ivar


def stated_ivar(flux: Array, error: Array, kind: str | None, good: Mask) -> Array:
    """Errors of unknown kind are sigma. They are refused if the pixel scatter plainly says otherwise."""
    good = good & np.isfinite(error) & (error > 0)
    if kind != "ivar" and good.sum() >= 100:  # ivar is what surveys give, and is taken on trust
        _check_errors(flux[good], error[good] ** (1 / ERROR_POWERS[kind or "sigma"]), named=kind is not None)
    return np.where(error > 0, error ** (-2 / ERROR_POWERS[kind or "sigma"]), 0.0)


def _check_errors(flux: Array, sigma: Array, named: bool) -> None:
    scatter = _typical_scatter(flux)
    low, typical, high = np.percentile(sigma, [5, 50, 95])
    if not named and not 1 / 4 < typical / scatter < 4:
        for kind in ("ivar", "variance"):
            if 1 / 1.5 < typical ** (1 / ERROR_POWERS[kind]) / scatter < 1.5:
                raise ReadError(
                    f"The error column has no name, and matches the pixel scatter as {kind}, not as sigma. "
                    f"Give --error-kind {kind} or --error-kind sigma."
                )
    swamps_the_flux = low > MAX_MISMATCH * scatter and low > np.percentile(np.abs(flux), 99)
    if swamps_the_flux or high < scatter / MAX_MISMATCH:
        raise ReadError(
            f"The errors are about {typical:.2g} where the pixels scatter by {scatter:.2g}, so they are "
            "in another unit than the flux, or of another kind. Name their column with --error-column and "
            "--error-kind, or give --error-column none to estimate them."
        )
