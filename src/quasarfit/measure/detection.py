"""What a fit has really measured, decided once on the best fit: lines, continuum, host, systemic velocity."""

from dataclasses import dataclass, field, replace
from math import hypot

import numpy as np

from quasarfit.engine.fit import Fit
from quasarfit.engine.layout import Key, Layout
from quasarfit.engine.problem import LINE_UNIT_KMS
from quasarfit.engine.profiles import Shapes, profile
from quasarfit.engine.scope import line_positions
from quasarfit.measure.shapes import measure_shapes
from quasarfit.measure.variations import Variations
from quasarfit.model.lines import MAIN_LINES
from quasarfit.physics.constants import FWHM_PER_SIGMA
from quasarfit.prepare.observation import Observation
from quasarfit.spectrum import Array, Pixel
from quasarfit.uncertainty.covariance import Covariance

Profile = tuple[str, bool]  # a line, and whether its broad or its narrow part

SIGMAS = 3.0
MAIN_SIGMAS = 4.5  # at the fitted shape; a width and a velocity were searched for it
MIN_COVERED, WELL_COVERED = 0.4, 0.8  # shares of the stretch within 0.8 FWHM of the line's median
MAX_ABSORBED = 0.35
# Fainter pedestals are the narrow lines' own wings, as in starbursts and type 2 quasars.
MIN_OVER_NARROW, MIN_OVER_OIII = 0.33, 0.2
MIN_HEIGHT = 0.025  # of the continuum; flux calibration and templates are no better
TYPICAL_FWHM = 4000.0  # assumed for a line that is not detected
EDGE_KMS = 20_000.0  # a main line this near the data is flagged as not covered; further off, just absent
INTERLOPER_FWHM = 1300.0
TYPE2_FWHM = 2200.0  # the UV lines of a narrow-line AGN, doublets unresolved, reach this
# Scatter of each source about the systemic velocity (after Shen et al. 2016), in the order of preference.
SYSTEMIC_SCATTER = {"narrow": 40.0, "host": 20.0, "mgii": 200.0, "hbeta": 400.0, "halpha": 400.0}
SYSTEMIC_SCATTER |= {"ciii": 350.0, "civ": 550.0, "lya": 600.0}


@dataclass
class Findings:
    detected: list[Profile] = field(default_factory=list)
    covered: dict[str, float] = field(default_factory=dict)  # of each main line
    upper_limits: dict[str, float] = field(default_factory=dict)  # amplitudes of undetected main lines
    flags: set[str] = field(default_factory=set)
    left_out: set[Key] = field(default_factory=set)  # fitted as broad, but not part of the broad line
    source: str = ""  # of the systemic velocity
    systemic_slot: int = -1  # a raw column of the narrow component that gives it

    @property
    def main(self) -> list[str]:
        return [line for line in MAIN_LINES if (line, True) in self.detected]

    def slots(self, layout: Layout, profile: Profile) -> list[int]:
        return [i for i in layout.profiles[profile] if layout.keys[i] not in self.left_out]

    def moved(self, fit: Fit, to: Fit) -> "Findings":
        """The same findings for a fit with more components, whose raw columns are numbered anew."""
        return (
            replace(self, systemic_slot=to.layout.slot[fit.layout.key(self.systemic_slot)])
            if self.source == "narrow"
            else self
        )


def examine(fit: Fit, covariance: Covariance) -> Findings:
    layout, observation, findings = fit.layout, fit.target.observation, Findings()
    positions = line_positions(layout.model)
    profiles = {key: slots for key, slots in layout.profiles.items() if fit.raw[slots].sum() > 0}
    main = {
        key: _without_interloper(fit, slots)
        for key, slots in profiles.items()
        if key[1] and key[0] in MAIN_LINES
    }
    findings.left_out = {
        layout.key(i) for key, slots in main.items() for i in profiles[key] if i not in slots
    }
    minor = [key for key in profiles if key not in main]
    if minor:
        slots = [profiles[key] for key in minor]
        flux, error = np.array([fit.raw[own].sum() for own in slots]), covariance.error_of_sums(slots)
        q = fit.physical[1][[layout.row(own[np.argmax(fit.raw[own])]) for own in slots]]
        centre = np.array([positions[line] for line, _ in minor]) + q[:, 0]
        reach = 1.9 * np.hypot(np.exp(q[:, 1]), 60)
        seen = (flux > SIGMAS * error) & (observation.covered(centre - reach, centre + reach) > MIN_COVERED)
        findings.detected += [key for key, found in zip(minor, seen, strict=True) if found]

    shapes = {line: shape for (line, _), shape in measure_shapes(Variations.of(fit), main).items()}
    widths = {line: float(shape["fwhm"][0]) for line, shape in shapes.items()}
    modelled = {
        line
        for name, part in layout.model.components.items()
        if part.is_broad
        for line in layout.model.lines_of(name)
    }
    for line in (line for line in MAIN_LINES if line in modelled):
        low, high = observation.span
        if not low - EDGE_KMS < positions[line] < high + EDGE_KMS:
            continue
        strong = line in shapes and _is_strong(fit, covariance, main[line, True], findings, widths[line])
        centre, fwhm = positions[line], TYPICAL_FWHM
        if strong:
            centre, fwhm = centre + shapes[line]["shift"][0], widths[line]
        covered = float(observation.covered(centre - 0.8 * fwhm, centre + 0.8 * fwhm, clipped=True))
        findings.covered[line] = float(observation.covered(centre - 0.8 * fwhm, centre + 0.8 * fwhm))
        if _is_absorbed(observation, positions[line], centre, fwhm):
            covered = findings.covered[line] = 0.0
        if covered < MIN_COVERED or not low < centre < high:
            findings.flags.add(f"{line}_not_covered")
        elif strong:
            findings.detected.append((line, True))
            findings.flags |= {f"{line}_partial"} if findings.covered[line] < WELL_COVERED else set()
            findings.flags |= {f"{line}_at_bound"} if at_bound(fit, main[line, True]) else set()
        else:
            findings.flags.add(f"{line}_not_detected")
            found = [widths[other] for other in findings.main]
            findings.upper_limits[line] = _upper_limit(fit, covariance, line, found[0] if found else fwhm)
    if not findings.main and findings.upper_limits:  # faint broad lines without a main one are misfit
        findings.detected = [
            key for key in findings.detected if not key[1] or key[0] in ("ciii", "lya", "pabeta", "paalpha")
        ]
    _find_systemic(fit, covariance, findings)
    return findings


