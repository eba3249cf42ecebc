"""Cosmic rays, sky residuals and narrow absorption lines."""

import numpy as np
from numpy.typing import NDArray

from quasarfit.engine.fit import Fit
from quasarfit.engine.scope import line_positions
from quasarfit.model.lines import MAIN_LINES
from quasarfit.prepare.filters import median, running_median, window_sum
from quasarfit.prepare.observation import Observation
from quasarfit.spectrum import Pixel

SPIKE_SIGMAS = 4.5
ABSORPTION_SIGMAS = 4.0
ABSORPTION_HALF_WIDTHS_KMS = (110.0, 330.0)
BASELINE_KMS = 4000.0
# The model's own faults, as shares of each part, are not outliers.
MISMATCH = {"narrow": 0.25, "outflow": 0.25, "broad": 0.03, "wind": 0.03, "host": 0.03}
PEAK_KMS = 600.0


def sharp_spikes(observation: Observation) -> NDArray[np.bool_]:
    """Pixels that stand out more sharply than the instrument allows. It needs no model."""
    used = np.flatnonzero(observation.used)
    x, y = observation.x[used], observation.y[used]
    excess = y - running_median(y, 7)
    side = np.pad(excess, 2) * 1.0
    sign = np.sign(excess)
    left, right = side[1:-3] * sign, side[3:-1] * sign
    resolved = observation.blur_var[used] > (0.65 * np.gradient(x)) ** 2
    strong = (excess**2 > 36 * observation.variance[used]) & (resolved | (excess < 0))
    single = strong & (np.maximum(left, right) < 0.15 * np.abs(excess))
    # Two pixels high, with nothing on either side.
    outer = np.maximum(np.abs(side[1:-3]), np.abs(side[4:]))
    pair = strong & np.roll(strong, -1) & (outer < 0.03 * np.abs(excess))
    spikes = np.zeros(len(observation.x), bool)
    spikes[used] = single | pair | np.roll(pair, 1)
    return spikes


def outliers(fit: Fit) -> NDArray[np.bool_]:
    """Narrow departures from the fit. Emission at the centre of a line is never one."""
    observation = fit.target.observation
    judged = np.flatnonzero(observation.used | (observation.pixels == Pixel.CLIPPED))
    x, residual = observation.x[judged], (observation.y - fit.model)[judged]
    residual = residual - running_median(residual, int(BASELINE_KMS / median(np.diff(x))) | 7)
    ivar = 1 / observation.variance[judged]
    ivar /= max(1.0, median(residual**2 * ivar) / 0.455)
    slack = sum(
        share * np.abs(fit.components[part][judged])
        for part, share in MISMATCH.items()
        if part in fit.components
    )

    found = residual**2 > SPIKE_SIGMAS**2 * (1 / ivar + slack**2)
    positions = line_positions(fit.layout.model)
    for line, broad in fit.layout.profiles:
        if not broad or line in (*MAIN_LINES, "lya", "ciii", "heii1640"):
            peak = slice(
                x.searchsorted(positions[line] - PEAK_KMS), x.searchsorted(positions[line] + PEAK_KMS)
            )
            found[peak] &= residual[peak] < 0
    low = np.where(found & (residual > 0), 0, residual)
    for half_width in ABSORPTION_HALF_WIDTHS_KMS:
        depth, weight, allowance = window_sum(x, np.stack([low * ivar, ivar, slack * ivar]), half_width)
        absorbed = (depth < 0) & (depth**2 > ABSORPTION_SIGMAS**2 * (weight + allowance**2))
        if absorbed.any():
            found |= window_sum(x, absorbed, min(half_width, 150)) > 0
            low = np.where(found, 0, low)
    clipped = np.zeros(len(observation.x), bool)
    clipped[judged] = found
    return clipped
