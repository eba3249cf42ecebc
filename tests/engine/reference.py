"""A slow, plain model that shares no code with the engine: everything is summed or convolved directly."""

from math import sqrt

import numpy as np
from scipy.special import eval_hermite, voigt_profile

C_KMS = 299_792.458
FWHM = 2 * sqrt(2 * np.log(2))


def velocity(wave, centre):
    return C_KMS * np.log(np.asarray(wave) / centre)


def gauss(v, sigma):
    return np.exp(-0.5 * (v / sigma) ** 2) / (sigma * sqrt(2 * np.pi))


def gauss_hermite(v, sigma, h3, h4):
    """van der Marel & Franx 1993, equation 9, at unit area."""
    w = v / sigma
    series = 1 + h3 * eval_hermite(3, w) / sqrt(48) + h4 * eval_hermite(4, w) / sqrt(384)
    return gauss(v, sigma) * series / (1 + h4 * sqrt(6) / 4)


def voigt(v, fwhm, lorentz, blur=0.0):
    """The exact Voigt profile whose Lorentzian has the share `lorentz` of its FWHM (Olivero & Longbothum)."""
    lorentz_fwhm = lorentz * fwhm
    gauss_fwhm_squared = max((fwhm - 0.5346 * lorentz_fwhm) ** 2 - 0.2166 * lorentz_fwhm**2, 0)
    return voigt_profile(v, np.sqrt(gauss_fwhm_squared / FWHM**2 + blur**2), lorentz_fwhm / 2)


def blurred(function, v, sigma, points=41):
    """`function` convolved with a Gaussian at each v, whose sigma may differ from point to point."""
    steps = np.linspace(-5, 5, points)[:, None]
    weights = np.exp(-0.5 * steps**2)
    return (weights * function(v - steps * sigma)).sum(axis=0) / weights.sum()


def convolved_table(wave, flux, at_wave, shift_kms, sigma_kms, h3=0.0, h4=0.0):
    """lambda f_lambda of a table, moved and broadened, as a sum over its rows."""
    offset = velocity(np.asarray(at_wave)[:, None], wave) - shift_kms
    kernel = gauss_hermite(offset, np.reshape(sigma_kms, (-1, 1)), h3, h4)
    return kernel @ (wave * flux * np.gradient(velocity(wave, 1.0)))


def half_maximum_width(v, y):
    above = v[y >= y.max() / 2]
    return above[-1] - above[0]
