"""Line profiles of unit area over velocity. `xp` is NumPy or jax.numpy: fits and measurements share them."""

from math import pi, sqrt
from types import ModuleType
from typing import Any, NamedTuple

from quasarfit.physics.constants import FWHM_PER_SIGMA

# The parameters of a line or a template, in order. lorentz is the Lorentzian's share of the FWHM.
PARAMETERS = ("velocity", "log_sigma", "h3", "h4", "lorentz")


class Shapes(NamedTuple):
    """Which of the costlier features a fit has; the others are not compiled."""

    hermite: bool = False
    voigt: bool = False
    host: bool = False  # the last family is starlight
    stellar_hermite: bool = False
    plain_from: int = 0  # if not 0, the lines from this slot on have no Hermite terms


def hermite_series(h3: Any, h4: Any) -> tuple[Any, ...]:
    """1 + h3 H3 + h4 H4 (van der Marel & Franx 1993) as coefficients of He_1 to He_4, for unit area."""
    area = 1 + 3 / sqrt(24) * h4
    return (sqrt(3) * h3 / area, sqrt(6) * h4 / area, 2 / sqrt(3) * h3 / area, 4 / sqrt(24) * h4 / area)


def profile(xp: ModuleType, x: Any, q: tuple[Any, ...], blur_var: Any, shapes: Shapes) -> Any:
    """The profile with PARAMETERS `q` at velocities `x`, convolved with a Gaussian of variance `blur_var`.

    exp(log_sigma) is the FWHM / 2.355 of a Gaussian, Lorentzian or Voigt profile. The Voigt profile is the
    mix of Thompson, Cox & Hastings 1987, with widths after Olivero & Longbothum 1977; it is good to 1.3%.
    """
    velocity, log_sigma, h3, h4, lorentz = q
    own_var = xp.exp(2 * log_sigma)
    if shapes.voigt:
        damping = lorentz * xp.exp(log_sigma)
        doppler_var = own_var * xp.maximum((1 - 0.5346 * lorentz) ** 2 - 0.2166 * lorentz**2, 0)
        inverse = 1 / (0.5346 * damping + xp.sqrt(0.2166 * damping**2 + doppler_var + blur_var))
    else:
        inverse = 1 / xp.sqrt(own_var + blur_var)
    y = (x - velocity) * inverse
    y2 = xp.minimum(y * y, 60.0)  # the cut keeps denormal numbers, which are slow, out of the products
    value = xp.exp(-0.5 * y2) * inverse * (1 / sqrt(2 * pi))
    if shapes.hermite:
        c1, c2, c3, c4 = hermite_series(h3, h4)
        s = xp.exp(log_sigma) * inverse  # convolution scales He_n by s^n
        odd = s * xp.clip(y, -8, 8) * (c1 + c3 * s * s * (y2 - 3))
        value = value * (1 + odd + s * s * (c2 * (y2 - 1) + c4 * s * s * (y2 * (y2 - 6) + 3)))
    if shapes.voigt:
        ratio = damping * inverse
        share = ratio * (1.36603 + ratio * (-0.47719 + ratio * 0.11116))
        wings = 2 / (pi * FWHM_PER_SIGMA) * inverse / (1 + (2 * y / FWHM_PER_SIGMA) ** 2)
        value = value + share * (wings - value)
    return value
