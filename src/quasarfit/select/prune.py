"""Take out what a grown fit does not need: broad lines, the outflow, the host and the curvature."""

import numpy as np

from quasarfit.engine.fit import Fit
from quasarfit.engine.linear import Linearised, invert, linearised
from quasarfit.engine.problem import Job
from quasarfit.model.lines import MAIN_LINES
from quasarfit.physics.constants import FWHM_PER_SIGMA
from quasarfit.select.grow import (
    SEARCH_TOLERANCE,
    SPILL,
    Record,
    group_excess,
    group_x,
    outflow_gain,
    question,
    threshold,
)
from quasarfit.select.seeds import Group, groups

BROAD_THRESHOLD = 20.0
NARROW_MISMATCH = (
    0.035  # narrow profiles are not modelled better than this, and a broad line must not stand in
)
CONTINUUM_MISMATCH = 0.01
IRON_MISMATCH, IRON_LIKE_FWHM = 0.4, 1800.0
IRON_LIKE_KMS = 300.0  # Fe II 5018 lies 700 km/s to the red of [O III]
PLAIN_ENOUGH = 4.0  # past this many thresholds the linear estimate settles a question without a refit
HOST_THRESHOLD = 6.0
HOST_SHAPE_THRESHOLD = 6.0
SMOOTH_KMS = 14_000.0  # structure wider than this is no evidence of stars
CURVATURE_THRESHOLD = 2.0


def _cost_of_losing(linear: Linearised, group: Group) -> float:
    layout = linear.fit.layout
    slots = [i for key, i in layout.slot.items() if key[0] in group]
    own = [len(layout.keys) + j for key, j in layout.entry.items() if key[0] in group]
    return linear.cost_of_losing(slots, own)


def is_main(fit: Fit, group: Group) -> bool:
    lines = {line for name in group for line in fit.layout.coverage.lines_of[name]}
    return fit.layout.model.components[group[0]].kind == "broad" and not lines.isdisjoint(MAIN_LINES)


def _broad_threshold(fit: Fit, group: Group) -> float:
    layout, bins = fit.layout, fit.target.bins
    near = np.abs(group_x(fit, group)[:, None] - bins.x).min(axis=0) < 2000
    narrow = fit.weighted([i for (_, broad), slots in layout.profiles.items() if not broad for i in slots])
    continuum = fit.weighted(list(range(layout.first_line)))
    mismatch = ((NARROW_MISMATCH * narrow) ** 2 + (CONTINUUM_MISMATCH * continuum) ** 2) @ near
    return BROAD_THRESHOLD * group_excess(fit, group) + mismatch


def _iron_allowance(fit: Fit, group: Group) -> float:
    """What a misfit of the iron under [O III] could gain. Only a wide or red outflow can take it up."""
    slots = fit.layout.slots_of[group[0]]
    velocity, sigma = fit.kinematics(max(slots, key=lambda i: fit.raw[i]))
    wide = sigma * FWHM_PER_SIGMA > IRON_LIKE_FWHM or velocity > IRON_LIKE_KMS
    outflow, iron = fit.weighted(slots), fit.weighted(fit.layout.slots_of.get("iron", []))
    return float(wide * (IRON_MISMATCH * (outflow @ iron)) ** 2 / (outflow @ outflow + 1e-9))


