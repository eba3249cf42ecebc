"""The AGN continuum, the host, the iron and the Balmer continuum, in units of the observation."""

import numpy as np

from quasarfit.engine.columns import continuum_factor, host_factor, template_values
from quasarfit.measure.variations import Values, Variations
from quasarfit.physics.constants import C_KMS, FWHM_PER_SIGMA
from quasarfit.physics.velocity import to_x
from quasarfit.spectrum import Array

IRON_WINDOWS = {"iron_optical": (4434.0, 4684.0), "iron_uv": (2250.0, 2650.0)}
SMOOTHING_KMS = 800.0  # templates are read off as broadened by this, so that no single feature counts
IRON_POINTS = 16


def continuum_at(variations: Variations, x: Array) -> Array:
    """(B, len(x))."""
    axis = variations.fit.target.scope.axis(x, np.zeros_like(x), np.float64, envelopes=False)
    level = variations.raw[:, : len(axis.basis)] @ axis.basis
    return level * continuum_factor(np, axis, variations.physical[0])


def templates_at(variations: Variations, x: Array, parts: tuple[str, ...]) -> dict[str, Array]:
    """(B, len(x)) for each of these parts that the fit holds. Smoothed, they hardly depend on kinematics."""
    fit, found = variations.fit, {}  # type: ignore[var-annotated]
    axis = fit.target.scope.axis(x, np.full_like(x, SMOOTHING_KMS**2), np.float64, envelopes="iron" in parts)
    for f, family in enumerate(fit.layout.coverage.families):
        slots = fit.layout.slots_of.get(family.name)
        if slots and family.part in parts:
            columns = template_values(np, family.bank, axis, fit.physical[1][f], False) * axis.envelopes[f]
            level = variations.raw[:, slots] @ columns[: len(slots)]
            level *= host_factor(np, axis, variations.physical[0]) if family.name == "host" else 1
            found[family.part] = found.get(family.part, 0) + level
    return found


def under_lines(variations: Variations, x: Array) -> Array:
    """(B, len(x)): the continuum to which equivalent widths refer."""
    model = variations.fit.layout.model
    parts = {"agn": (), "agn+host": ("host",), "total": ("host", "iron", "balmer", *model.templates)}
    added = parts[model.measure.ew_continuum] or (("host",) if model.continuum.kind == "none" else ())
    return continuum_at(variations, x) + (sum(templates_at(variations, x, added).values()) if added else 0)


def measure_continua(variations: Variations) -> Values:
    """`continuum_NNNN`, `host_5100` and the iron's fluxes are raw material; the rest are columns."""
    layout, scope = variations.fit.layout, variations.fit.target.scope
    waves = layout.model.luminosity_waves
    x = np.concatenate([to_x(waves), scope.middle + scope.half_span * np.array([-0.8, 0.8])])
    level = continuum_at(variations, x)
    values = {f"continuum_{wave}": level[:, i] for i, wave in enumerate(waves)}
    values["slope"] = np.log(level[:, -1] / level[:, -2]) * C_KMS / (x[-1] - x[-2]) - 1
    if ("continuum", 0, "reddening") in layout.entry:
        values["intrinsic_ebv"] = variations.physical[0][:, 4]

    shares = (np.arange(IRON_POINTS) + 0.5) / IRON_POINTS
    edges = to_x(list(IRON_WINDOWS.values()))
    x = np.append((edges[:, :1] + np.diff(edges) * shares).ravel(), to_x(3000.0))
    templates = templates_at(variations, x, ("iron", "balmer"))
    if "iron" in templates:
        for i, name in enumerate(IRON_WINDOWS):
            mean = templates["iron"][:, i * IRON_POINTS : (i + 1) * IRON_POINTS].mean(axis=1)
            values[name] = mean * (edges[i, 1] - edges[i, 0]) / C_KMS
        family = next(family.name for family in layout.coverage.families if family.part == "iron")
        values["iron_fwhm"] = FWHM_PER_SIGMA * np.exp(variations.family(family)[:, 1])
    if "balmer" in templates:
        values["balmer_ratio_3000"] = templates["balmer"][:, -1] / values["continuum_3000"]
    return values | _host(variations)


def _host(variations: Variations) -> Values:
    layout = variations.fit.layout
    slots = layout.slots_of.get("host")
    if not slots:
        return {}
    family, light, q = layout.coverage.families[-1], variations.raw[:, slots], variations.family("host")
    total = light.sum(axis=1)  # each population is 1 at 5100 Å
    axis = variations.fit.target.scope.axis(to_x([5100.0]), np.zeros(1), np.float64, envelopes=False)
    return {
        "host_5100": total * host_factor(np, axis, variations.physical[0])[:, 0],
        "host_velocity": q[:, 0],
        "host_sigma": np.exp(q[:, 1]),
        "host_log_age": 9 + light @ np.log10(family.age_gyr) / total,
        "host_metallicity": light @ family.metallicity / total,
    }
