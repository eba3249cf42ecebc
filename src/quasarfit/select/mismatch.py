"""How far each pixel can be trusted, given that no iron template matches a real spectrum."""

import numpy as np

from quasarfit.engine.fit import Fit
from quasarfit.engine.scope import SHARPEST, line_positions
from quasarfit.prepare.filters import window_sum
from quasarfit.prepare.observation import pixel_widths
from quasarfit.spectrum import Array

MULTIPLET_KMS = 6000.0  # the template's faults are alike over about this distance
FINE_STRUCTURE = {"broad": 1.0, "narrow": 1.0, "host": 0.2}  # the share of each part that is finer than that
NARROW_REACH_KMS = 3500.0
LEAST_TRUST = 0.2  # the other parts have faults too, and must not decide the iron's strength and width


def trust(fit: Fit) -> "Array | float":
    """The factor on each pixel's weight that makes the template's faults count as noise.

    At high S/N they would otherwise outweigh the priors, and bend the continuum or pass for a line's wing.
    Pixels keep their weight where they show finer structure than a multiplet can spoil.
    """
    observation, model = fit.target.observation, fit.layout.model
    if not model.iron.mismatch or "iron" not in fit.components:
        return 1.0
    x, parts = observation.x, fit.components
    total, count = window_sum(x, np.stack([parts["iron"], np.ones(len(x))]), MULTIPLET_KMS / 4)
    iron2 = (total / count) ** 2
    fine = sum(share * parts.get(part, 0) for part, share in FINE_STRUCTURE.items())
    fault = model.iron.mismatch**2 * iron2**2 / (iron2 + fine**2 + 1e-12)
    for line in SHARPEST:
        fault[slice(*x.searchsorted(line_positions(model)[line] + NARROW_REACH_KMS * np.array([-1, 1])))] = 0
    excess = fault * MULTIPLET_KMS / (pixel_widths(x) * observation.variance)
    return LEAST_TRUST + (1 - LEAST_TRUST) / (1 + excess)
