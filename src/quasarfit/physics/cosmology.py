"""Distances in a flat universe of matter and a cosmological constant."""

import numpy as np

from quasarfit.physics.constants import C_KMS

CM_PER_MPC = 3.0856775814913673e24

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(16)


def luminosity_distance_cm(z: float, h0: float = 70.0, om: float = 0.3) -> float:
    """d_L = (1 + z) c / H0 ∫ dz / E(z), with H0 in km/s/Mpc; the integral is taken in ln(1 + z)."""
    half = np.log1p(z) / 2
    stretch = np.exp(half * (_NODES + 1))
    integral = half * _WEIGHTS @ (stretch / np.sqrt(om * stretch**3 + 1 - om))
    return float((1 + z) * C_KMS / h0 * CM_PER_MPC * integral)
