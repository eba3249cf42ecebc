"""From the best fit to a result: measurements, errors, flags and curves."""

from functools import lru_cache
from math import exp, hypot, isfinite

import numpy as np

from quasarfit.engine.fit import Fit
from quasarfit.engine.problem import Job, Status
from quasarfit.flags import FLAGS, is_reliable
from quasarfit.measure.detection import examine
from quasarfit.measure.findings import Findings
from quasarfit.measure.quantities import Frame, measure
from quasarfit.measure.systemic import SYSTEMIC_SCATTER, systemic_velocity
from quasarfit.measure.variations import Values, Variations
from quasarfit.measure.verdict import Numbers, Verdict, judge
from quasarfit.physics.constants import C_KMS
from quasarfit.physics.velocity import to_wave
from quasarfit.pipeline.details import badly_fitted, component_values, describe, draw_curves
from quasarfit.pipeline.search import Found
from quasarfit.prepare.filters import median
from quasarfit.result import Result, Value
from quasarfit.schema import FLUX, columns
from quasarfit.select.misfit import BAD_SCORE, find_misfit
from quasarfit.select.troughs import indices
from quasarfit.settings import Settings
from quasarfit.spectrum import Pixel, Spectrum
from quasarfit.uncertainty.covariance import Covariance
from quasarfit.uncertainty.doubt import rival_fit, with_doubt
from quasarfit.uncertainty.draws import draw_fits, generator, scatter

MIN_DISTANCE_Z = 0.0008  # Galactic stars reach this; the nearest AGN are at 0.001
NO_LUMINOSITIES = {"no_distance", "flux_uncalibrated", "z_doubtful"}
CORRECTED_KMS = 1000.0
SHIFTS = ("_shift", "_peak", "_blueshift")


def identity(spectrum: Spectrum) -> dict[str, Value]:
    given = {name: getattr(spectrum, name) for name in ("id", "file", "ra", "dec", "z")}
    return {name: value for name, value in given.items() if value is not None}


@lru_cache(maxsize=8)
def column_sets(settings: Settings) -> tuple[frozenset[str], frozenset[str]]:
    """All names, and those of fluxes."""
    every = columns(settings)
    return frozenset(c.name for c in every), frozenset(c.name for c in every if c.unit == FLUX)


def _first(values: Values) -> Numbers:
    return {name: float(array[0]) for name, array in values.items()}


def make_result(spectrum: Spectrum, settings: Settings, found: Found) -> Job[Result]:
    fit, observation = found.fit, found.fit.target.observation
    covariance = Covariance(fit)
    findings = examine(fit, covariance)
    systemic = float(systemic_velocity(Variations.of(fit), findings)[0])
    z_sys = (1 + observation.z) * exp(systemic / C_KMS) - 1
    misfit = find_misfit(to_wave(observation.x), observation.y - fit.model, observation.ivar, fit.model)
    flags = _fit_flags(found, misfit.score, z_sys, spectrum.z or 0.0)
    frame = Frame(0.0 if flags & NO_LUMINOSITIES else z_sys, settings.h0, settings.om)

    values = measure(covariance.variations, findings, frame)
    values |= component_values(covariance.variations, findings)
    value, error = _first(values), covariance.propagate(values)
    verdict = judge(fit, findings, frame, value, error, badly_fitted(fit, findings, value, misfit.regions))
    completed = verdict.complete(values)
    value, error = value | _first(completed), error | covariance.propagate(completed)
    error, draws = yield from _errors(spectrum, settings, found, findings, frame, verdict, value, error)

    names, fluxes = column_sets(settings)
    calibrated = "flux_uncalibrated" not in flags
    numbers = value | verdict.extra
    if findings.source and "z_doubtful" not in flags:
        numbers["z_sys"] = z_sys
        if error:
            error |= _frame_errors(error, findings.source, z_sys)
    if settings.model.troughs:
        absorption, absorption_error = indices(fit, found.troughs, systemic)
        numbers, error = numbers | absorption, error and error | absorption_error
    allowed = names - verdict.withheld if calibrated else names - verdict.withheld - fluxes
    shown = [name for name, number in numbers.items() if name in allowed and isfinite(number)]
    row: dict[str, Value] = {name: numbers[name] for name in shown}
    row |= {f"{name}_err": error[name] for name in shown if isfinite(error.get(name, np.nan))}

    flags |= verdict.flags
    row |= identity(spectrum) | _summary(fit, findings)
    row |= {"z_sys_source": findings.source, "mbh_recipe": verdict.recipe, "misfit": misfit.score}
    row |= {"flags": ",".join(name for name in FLAGS if name in flags), "reliable": is_reliable(flags)}
    details = describe(found, findings, value, error, misfit.regions, systemic, calibrated)
    kept = (
        {name: draws[name][1:] for name in shown if name in draws} if draws and settings.keep_draws else None
    )
    return Result(row, names, draw_curves(found, systemic), details, kept)


