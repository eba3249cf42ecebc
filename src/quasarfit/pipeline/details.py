"""What a result holds besides its row: each component's parameters, the evidence, and the curves."""

from math import exp, isfinite
from typing import Any

import numpy as np

from quasarfit.engine.fit import Fit
from quasarfit.engine.problem import LINE_UNIT_KMS
from quasarfit.engine.profiles import PARAMETERS
from quasarfit.engine.routing import SHAPE_KEYS
from quasarfit.engine.scope import line_positions
from quasarfit.measure.findings import Findings
from quasarfit.measure.variations import Values, Variations
from quasarfit.measure.verdict import Numbers
from quasarfit.model.lines import MAIN_LINES
from quasarfit.physics.constants import C_KMS, FWHM_PER_SIGMA
from quasarfit.physics.velocity import to_wave
from quasarfit.pipeline.search import Found
from quasarfit.result import Curves

BAD_REGION = 9.0  # misfit score
BAD_RESIDUAL = 0.15  # rms of the residual beyond the noise, over the line's own


def _component_slots(fit: Fit, findings: Findings) -> list[int]:
    return [i for key in findings.detected for i in findings.slots(fit.layout, key) if fit.raw[i] > 0]


def component_values(variations: Variations, findings: Findings) -> Values:
    """Parameters of the components of detected lines. Shared ones are named after the component."""
    fit, values = variations.fit, {}
    flux = variations.raw.T * (LINE_UNIT_KMS / C_KMS * fit.target.observation.unit)
    for i in _component_slots(fit, findings):
        name, copy, _ = fit.layout.key(i)
        values[f"{i}:flux"] = flux[i]
        if f"{name}.{copy}:shift" not in values:
            q = variations.physical[1][:, fit.layout.row(i)]
            values |= {
                f"{name}.{copy}:shift": q[:, 0],
                f"{name}.{copy}:fwhm": FWHM_PER_SIGMA * np.exp(q[:, 1]),
            }
            for key in SHAPE_KEYS.get(fit.layout.profile_kind(i), ()):
                values[f"{name}.{copy}:{key}"] = q[:, PARAMETERS.index(key)]
    return values


def badly_fitted(fit: Fit, findings: Findings, value: Numbers, regions: list[dict[str, float]]) -> set[str]:
    """The main lines under which the residuals, beyond the noise, are a fair part of the line, or
    hold plain structure."""
    x, residual, bad = fit.target.bins.x, fit.solution.residual, set()
    for line in findings.main:
        centre = line_positions(fit.layout.model)[line] + value[f"{line}_broad_shift"]
        near = (np.abs(x - centre) < value[f"{line}_broad_fwhm"]) & (fit.target.weight > 0)
        count = np.count_nonzero(near)
        beyond_noise = np.sum(residual[near] ** 2) - 1.3 * count - 4 * np.sqrt(2 * count)
        low, high = to_wave(centre + value[f"{line}_broad_fwhm"] * np.array([-0.5, 0.5]))
        if any(
            r["wave_min"] < high and r["wave_max"] > low and r["significance"] > BAD_REGION for r in regions
        ):
            bad.add(line)
        if beyond_noise > BAD_RESIDUAL**2 * np.sum(
            fit.weighted(findings.slots(fit.layout, (line, True)))[near] ** 2
        ):
            bad.add(line)
    return bad


def _number(value: float | None) -> float | None:
    return value if value is not None and isfinite(value) else None


def _parameters(
    fit: Fit, findings: Findings, value: Numbers, error: Numbers, calibrated: bool
) -> list[dict[str, Any]]:
    rows = []
    for i in _component_slots(fit, findings):
        name, copy, line = fit.layout.key(i)
        part = fit.layout.model.components[name]
        row: dict[str, Any] = {
            "line": line,
            "component": f"{name} {copy + 1}",
            "kind": part.kind,
            "profile": fit.layout.profile_kind(i),
        }
        for key in ("flux", "fwhm", "shift", *SHAPE_KEYS.get(row["profile"], ())):
            source = f"{name}.{copy}:{key}" if key != "flux" else f"{i}:flux" if calibrated else ""
            row[key], row[f"{key}_err"] = _number(value.get(source)), _number(error.get(source))
        row["shift"] -= value["systemic"]
        rows.append(row)
    return rows


def describe(
    found: Found,
    findings: Findings,
    value: Numbers,
    error: Numbers,
    regions: list[dict[str, float]],
    systemic: float,
    calibrated: bool,
) -> dict[str, Any]:
    fit, model = found.fit, found.fit.layout.model
    stretch, positions = exp(-systemic / C_KMS), line_positions(model)
    fitted = {
        (line, model.components[name].is_broad) for name, lines in fit.layout.coverage.lines for line in lines
    }
    details = {
        "lines": [
            {
                "name": line,
                "label": model.line_list[line].label,
                "wave": model.line_list[line].wave,
                "kind": "broad" if broad else "narrow",
                "main": broad and line in MAIN_LINES,
                "detected": (line, broad) in findings.detected,
            }
            for line, broad in sorted(fitted, key=lambda key: (positions[key[0]], key))
        ],
        "parameters": _parameters(fit, findings, value, error, calibrated),
        "evidence": list(found.record.evidence.values()),
        "troughs": [
            {
                "line": trough.line,
                "wave_min": float(to_wave(trough.low - systemic)),
                "wave_max": float(to_wave(trough.high - systemic)),
                "v_min": float(positions[trough.line] + systemic - trough.high),
                "v_max": float(positions[trough.line] + systemic - trough.low),
            }
            for trough in found.troughs
        ],
        "misfit_regions": [r | {key: r[key] * stretch for key in ("wave_min", "wave_max")} for r in regions],
    }
    return details | ({"wavelet": found.wavelet} if found.wavelet else {})


def draw_curves(found: Found, systemic: float) -> Curves:
    observation = found.fit.target.observation
    to_flux = observation.unit / (to_wave(observation.x) * (1 + observation.z))
    error = to_flux / np.sqrt(np.where(observation.stated_ivar > 0, observation.stated_ivar, np.nan))
    components = {name: part * to_flux for name, part in found.fit.components.items()}
    first = found.first.model * to_flux if found.first else None
    return Curves(
        to_wave(observation.x - systemic),
        observation.y * to_flux,
        error,
        observation.pixels,
        components,
        first,
    )