def _without_interloper(fit: Fit, slots: list[int]) -> list[int]:
    """A narrow spike on a far wider line is narrow-line emission, and would by itself set the FWHM."""
    flux = fit.raw[slots]
    sigma = np.array([fit.kinematics(i)[1] for i in slots])
    spike = int(np.argmax(flux / sigma))
    rest = np.arange(len(slots)) != spike
    height = (flux / sigma)[rest].sum()
    narrow = sigma[spike] * FWHM_PER_SIGMA < INTERLOPER_FWHM and flux[spike] < 0.55 * flux.sum()
    if fit.layout.model.select == "auto" and narrow and flux[rest].sum() > 4.5 * sigma[spike] * height:
        return [i for i, kept in zip(slots, rest, strict=True) if kept]
    return slots


def _is_absorbed(observation: Observation, rest: float, centre: float, fwhm: float) -> bool:
    """Whether troughs take the line's core. What is left may fit well as a narrower line to the red."""
    inside = observation.pixels == Pixel.TROUGH
    reach = 0.5 * max(fwhm, TYPICAL_FWHM)
    core = slice(*observation.x.searchsorted([min(rest, centre) - reach, max(rest, centre) + reach]))
    return bool(np.count_nonzero(inside[core]) > MAX_ABSORBED * (core.stop - core.start))


def _is_strong(fit: Fit, covariance: Covariance, slots: list[int], findings: Findings, fwhm: float) -> bool:
    flux, line = fit.raw[slots].sum(), fit.layout.key(slots[0])[2]
    signal = fit.weighted(slots)
    continuum = fit.weighted(list(range(fit.layout.first_line)))
    tall = signal @ signal > 0.7 * MIN_HEIGHT * (signal @ continuum)
    core = max(fit.layout.profiles[line, True], key=lambda i: fit.raw[i] / fit.kinematics(i)[1])
    slim = min(fwhm, FWHM_PER_SIGMA * fit.kinematics(core)[1]) < TYPE2_FWHM
    type2 = line in ("mgii", "civ") and slim and findings.upper_limits and not findings.main
    narrow = fit.raw[fit.layout.profiles.get((line, False), [])].sum()
    # Broad Hα is some three times stronger than Hβ, so it cannot be missing where Hβ is seen.
    orphan = line == "hbeta" and findings.upper_limits.get("halpha", np.inf) < 1.5 * flux + narrow
    if line == "hbeta" and "halpha" not in findings.main:
        orphan |= flux < MIN_OVER_OIII * fit.raw[fit.layout.profiles.get(("oiii5007", False), [])].sum()
    sharp = covariance.significance(slots) > MAIN_SIGMAS
    return bool(
        tall
        and sharp
        and not (type2 or orphan)
        and flux > MIN_OVER_NARROW * narrow
        and flux > 1.5 * covariance.error_of_sums([slots])[0]
    )


def at_bound(fit: Fit, slots: list[int]) -> bool:
    """Whether the tallest of these line components sits on a bound of its velocity or width."""
    tallest = max(slots, key=lambda i: fit.raw[i] / fit.kinematics(i)[1])
    return fit.on_bound(fit.layout.row(tallest))


def _upper_limit(fit: Fit, covariance: Covariance, line: str, fwhm: float) -> float:
    """The amplitude of a Gaussian of this width that the data exclude at 3 sigma."""
    axis, layout = fit.target.axis, fit.layout
    q = (0.0, np.log(fwhm / 2.355), 0, 0, 0)
    column: Array = LINE_UNIT_KMS * profile(
        np, axis.x - line_positions(layout.model)[line], q, axis.blur_var, Shapes()
    )
    amplitude, error = covariance.fit_instead(
        column * fit.target.weight, layout.profiles.get((line, True), [])
    )
    return max(amplitude, 0) + SIGMAS * error


def _find_systemic(fit: Fit, covariance: Covariance, findings: Findings) -> None:
    layout = fit.layout
    choices: list[tuple[float, int]] = []
    for name in layout.coverage.lines_of:
        slots = [i for i in layout.slots_of.get(name, ()) if (layout.key(i)[2], False) in findings.detected]
        if layout.model.components[name].kind == "narrow" and slots and covariance.significance(slots) > 5:
            slot = max(slots, key=lambda i: fit.raw[i])
            # The first narrow component is preferred: in the default model it holds the low-ionisation lines.
            choices.append((hypot(covariance.velocity_error(layout.row(slot)), 50 * bool(choices)), slot))
            findings.flags |= {"narrow_at_bound"} if at_bound(fit, [slot]) else set()
    if choices and min(choices)[0] < 150:
        findings.source, findings.systemic_slot = "narrow", min(choices)[1]
    elif "host" in layout.slots_of and covariance.velocity_error(len(layout.coverage.families) - 1) < 60:
        findings.source = "host"
    else:
        whole = [line for line in SYSTEMIC_SCATTER if (line, True) in findings.detected]
        findings.source = next((line for line in whole if f"{line}_partial" not in findings.flags), "")