def _frame_errors(error: Numbers, source: str, z_sys: float) -> Numbers:
    """Those of z_sys and, if only a broad line's peak gives it, of the shifts that are measured from it."""
    scatter_kms = SYSTEMIC_SCATTER[source]
    shifts = [] if source in ("narrow", "host") else [n for n in error if n.endswith(SHIFTS)]
    widened = {name: hypot(error[name], scatter_kms) for name in shifts}
    return widened | {"z_sys": (1 + z_sys) * hypot(error["systemic"], scatter_kms) / C_KMS}


def _fit_flags(found: Found, misfit: float, z_sys: float, z_given: float) -> set[str]:
    """Those that do not depend on what is measured."""
    observation = found.fit.target.observation
    flags = set(observation.flags)
    if "z_replaced" in flags and misfit > BAD_SCORE:  # better than the redshift given, but not right
        flags = flags - {"z_replaced"} | {"z_doubtful"}
    moved = abs(z_sys - z_given) * C_KMS > CORRECTED_KMS * (1 + z_sys)
    conditions = {
        "no_distance": observation.z < MIN_DISTANCE_Z,
        "errors_misstated": not 0.67 < observation.noise_scale < 1.5,
        "z_corrected": moved and not flags & {"z_replaced", "z_doubtful"},
        "bal": any(trough.line in ("civ", "mgii") for trough in found.troughs),
        "misfit": misfit > BAD_SCORE,
        "not_converged": found.fit.solution.status != Status.CONVERGED,
    }
    return flags | {name for name, holds in conditions.items() if holds}


def _errors(
    spectrum: Spectrum,
    settings: Settings,
    found: Found,
    findings: Findings,
    frame: Frame,
    verdict: Verdict,
    value: Numbers,
    linear: Numbers,
) -> Job[tuple[Numbers, Values | None]]:
    """The errors by the method asked for, and the draws if it makes any."""

    def measured(variations: Variations) -> Values:
        values = measure(variations, findings, frame)
        return values | verdict.complete(values)

    if settings.errors == "none":
        return {}, None
    error, draws = linear, None
    if settings.errors == "mc":
        rng = generator(spectrum, settings.seed)
        variations = yield from draw_fits(found.fit, settings.draws, settings.cold_draws, rng)
        draws = measured(variations) | component_values(variations, findings)
        error = scatter(draws)
    rival = yield from rival_fit(found.fit, found.record)
    other = _first(measured(Variations.of(rival))) if rival else {}
    return with_doubt(value, error, other), draws


def _broad_copies(fit: Fit, findings: Findings, line: str) -> list[int]:
    return [i for i in fit.layout.profiles[line, True] if fit.layout.keys[i] not in findings.left_out]


def _summary(fit: Fit, findings: Findings) -> dict[str, Value]:
    observation, layout = fit.target.observation, fit.layout
    used, ivar = observation.used, observation.stated_ivar
    n_pixels = int(used.sum())
    unknowns = np.count_nonzero(fit.solution.amplitudes) + len(layout.free)
    outflows = [name for name in layout.coverage.lines_of if layout.model.components[name].kind == "outflow"]
    return {
        "status": "ok",
        "message": "",
        "ebv": observation.ebv,
        "snr": median(observation.y[used] * np.sqrt(ivar[used])),
        "n_broad": max(
            (int(np.count_nonzero(fit.raw[_broad_copies(fit, findings, line)])) for line in findings.main),
            default=0,
        ),
        "has_outflow": any(fit.raw[layout.slots_of.get(name, [])].any() for name in outflows),
        "has_host": bool(fit.raw[layout.slots_of.get("host", [])].any()),
        "chi2_red": float((observation.y - fit.model)[used] ** 2 @ ivar[used])
        / max(n_pixels - int(unknowns), 1),
        "n_pixels": n_pixels,
        "n_clipped": int(np.count_nonzero(observation.pixels == Pixel.CLIPPED)),
        "noise_scale": observation.noise_scale,
        "ew_continuum": "agn+host"
        if layout.model.continuum.kind == "none"
        else layout.model.measure.ew_continuum,
    }
