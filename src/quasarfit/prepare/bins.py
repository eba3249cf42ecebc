"""A fixed number of bins, fine where lines are sharp and coarse on the continuum.

Whole pixels are merged with their weights, so the noise stays independent from bin to bin.
"""

from typing import NamedTuple

import numpy as np

from quasarfit.prepare.observation import Observation, merge
from quasarfit.spectrum import Array

MAX_GAP_KMS = 1500.0  # a gap counts for no more than this when bins are shared out


class Bins(NamedTuple):
    """`filled` real bins, then padding with no weight."""

    x: Array
    y: Array
    ivar: Array
    blur_var: Array
    filled: int


def make_bins(
    observation: Observation, size: int, density: Array, reweighting: "Array | float" = 1.0
) -> Bins:
    """`density` is the relative number of bins per km/s that each pixel asks for."""
    used = observation.used
    x = observation.x[used]
    starts = np.arange(len(x))
    if len(x) > size:
        steps = np.diff(x, prepend=2 * x[0] - x[1])
        wish = density[used] * np.minimum(steps, MAX_GAP_KMS)
        wish[steps > MAX_GAP_KMS] = wish.sum()
        share = np.full(len(x), 0.0)
        for _ in range(4):  # no pixel can have more than one bin; what it leaves goes to the others
            full = share >= 1
            share = np.minimum(1, wish * (size - 1 - full.sum()) / wish[~full].sum())
            if np.count_nonzero(share >= 1) == np.count_nonzero(full):
                break
        starts = np.flatnonzero(np.diff(np.floor(np.cumsum(share) + 1e-6), prepend=-1))[:size]
    weight = observation.ivar * observation.trust * reweighting
    merged = merge(starts, x, observation.y[used], weight[used], observation.blur_var[used])
    padded = np.empty((4, size))
    padded[:, : len(starts)] = merged
    padded[:, len(starts) :] = [[merged[0][-1]], [0], [0], [merged[3][-1]]]
    return Bins(padded[0], padded[1], padded[2], padded[3], len(starts))
