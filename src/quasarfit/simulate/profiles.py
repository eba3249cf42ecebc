"""Line profiles of mock spectra, as flux per unit of velocity v = c ln(lambda / lambda_0)."""

from dataclasses import dataclass, replace
from functools import lru_cache
from math import acosh, log, sqrt

import numpy as np

from quasarfit.errors import ModelError
from quasarfit.physics.constants import FWHM_PER_SIGMA
from quasarfit.spectrum import Array

SHAPES = ("gauss", "voigt", "sech", "logistic")
MIN_FWHM_KMS = 30.0  # the narrowest line that the fine grid samples without losing flux


@dataclass(frozen=True)
class Component:
    """One peak. Whatever its shape, `fwhm_kms` is its FWHM and `shift_kms` the velocity of its top.

    weight: its flux relative to the other components of the profile.
    shape: "gauss", "voigt" (a Gaussian plus the share `eta` of a Lorentzian), "sech" or "logistic".
    skew: the red side is stretched by up to 1 + skew, and the blue by 1 - skew.
    h3, h4: Gauss-Hermite terms (van der Marel & Franx 1993), with negative wings cut off.
    """

    fwhm_kms: float
    shift_kms: float = 0.0
    weight: float = 1.0
    shape: str = "gauss"
    eta: float = 0.5
    skew: float = 0.0
    h3: float = 0.0
    h4: float = 0.0

    def __post_init__(self) -> None:
        if self.shape not in SHAPES:
            raise ModelError(f"shape must be one of {', '.join(SHAPES)}, not {self.shape!r}")
        if not (self.fwhm_kms >= MIN_FWHM_KMS and self.weight > 0 and abs(self.skew) <= 0.5):
            raise ModelError(f"{self} needs fwhm_kms >= {MIN_FWHM_KMS:g}, weight > 0 and |skew| <= 0.5")

    def table(self) -> tuple[Array, Array]:
        """Velocities that span the component, and its density there, of unit area."""
        x, y = _unit_shape(self.shape, self.eta, self.skew, self.h3, self.h4)
        return self.shift_kms + self.fwhm_kms * x, y / self.fwhm_kms


Profile = tuple[Component, ...]


def _symmetric(shape: str, x: Array, eta: float) -> Array:
    """Height 1 at x = 0 and 1/2 at x = ±1/2."""
    if shape == "sech":
        return 1 / np.cosh(2 * acosh(2) * x)
    if shape == "logistic":
        return 1 / np.cosh(2 * acosh(sqrt(2)) * x) ** 2
    gauss = np.exp(-4 * log(2) * x**2)
    if shape == "voigt":  # gas has a top speed, so the wings fade beyond four widths
        return (1 - eta) * gauss + eta * np.exp(-((x / 4) ** 4)) / (1 + 4 * x**2)
    return gauss


def _half_maximum_width(x: Array, y: Array) -> float:
    half = y.max() / 2
    first, last = np.flatnonzero(y >= half)[[0, -1]]
    blue, red = [first - 1, first], [last + 1, last]
    return float(np.interp(half, y[red], x[red]) - np.interp(half, y[blue], x[blue]))


@lru_cache(maxsize=64)
def _unit_shape(shape: str, eta: float, skew: float, h3: float, h4: float) -> tuple[Array, Array]:
    x = np.linspace(-10, 10, 2501)
    warped = x / (1 + skew * np.tanh(2 * x))
    y = _symmetric(shape, warped, eta)
    if h3 or h4:
        terms = [1, 0, 0, h3 / sqrt(48), h4 / sqrt(384)]
        y *= np.polynomial.hermite.hermval(FWHM_PER_SIGMA * warped, terms).clip(0)
    first, last = np.flatnonzero(y > 1e-6)[[0, -1]]
    x, y = x[first : last + 1], y[first : last + 1]
    x = (x - x[y.argmax()]) / _half_maximum_width(x, y)
    return x, y / np.trapezoid(y, x)


def add_profile(total: Array, velocity: Array, profile: Profile, area: float) -> None:
    """Add a profile of the given area to `total`, which is sampled at the ascending `velocity`."""
    scale = area / sum(component.weight for component in profile)
    for component in profile:
        v, y = component.table()
        span = slice(*np.searchsorted(velocity, (v[0], v[-1])))
        total[span] += scale * component.weight * np.interp(velocity[span], v, y)


def density(profile: Profile, velocity: Array) -> Array:
    """The profile at unit area."""
    total = np.zeros(velocity.size)
    add_profile(total, velocity, profile, 1.0)
    return total


def fwhm_kms(profile: Profile) -> float:
    """The distance between the outermost half-maximum points of the summed components."""
    velocity = np.sort(np.concatenate([component.table()[0] for component in profile]))
    return _half_maximum_width(velocity, density(profile, velocity))


def stretched(profile: Profile, factor: float, shift_kms: float = 0.0) -> Profile:
    """The same shapes, each wider by `factor` and moved by `shift_kms`."""
    return tuple(replace(c, fwhm_kms=c.fwhm_kms * factor, shift_kms=c.shift_kms + shift_kms) for c in profile)
