"""Where a fit leaves structure, and how badly: an undecimated Haar test of noise-weighted residuals.

A window of each scale slides along the spectrum. With weights w = 1/variance, and S the sum of w × residual
over one half of it, Haar's smooth and detail coefficients are S_blue ± S_red. The larger is compared with
what noise and template mismatch can explain between them:

    score = 3 (|S_blue| + |S_red|) / (t sqrt(Σ w) + 0.025 Σ w |model|)

Noise alone passes t standard deviations somewhere in under 1% of spectra. The variance is measured from
neighbouring pixels, where a poor fit hardly shows, so misfit does not raise its own threshold.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from quasarfit.errors import QuasarfitError
from quasarfit.physics.constants import C_KMS

Floats = NDArray[np.float64]

FLAGGED_SCORE = 3.0  # regions above this are listed
BAD_SCORE = 5.0
TOLERANCE = 0.025  # of the model: no template is better than this

BIN_KMS = 75.0
WIDTHS = (4, 8, 16, 32, 64, 128)  # in bins: 300 to 9600 km/s
TRIALS_PER_BIN = 100  # sets t; from simulations of pure noise
MAX_REGIONS = 12
MIN_PIXELS = 32

NOISE_WINDOW = 64  # pixels
MAX_CORRELATION = 4.0  # in variance, that of neighbours correlated by 0.5; more is taken for misfit
SPIKE_SIGMAS = 5.0
MEDIAN_ABS, MEAN_ABS, MEAN_ROOT = 0.6745, 0.7979, 0.8222  # of |x|, |x| and sqrt|x| for a unit normal


class Misfit(NamedTuple):
    """score: that of the worst window. Up to 3 is a good fit, and over 5 a clearly bad one.

    regions: {wave_min, wave_max, scale_kms, significance} for the (at most 12) worst stretches that score
        over 3, worst first. They do not overlap, and `significance` is on the scale of the score.
    """

    score: float
    regions: list[dict[str, float]]


def find_misfit(wave_rest: ArrayLike, residual: ArrayLike, ivar: ArrayLike, model: ArrayLike) -> Misfit:
    """Score a fit and list the regions where structure remains.

    All four are (N,), in order of wavelength, on pixels of any spacing. `residual` is flux minus model.
    Pixels with `ivar` 0 or any value that is not finite are masked. With under 32 left, the score is NaN.
    """
    wave, residual, ivar, model = _usable_pixels(wave_rest, residual, ivar, model)
    if len(wave) < MIN_PIXELS:
        return Misfit(float("nan"), [])
    velocity = C_KMS * np.log(wave)
    weight, chi = _measured_weights(velocity, residual, ivar)

    # Bin edges are fixed in rest wavelength, and padding lets every window slide past both ends.
    bins = np.floor(velocity / BIN_KMS).astype(np.intp)
    origin = int(bins.min()) - WIDTHS[-1]
    bins -= origin
    size = bins.max() + 1 + WIDTHS[-1]
    terms = (weight * residual, weight, weight * np.abs(model))
    sums = np.array([np.bincount(bins, term, size) for term in terms], dtype=float)

    limit = _noise_limit(len(wave), int(np.count_nonzero(sums[1]))) * np.sqrt(_correlation_factor(chi))
    scores = _window_scores(sums, limit)
    return Misfit(float(scores.max()), _worst_regions(scores, origin, wave))


def _usable_pixels(*columns: ArrayLike) -> tuple[Floats, Floats, Floats, Floats]:
    wave, residual, ivar, model = arrays = [np.asarray(column, dtype=float) for column in columns]
    if wave.ndim != 1 or any(array.shape != wave.shape for array in arrays):
        shapes = ", ".join(str(array.shape) for array in arrays)
        raise QuasarfitError(f"wave_rest, residual, ivar and model must share one shape (N,), not {shapes}.")
    good = (ivar > 0) & (wave > 0)
    for array in arrays:
        good &= np.isfinite(array)
    return wave[good], residual[good], ivar[good], model[good]


def _measured_weights(velocity: Floats, residual: Floats, ivar: Floats) -> tuple[Floats, Floats]:
    """1/variance as the scatter shows it, and the residuals in those units; both are 0 at a spike."""
    chi = residual * np.sqrt(ivar)
    scatter = _scatter(chi, 1)
    middle = len(scatter) // 2
    overall = max(np.partition(scatter, middle)[middle] / MEDIAN_ABS, 1e-3)  # mocks may have no noise
    chi /= overall
    spikes = _spikes(chi, velocity)
    chi[spikes] = 0
    local = _local_noise(chi)
    weight = ivar / (overall * local) ** 2
    weight[spikes] = 0
    return weight, chi / local


def _scatter(values: Floats, lag: int) -> Floats:
    """|second differences|, scaled to the noise of independent values. Levels and slopes drop out."""
    return np.abs(values[: -2 * lag] - 2 * values[lag:-lag] + values[2 * lag :]) / np.sqrt(6)


def _local_noise(chi: Floats) -> Floats:
    """For each pixel, how many times noisier than `chi`'s unit its surroundings are; at least 1."""
    roots = np.sqrt(_scatter(chi, 1))  # a mean of roots follows a long noisy stretch, not one sharp misfit
    window = min(NOISE_WINDOW, len(roots))
    total = np.concatenate(([0], np.cumsum(roots)))
    running = ((total[window:] - total[:-window]) / (window * MEAN_ROOT)) ** 2
    # The noisier of the windows before and after a pixel, so that a step in the noise is not blurred.
    ends = np.ones(window + 1)
    local = np.maximum(np.append(running[0] * ends, running), np.append(running, running[-1] * ends))
    # Chance alone takes a window up to about 1.25; the local value takes over gradually from there.
    return np.maximum(1, np.minimum(local, 1 + 3 * (local - 1.25)))


