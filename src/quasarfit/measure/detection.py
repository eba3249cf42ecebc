"""Which lines a fit has detected, and upper limits on the main ones that it has not."""

import numpy as np

from quasarfit.engine.fit import Fit
from quasarfit.engine.problem import LINE_UNIT_KMS
from quasarfit.engine.profiles import Shapes, profile
from quasarfit.engine.scope import line_positions
from quasarfit.measure import broad
from quasarfit.measure.findings import SIGMAS, Findings, Profile
from quasarfit.measure.shapes import measure_shapes
from quasarfit.measure.systemic import choose_source
from quasarfit.measure.variations import Variations
from quasarfit.model.lines import MAIN_LINES
from quasarfit.physics.constants import FWHM_PER_SIGMA
from quasarfit.uncertainty.covariance import Covariance

MIN_COVERED, WELL_COVERED = 0.4, 0.8  # shares of the stretch within 0.8 FWHM of the line's median
EDGE_KMS = 20_000.0  # a main line this near the data is flagged as not covered; further off, just absent
STAND_ALONE = ("ciii", "lya", "pabeta", "paalpha")  # other broad lines need a main one to be believed


def examine(fit: Fit, covariance: Covariance) -> Findings:
    layout, findings = fit.layout, Findings()
    fitted = [key for key, slots in layout.profiles.items() if fit.raw[slots].sum() > 0]
    main = [line for line in MAIN_LINES if (line, True) in fitted]
    if layout.model.select == "auto":  # a model with fixed components is measured as written
        spikes = (broad.interloper(fit, layout.profiles[line, True]) for line in main)
        findings.left_out = {layout.key(i) for i in spikes if i is not None}
        findings.joined = broad.borrowed_cores(fit)
        findings.flags |= {"narrow_balmer_joined"} if findings.joined else set()
    minor = [
        (line, wide) for line, wide in fitted if (line not in main if wide else line not in findings.joined)
    ]
    findings.detected += _detected(fit, covariance, minor)
    _examine_main(fit, covariance, findings, main)
    if not findings.main and findings.upper_limits:
        findings.detected = [
            (line, wide) for line, wide in findings.detected if not wide or line in STAND_ALONE
        ]
    choose_source(fit, covariance, findings)
    return findings


def _detected(fit: Fit, covariance: Covariance, profiles: list[Profile]) -> list[Profile]:
    if not profiles:
        return []
    layout, positions = fit.layout, line_positions(fit.layout.model)
    slots = [layout.profiles[key] for key in profiles]
    flux, error = np.array([fit.raw[own].sum() for own in slots]), covariance.error_of_sums(slots)
    q = fit.physical[1][[layout.row(own[np.argmax(fit.raw[own])]) for own in slots]]
    centre = np.array([positions[line] for line, _ in profiles]) + q[:, 0]
    reach = 0.8 * FWHM_PER_SIGMA * np.hypot(np.exp(q[:, 1]), 60)
    covered = fit.target.observation.covered(centre - reach, centre + reach)
    seen = (flux > SIGMAS * error) & (covered > MIN_COVERED)
    return [key for key, found in zip(profiles, seen, strict=True) if found]


def _examine_main(fit: Fit, covariance: Covariance, findings: Findings, fitted: list[str]) -> None:
    """From red to blue, since each line is judged in the light of those before it."""
    model, observation = fit.layout.model, fit.target.observation
    slots = {line: findings.slots(fit.layout, (line, True)) for line in fitted}
    shapes = measure_shapes(Variations.of(fit), slots)
    widths = {line: float(shape["fwhm"][0]) for line, shape in shapes.items()}
    modelled = {
        line for name, part in model.components.items() if part.is_broad for line in model.lines_of(name)
    }
    low, high = observation.span
    for line in MAIN_LINES:
        centre, fwhm = line_positions(model)[line], broad.TYPICAL_FWHM
        if line not in modelled or not low - EDGE_KMS < centre < high + EDGE_KMS:
            continue
        real = line in fitted and broad.is_significant(fit, covariance, slots[line])
        real = real and not broad.is_narrow_emission(fit, findings, line, widths)
        if real:
            centre, fwhm = centre + shapes[line]["shift"][0], widths[line]
        core = (centre - 0.8 * fwhm, centre + 0.8 * fwhm)
        findings.covered[line] = float(observation.covered(*core))
        missing = observation.covered(*core, clipped=True) < MIN_COVERED or not low < centre < high
        if missing or broad.is_absorbed(fit, line, centre, fwhm):
            findings.flags.add(f"{line}_not_covered")
        elif real:
            findings.detected.append((line, True))
            if findings.covered[line] < WELL_COVERED:
                findings.flags.add(f"{line}_partial")
            if fit.on_bound(fit.layout.row(broad.tallest(fit, slots[line]))):
                findings.flags.add(f"{line}_at_bound")
        else:
            findings.flags.add(f"{line}_not_detected")
            assumed = widths[findings.main[0]] if findings.main else fwhm
            findings.upper_limits[line] = _upper_limit(fit, covariance, line, assumed)


def _upper_limit(fit: Fit, covariance: Covariance, line: str, fwhm: float) -> float:
    """The amplitude of a Gaussian of this width that the data exclude at 3 sigma."""
    axis, layout = fit.target.axis, fit.layout
    q = (line_positions(layout.model)[line], np.log(fwhm / FWHM_PER_SIGMA), 0, 0, 0)
    column = LINE_UNIT_KMS * profile(np, axis.x, q, axis.blur_var, Shapes()) * fit.target.weight
    amplitude, error = covariance.fit_instead(column, layout.profiles.get((line, True), []))
    return max(amplitude, 0) + SIGMAS * error
