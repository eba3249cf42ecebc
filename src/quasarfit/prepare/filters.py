"""Quick robust filters over pixels. SciPy has slower-to-import twins of the first two."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from quasarfit.spectrum import Array

MAD_TO_SIGMA = 1.4826


def median(values: Array) -> float:
    """The upper median, which takes a third of np.median's time."""
    return float(np.partition(values, len(values) // 2)[len(values) // 2])


def running_median(values: Array, width: int) -> Array:
    """Over an odd `width` of pixels; wide windows are taken at intervals and interpolated."""
    width = min(width, (len(values) - 1) | 1)
    half, stride = width // 2, max(1, width // 4)
    padded = np.concatenate([values[half:0:-1], values, values[-2 : -half - 2 : -1]])
    medians = np.sort(sliding_window_view(padded, width)[::stride], axis=1)[:, half]
    if stride == 1:
        return medians
    return np.interp(np.arange(len(values)), stride * np.arange(len(medians)), medians)


def window_sum(x: Array, values: Array, half_width: float) -> Array:
    """For each pixel, the sum of `values` (..., N) over the pixels within `half_width` of it in x."""
    total = np.cumsum(values, axis=-1)
    if not len(x):
        return total
    total = np.concatenate([np.zeros_like(total[..., :1]), total], axis=-1)
    # Unlike a binary search, interpolation makes use of the order of the points that it is asked for.
    index = np.arange(len(x))
    first = np.ceil(np.interp(x - half_width, x, index)).astype(np.intp)
    last = np.interp(x + half_width, x, index).astype(np.intp)
    return total.take(last + 1, axis=-1) - total.take(first, axis=-1)


def noise_scale(y: Array, ivar: Array) -> float:
    """The real pixel scatter over the stated one, from second differences two pixels apart.

    Neighbours are skipped because resampling correlates them. Data with hardly any scatter (a model, a
    smoothed spectrum) keep their stated errors.
    """
    variance = 1 / ivar
    curve = (2 * y[2:-2] - y[:-4] - y[4:]) / np.sqrt(4 * variance[2:-2] + variance[:-4] + variance[4:])
    scale = MAD_TO_SIGMA * median(np.abs(curve))
    smooth = median(np.abs(2 * y[2:-2] - y[:-4] - y[4:])) < 1e-3 * median(np.abs(y))
    return 1.0 if scale == 0 or (smooth and scale < 0.2) else scale