def _spikes(chi: Floats, velocity: Floats) -> NDArray[np.intp]:
    """Lone outliers on pixels narrower than the finest scale: these are cosmic rays, not misfit."""
    size = np.concatenate((np.zeros(3), np.abs(chi), np.zeros(3)))
    high = np.flatnonzero(size[3:-3] > SPIKE_SIGMAS)
    # Three neighbours a side: with fewer, ordinary pixels of a noisy stretch pass for spikes.
    lone = size[high + 3] > 3 * np.max([size[high + step] for step in (0, 1, 2, 4, 5, 6)], axis=0)
    before = np.clip(high - 1, 0, len(chi) - 3)
    narrow = np.abs(velocity[before + 2] - velocity[before]) / 2 < WIDTHS[0] * BIN_KMS
    return high[lone & narrow]


def _correlation_factor(chi: Floats) -> float:
    """The variance per pixel of a long sum of `chi`, which resampling raises above 1.

    Second differences of sums of m pixels fall short of it by a term in 1/m, which m = 2 and 4 eliminate.
    """
    sums, variances = chi, []
    for m in (2, 4):
        sums = sums[: -m // 2] + sums[m // 2 :]
        scatter = _scatter(sums, m) / np.sqrt(m)
        variances.append((np.minimum(scatter, 5).mean() / MEAN_ABS) ** 2)
    return float(min(max(2 * variances[1] - variances[0], 1), MAX_CORRELATION))


def _noise_limit(pixels: int, bins: int) -> float:
    """t: the universal threshold, widened as Student's t is because few pixels measure the noise poorly."""
    squared = 2 * np.log(TRIALS_PER_BIN * max(bins, 1))
    return float(np.sqrt(squared) * (1 + squared / pixels))


def _window_scores(sums: Floats, limit: float) -> Floats:
    """(scales, bins) score of the window that starts at each bin, from the (3, bins) sums of the formula."""
    scores = np.zeros((len(WIDTHS), sums.shape[1]))
    sums = sums[:, :-1] + sums[:, 1:]
    for row, width in zip(scores, WIDTHS, strict=True):
        half = width // 2
        halves = np.abs(sums[0])
        sums = sums[:, :-half] + sums[:, half:]
        allowed = limit * np.sqrt(sums[1]) + TOLERANCE * sums[2]
        np.divide(halves[:-half] + halves[half:], allowed, out=row[: len(allowed)], where=allowed > 0)
    return FLAGGED_SCORE * scores


def _worst_regions(scores: Floats, origin: int, wave: Floats) -> list[dict[str, float]]:
    """Take the worst window with its flagged neighbours of that scale, clear all that touch them, repeat."""
    scores = scores.copy()
    regions: list[dict[str, float]] = []
    while len(regions) < MAX_REGIONS:
        scale, peak = divmod(int(scores.argmax()), scores.shape[1])
        if scores[scale, peak] <= FLAGGED_SCORE:
            break
        flagged = scores[scale] > FLAGGED_SCORE  # False at both ends, which are padding
        start = peak + 1 - int(flagged[peak::-1].argmin())
        stop = peak - 1 + int(flagged[peak:].argmin()) + WIDTHS[scale]
        low, high = np.exp((origin + np.array([start, stop])) * BIN_KMS / C_KMS)
        regions.append(
            {
                "wave_min": float(max(low, min(wave[0], wave[-1]))),
                "wave_max": float(min(high, max(wave[0], wave[-1]))),
                "scale_kms": WIDTHS[scale] * BIN_KMS,
                "significance": float(scores[scale, peak]),
            }
        )
        for row, width in zip(scores, WIDTHS, strict=True):
            row[max(start - width + 1, 0) : stop] = 0
    return regions
