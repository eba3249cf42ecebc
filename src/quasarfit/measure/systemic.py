"""The systemic velocity: which feature gives it, and its value."""

from math import hypot

import numpy as np

from quasarfit.engine.fit import Fit
from quasarfit.measure.findings import Findings
from quasarfit.measure.shapes import measure_shapes
from quasarfit.measure.variations import Values, Variations
from quasarfit.spectrum import Array
from quasarfit.uncertainty.covariance import Covariance

# Scatter of each source about the systemic velocity (after Shen et al. 2016), in the order of preference.
SYSTEMIC_SCATTER = {"narrow": 40.0, "host": 20.0, "mgii": 200.0, "hbeta": 400.0, "halpha": 400.0}
SYSTEMIC_SCATTER |= {"ciii": 350.0, "civ": 550.0, "lya": 600.0}
MAX_NARROW_ERROR, MAX_HOST_ERROR = 150.0, 60.0


def choose_source(fit: Fit, covariance: Covariance, findings: Findings) -> None:
    layout = fit.layout
    choices: list[tuple[float, int]] = []
    for name in layout.coverage.lines_of:
        if layout.model.components[name].kind != "narrow":
            continue
        slots = [i for i in layout.slots_of.get(name, ()) if (layout.key(i)[2], False) in findings.detected]
        if fit.raw[slots].any() and covariance.significance(slots) > 5:
            slot = max(slots, key=lambda i: fit.raw[i])
            # The first component is preferred: in the default model it holds the low-ionisation lines.
            choices.append((hypot(covariance.velocity_error(layout.row(slot)), 50 * bool(choices)), slot))
            findings.flags |= {"narrow_at_bound"} if fit.on_bound(layout.row(slot)) else set()
    if choices and min(choices)[0] < MAX_NARROW_ERROR:
        findings.source, findings.systemic_key = "narrow", layout.key(min(choices)[1])
    elif (
        "host" in layout.slots_of
        and covariance.velocity_error(len(layout.coverage.families) - 1) < MAX_HOST_ERROR
    ):
        findings.source = "host"
    else:
        whole = [line for line in SYSTEMIC_SCATTER if (line, True) in findings.detected]
        findings.source = next((line for line in whole if f"{line}_partial" not in findings.flags), "")


def systemic_velocity(
    variations: Variations, findings: Findings, shapes: dict[str, Values] | None = None
) -> Array:
    """(B,). `shapes` spares measuring a broad line again."""
    layout, source = variations.fit.layout, findings.source
    if source == "narrow":
        return variations.physical[1][:, layout.row(layout.slot[findings.systemic_key]), 0]
    if source == "host":
        return variations.family("host")[:, 0]
    if not source:
        return np.zeros(len(variations.theta))
    shapes = shapes or measure_shapes(variations, {f"{source}_broad": findings.slots(layout, (source, True))})
    return shapes[f"{source}_broad"]["peak"]