def prune_lines(fit: Fit, record: Record) -> Job[Fit]:
    """Drop an outflow that later components made needless, then each broad line that is not there."""
    parts, linear = fit.layout.model.components, linearised(fit)
    chosen = [group for group in groups(fit.layout.coverage) if parts[group[0]].max_count]
    main = [group for group in chosen if is_main(fit, group)]
    outflows = [g for g in chosen if parts[g[0]].kind == "outflow" and fit.layout.choice[g[0]]]
    for group in (*outflows, *main):
        if group in main:
            asked, needed = f"{' + '.join(group)}: any broad line", _broad_threshold(fit, group)
        else:
            asked, needed = question(fit, group, 0), threshold(fit, group) * group_excess(fit, group)
            needed += _iron_allowance(fit, group)
        gain, simpler = _cost_of_losing(linear, group), None
        if gain < PLAIN_ENOUGH * needed:
            simpler = yield from fit.refit(dict.fromkeys(group, 0), tolerance=SEARCH_TOLERANCE)
            gain = simpler.chi2 - fit.chi2
            gain = gain if group in main else min(gain + SPILL, outflow_gain(simpler, fit, group))
        if not record.decide(asked, gain, needed) and simpler:
            fit, linear = simpler, linearised(simpler)
            if group in main:
                record.declined.pop(group, None)
    if main and not any(fit.layout.choice[group[0]] for group in main) and _hides_nothing(fit):
        absent = [name for name in fit.layout.coverage.lines_of if parts[name].is_broad]
        record.declined = {group: seed for group, seed in record.declined.items() if group[0] not in absent}
        fit = yield from fit.refit(dict.fromkeys([*absent, "iron", "balmer"], 0), tolerance=SEARCH_TOLERANCE)
    return fit


def _hides_nothing(fit: Fit) -> bool:
    """Whether no other broad line is plain either, as C III] or Paβ may be when the main ones are masked."""
    parts, linear = fit.layout.model.components, linearised(fit)
    others = [
        (name,) for name in fit.layout.coverage.lines_of if parts[name].is_broad and parts[name].max_count
    ]
    return all(
        _cost_of_losing(linear, group) < PLAIN_ENOUGH * _broad_threshold(fit, group) for group in others
    )


def _absorption_evidence(linear: Linearised) -> tuple[float, float]:
    """The strength of the host's features in the data, over that in the fit, and its error.

    Everything else in the fit, and any smooth curve, may adapt.
    """
    fit = linear.fit
    layout, x, slots = fit.layout, fit.target.axis.x, fit.layout.slots_of["host"]
    host = fit.weighted(slots)
    own = {*slots, *(len(layout.keys) + j for key, j in layout.entry.items() if key[0] == "host")}
    rest = [i for i in linear.active.tolist() if i not in own]
    knots = np.arange(x[0], x[-1] + SMOOTH_KMS, SMOOTH_KMS, dtype=np.float32)[:, None]
    smooth = np.maximum(0, 1 - np.abs(x - knots) / SMOOTH_KMS) * fit.target.weight
    scale = (fit.excess**-0.5).astype(np.float32)
    others = np.concatenate([linear.rows[rest], smooth]) * scale
    precision = (others @ others.T).astype(float) + 1e-6 * np.eye(len(others))
    precision[: len(rest), : len(rest)] += linear.prior[np.ix_(rest, rest)]
    features = host * scale - invert(precision, 3e-6) @ (others @ (host * scale).astype(np.float32)) @ others
    information = max(float(features @ features), 1e-9)
    return 1 + features @ (fit.solution.residual * scale) / information, information**-0.5


def needless_continua(fit: Fit, record: Record) -> dict[str, int]:
    """The host or the curvature, which can stand in for each other, if the fit does not need it.

    A host stays on the evidence of its absorption features. Its overall shape, which a bent AGN continuum
    can imitate, counts only while the features are too faint to test or agree with it.
    """
    layout, linear = fit.layout, linearised(fit)
    if not (layout.choice.get("host") and layout.choice["continuum"]):
        return {}
    strength, error = _absorption_evidence(linear) if fit.raw[layout.slots_of["host"]].any() else (0.0, 1.0)
    kept = record.decide("host: absorption features", (max(strength, 0) / error) ** 2, HOST_THRESHOLD)
    if not kept and strength > max(0.3, 1 - 2 * error):
        needed = HOST_SHAPE_THRESHOLD * float(np.median(fit.excess))
        kept = record.decide("host: overall shape", _cost_of_losing(linear, ("host",)), needed)
    if not kept:
        return {"host": 0}
    curves = [len(layout.keys) + j for key, j in layout.entry.items() if key[2].startswith("curve")]
    gain = linear.cost_of_losing(curves, [])
    return (
        {"curvature": 0}
        if curves and not record.decide("continuum: curvature", gain, CURVATURE_THRESHOLD)
        else {}
    )
