"""Spectra built from plain formulae, and small models to fit them with."""

import numpy as np
from engine.reference import C_KMS, FWHM, blurred, gauss_hermite, velocity, voigt

from quasarfit.spectrum import Spectrum

Z, BLUR, LEVEL = 0.25, 60.0, 1e-16
REST = np.geomspace(4000, 7000, 2400)
CENTRES = {
    "hgamma": 4341.68,
    "heii4686": 4687.02,
    "hbeta": 4862.68,
    "oiii4959": 4960.30,
    "oiii5007": 5008.24,
    "hei5876": 5877.29,
    "fex6374": 6376.27,
    "halpha": 6564.61,
}
POWER_LAW = (REST / 5100) ** -1.5


def line(name, area, fwhm, shift=0.0, h3=0.0, h4=0.0, lorentz=0.0):
    """f_lambda on REST, of `area` Å times the continuum's unit, seen through the instrument."""
    v = velocity(REST, CENTRES[name]) - shift
    if lorentz:
        return area * voigt(v, fwhm, lorentz, BLUR) * C_KMS / REST
    return area * blurred(lambda v: gauss_hermite(v, fwhm / FWHM, h3, h4), v, BLUR) * C_KMS / REST


def oiii(area, fwhm, shift=0.0, ratio=0.335):
    return line("oiii5007", area, fwhm, shift) + line("oiii4959", ratio * area, fwhm, shift)


def spectrum_of(flux, snr=200, seed=0):
    noisy = flux + np.random.default_rng(seed).standard_normal(len(REST)) / snr
    ivar, blur = np.full(len(REST), (snr / LEVEL) ** 2), np.full(len(REST), BLUR)
    return Spectrum(REST * (1 + Z), LEVEL * noisy, ivar, Z, blur, id=f"seed {seed}", ebv=0.0)


def area(flux):
    """A catalogue flux in the unit that `line` takes."""
    return flux / (LEVEL * (1 + Z))


def parameters(result, name, component=""):
    rows = result.details["parameters"]
    return [row for row in rows if row["line"] == name and row["component"].startswith(component)]


BROAD = {"kind": "broad", "lines": ["hbeta"]}
NARROW = {"kind": "narrow", "lines": ["oiii5007", "oiii4959"]}
PLAIN = POWER_LAW + line("hbeta", 70, 4000) + oiii(20, 400)


def gaussian_model(**keys):
    """Broad Hβ and [O III]."""
    return {"clip": False, "refine_redshift": False, "components": {"broad": BROAD, "narrow": NARROW}} | keys


def small_model(components=None, **keys):
    """The same, with lines of the other profiles out of range, so that one compiled solver serves all."""
    spare = {
        "spare_voigt": {"kind": "broad", "lines": ["civ"], "profile": "voigt"},
        "spare_hermite": {"kind": "broad", "lines": ["mgii"], "profile": "gauss_hermite"},
    }
    return gaussian_model(components={"broad": BROAD, "narrow": NARROW} | spare | (components or {}), **keys)
