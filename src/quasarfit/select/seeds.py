"""Where one more copy of a component would help most, found by scanning the linearised fit."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from quasarfit.engine.fit import COLD, Fit, Start
from quasarfit.engine.linear import Linearised
from quasarfit.engine.problem import LINE_UNIT_KMS
from quasarfit.engine.profiles import Shapes, profile
from quasarfit.engine.routing import log_sigma
from quasarfit.engine.scope import Coverage, line_positions
from quasarfit.spectrum import Array

Group = tuple[str, ...]  # components that gain and lose copies together

# Trial (offset, sigma) in units of the sigma of the line as fitted so far.
BROAD_TRIALS = np.array(
    [(v, 0.25) for v in (-1.6, -1, -0.5, 0, 0.5, 1, 1.6)]
    + [(v, 0.55) for v in (-2.6, -1.7, -0.8, 0, 0.8, 1.7, 2.6)]
    + [(v, s) for v in (-1.2, 0, 1.2) for s in (1.3, 2.2)]
    + [(0, 3.5)]
).T
OUTFLOW_TRIALS = np.array(
    [(v, s) for v in (-5, -3, -1.5, 0, 2) for s in (0.9, 1.7, 2.8)] + [(-3, 4.5), (0, 4.5)]
).T
USUAL_PREFERENCE = 2.5
FAINT = 0.08  # lines with less of the strongest one's flux are left out of the scan


class Seed(NamedTuple):
    group: Group
    copy: int
    gain: float  # in chi-square, to first order
    start: Start
    usual: bool = False  # a wing under a single core, or a core on a single wing


@lru_cache(maxsize=256)
def groups(coverage: Coverage) -> tuple[Group, ...]:
    """Every covered component, with those that follow it when both are broad and chosen by selection."""
    parts, found = coverage.model.components, {}  # type: ignore[var-annotated]
    for name in coverage.lines_of:
        leader = parts[name].follows or name
        pair = (parts[name], parts[leader])
        together = leader in coverage.lines_of and all(p.is_broad and p.max_count for p in pair)
        together = together and pair[0].max_count == pair[1].max_count and pair[0].count == pair[1].count
        found.setdefault(leader if together else name, []).append(name)
    return tuple(map(tuple, found.values()))


def moments(fit: Fit, slots: list[int]) -> tuple[float, float, float]:
    """Flux, mean velocity and typical sigma of these line components; tall ones count most."""
    flux = fit.raw[slots]
    q = fit.physical[1][np.array(slots) + fit.layout.row(0)]
    sigma = np.exp(q[:, 1])
    height = flux / sigma + 1e-12
    velocity = height @ q[:, 0] / height.sum()
    return flux.sum(), velocity, float(height @ np.hypot(sigma, q[:, 0] - velocity) / height.sum())


@lru_cache(maxsize=12)
def best_seed(linear: Linearised, group: Group) -> Seed:
    """The best start for one more copy. Lines with no flux give none."""
    fit = linear.fit
    layout, axis, positions = fit.layout, fit.target.axis, line_positions(fit.layout.model)
    part = layout.model.components[group[0]]
    lines = [(name, line) for name in group for line in layout.coverage.lines_of[name]]
    slots = [layout.profiles.get((line, part.is_broad), []) for _, line in lines]
    flux = np.array([fit.raw[own].sum() for own in slots])
    if flux.max() <= 0:
        return Seed(group, layout.choice[group[0]], 0.0, COLD)
    strongest = int(np.argmax(flux)) if part.is_broad or not flux[0] else 0
    lead, velocity, sigma = moments(fit, slots[strongest])
    offsets, widths = BROAD_TRIALS if part.is_broad else OUTFLOW_TRIALS
    sigma = sigma if part.is_broad else min(max(sigma, 100), 250)
    velocities = np.clip(velocity + sigma * offsets, part.velocity.min, part.velocity.max)
    widths = np.clip(np.log(sigma * widths), log_sigma(part.fwhm.min), log_sigma(part.fwhm.max))
    q = (velocities[:, None].astype(np.float32), widths[:, None].astype(np.float32), 0, 0, 0)
    reach = np.max(np.abs(velocities) + 3 * np.exp(widths))

    shares = flux / lead
    if not part.is_broad:  # an outflow must show in its first line and that line's partner
        shares[[layout.wiring.column[own[0]] != slots[strongest][0] if own else True for own in slots]] = 0
    candidates = np.zeros((len(velocities), len(axis.x)), np.float32)
    for (_, line), share in zip(lines, shares.tolist(), strict=True):
        if share > FAINT:
            near = slice(*axis.x.searchsorted([positions[line] - reach, positions[line] + reach]))
            shape = profile(np, axis.x[near] - positions[line], q, axis.blur_var[near], Shapes())
            candidates[:, near] += share * LINE_UNIT_KMS * shape
    gain, amplitude, response = linear.gains(candidates * fit.target.weight, 0.6 * lead)

    ratio = np.exp(widths) / sigma
    usual = np.abs(velocities - velocity) < 0.6 * np.exp(widths) if part.is_broad else velocities <= velocity
    usual &= ((ratio > 1.5) | (part.is_broad & (ratio > 0.4) & (ratio < 0.7))) & (len(slots[strongest]) == 1)
    best = int(np.argmax(gain * np.where(usual, USUAL_PREFERENCE, 1)))
    start = _adapted(linear, response[:, best])
    for name in group:
        start.parameters[name, layout.choice[name], "velocity"] = velocities[best]
        start.parameters[name, layout.choice[name], "log_sigma"] = widths[best]
    for (name, line), total in zip(lines, flux, strict=True):
        start.amplitudes[name, layout.choice[name], line] = max(amplitude[best], 0.05 * lead) * total / lead
    return Seed(group, layout.choice[group[0]], float(gain[best]), start, bool(usual[best]))


def _adapted(linear: Linearised, response: Array) -> Start:
    """The parameters that make room for the new copy, moved part of the way that the linear model says."""
    fit, n = linear.fit, len(linear.fit.layout.free)
    reach = fit.problem.priors.reach[:n]
    step = np.clip(0.7 * response[len(response) - n :], -reach / 2, reach / 2)
    moved = np.flatnonzero(np.abs(step) > 0.03 * reach)
    return Start({fit.layout.free[j].key: fit.solution.theta[j] + step[j] for j in moved}, {})
