"""Whether what was fitted as a main broad line is one, and which components belong to it."""

import numpy as np

from quasarfit.engine.fit import Fit
from quasarfit.engine.scope import line_positions
from quasarfit.measure.findings import Findings
from quasarfit.physics.constants import FWHM_PER_SIGMA
from quasarfit.spectrum import Pixel
from quasarfit.uncertainty.covariance import Covariance

TYPICAL_FWHM = 4000.0  # assumed where a line's own is not known
MAIN_SIGMAS = 4.5  # at the fitted shape; a width and a velocity were searched for it
MIN_HEIGHT = 0.025  # of the continuum; flux calibration and templates are no better

# Fainter pedestals are the narrow lines' own wings, as in starbursts and type 2 quasars.
MIN_OVER_NARROW = 0.33
MIN_OVER_OIII = {"halpha": 0.35, "hbeta": 0.12}
OIII_BEGINS_KMS = 4500.0  # to the red of Hβ
NARROW_FWHM = 1400.0  # narrow lines reach this
OUTFLOW_FWHM = 1000.0  # below this, a line no stronger than its narrow part is more likely an outflow
TYPE2_FWHM = 2200.0  # and in the UV, with their doublets unresolved, this
TYPE2_OVER_OIII = 0.4  # but their Mg II has about a tenth of the flux of [O III]
MAX_WIDTH_RATIO = 3.0  # between two broad lines of one object
MIN_OVER_SPIKE = 0.08  # the height of a broad line under a narrow one

# Hydrogen lines this wide, and this strong beside the forbidden lines, come from the broad-line region.
CORE_FWHM = 550.0
CORE_SHARE = 0.25  # of the broad flux
CORE_RATIOS = (("halpha", "nii6583", 3.0), ("hbeta", "oiii5007", 0.6))
HYDROGEN = ("halpha", "hbeta", "hgamma", "hdelta")

MAX_ABSORBED = 0.35
MAX_CIV_REDSHIFT_KMS = 1300.0


def tallest(fit: Fit, slots: list[int]) -> int:
    return max(slots, key=lambda i: fit.raw[i] / fit.kinematics(i)[1])


def _fwhm(fit: Fit, slot: int) -> float:
    return FWHM_PER_SIGMA * fit.kinematics(slot)[1]


def _narrow_flux(fit: Fit, line: str) -> float:
    return float(fit.raw[fit.layout.profiles.get((line, False), [])].sum())


def interloper(fit: Fit, slots: list[int]) -> int | None:
    """A narrow spike on a far wider line is narrow-line emission, and would by itself set the FWHM."""
    spike = tallest(fit, slots)
    rest = [i for i in slots if i != spike]
    flux, height = fit.raw[rest].sum(), sum(fit.raw[i] / _fwhm(fit, i) for i in rest)
    narrow = _fwhm(fit, spike) < NARROW_FWHM and fit.raw[spike] < 1.2 * flux
    wide_base = flux > 4.5 * _fwhm(fit, spike) * height > 4.5 * MIN_OVER_SPIKE * fit.raw[spike]
    return spike if narrow and wide_base else None


def borrowed_cores(fit: Fit) -> set[str]:
    """The lines whose narrow component has taken the core of the broad one, as in narrow-line Seyfert 1s."""
    profiles = fit.layout.profiles
    split = [line for line in HYDROGEN if (line, True) in profiles and (line, False) in profiles]
    tests = [test for test in CORE_RATIOS if test[0] in split and (test[1], False) in profiles]
    if not tests:
        return set()
    line = tests[0][0]
    wide = _fwhm(fit, tallest(fit, profiles[line, False])) > CORE_FWHM
    large = _narrow_flux(fit, line) > CORE_SHARE * fit.raw[profiles[line, True]].sum()
    strong = all(_narrow_flux(fit, own) > most * _narrow_flux(fit, other) for own, other, most in tests)
    return set(split) if wide and large and strong else set()


def is_absorbed(fit: Fit, line: str, centre: float, fwhm: float) -> bool:
    """Whether troughs take the core or the blue flank. What is left fits well as a narrower, redder line."""
    observation, rest = fit.target.observation, line_positions(fit.layout.model)[line]
    inside, x = observation.pixels == Pixel.TROUGH, observation.x
    reach, blue = 0.5 * max(fwhm, TYPICAL_FWHM), min(rest, centre)
    core = inside[slice(*x.searchsorted([blue - reach, max(rest, centre) + reach]))]
    flank = inside[slice(*x.searchsorted([blue - 0.7 * reach - 2000, blue - 0.7 * reach]))]
    if core.sum() > MAX_ABSORBED * len(core) or flank.sum() > 0.95 * len(flank):
        return True
    # Absorption that nowhere reaches below the continuum leaves no trough, but C IV is never this far red.
    others = [fit.layout.profiles.get((other, True), []) for other in ("mgii", "ciii") if line == "civ"]
    plain = [slots for slots in others if np.sum(fit.weighted(slots) ** 2) > 200]
    if not plain:
        return False
    other = max(plain[0], key=lambda i: fit.raw[i])
    return centre - rest - fit.kinematics(other)[0] > MAX_CIV_REDSHIFT_KMS and fwhm < _fwhm(fit, other)


def is_significant(fit: Fit, covariance: Covariance, slots: list[int]) -> bool:
    flux, error = fit.raw[slots].sum(), covariance.error_of_sums([slots])[0]
    signal, continuum = fit.weighted(slots), fit.weighted(list(range(fit.layout.first_line)))
    if flux < 1.5 * error or signal @ signal < 0.7 * MIN_HEIGHT * (signal @ continuum):
        return False
    return bool(flux > MAIN_SIGMAS * error or covariance.significance(slots) > MAIN_SIGMAS)


def is_narrow_emission(fit: Fit, findings: Findings, line: str, widths: dict[str, float]) -> bool:
    """Whether the narrow-line region explains it. `findings` holds the main lines to its red."""
    fwhm = widths[line]
    if line in findings.joined:
        return False
    slots = findings.slots(fit.layout, (line, True))
    flux, narrow, oiii = fit.raw[slots].sum(), _narrow_flux(fit, line), _narrow_flux(fit, "oiii5007")
    if flux < MIN_OVER_NARROW * narrow or (fwhm < OUTFLOW_FWHM and flux < 1.5 * narrow):
        return True
    if line == "halpha":
        return bool(flux < MIN_OVER_OIII[line] * oiii and flux < 0.8 * narrow)
    if findings.main:
        return fwhm < min(NARROW_FWHM, widths[findings.main[0]] / MAX_WIDTH_RATIO)
    if line == "hbeta":
        # Broad Hα is some three times stronger, so it cannot be missing where Hβ is seen.
        orphan = findings.upper_limits.get("halpha", np.inf) < 1.5 * flux + narrow
        central = sum(fit.raw[i] for i in slots if fit.kinematics(i)[0] < OIII_BEGINS_KMS)
        return bool(orphan or central < MIN_OVER_OIII[line] * oiii)
    spike = _fwhm(fit, tallest(fit, fit.layout.profiles[line, True])) < NARROW_FWHM
    if findings.upper_limits:
        outshines_oiii = line == "mgii" and flux > TYPE2_OVER_OIII * oiii > 0
        return (spike or fwhm < TYPE2_FWHM) and not outshines_oiii
    return line == "civ" and fwhm < NARROW_FWHM
