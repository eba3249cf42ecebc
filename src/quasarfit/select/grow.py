"""Grow a fit one copy at a time. Lines far apart are tried in the same fit, each judged on its own bins."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quasarfit.engine.fit import COLD, Fit, Start
from quasarfit.engine.linear import linearised
from quasarfit.engine.problem import Job
from quasarfit.engine.scope import line_positions
from quasarfit.select.seeds import Group, Seed, best_seed, groups

# Gains in chi-square that a component must pass, set by `validation/selection.py` on seeds below 100.
# Noise seldom looks like a wing under a core, so that shape needs less evidence than any other.
USUAL, UNUSUAL = 6.5, 18.0
WING_WIDTH, WING_SHARE, WING_OFFSET = (
    1.5,
    0.09,
    0.9,
)  # least ratio of widths, least share of flux, most sigmas
WORTH_A_FIT = 0.45  # share of the threshold that the scan must promise
NEIGHBOUR_KMS = 10_000.0
OUTFLOW_REACH_KMS = 2500.0
SPILL = 2.0  # what an outflow may cost elsewhere, through its priors
SEARCH_TOLERANCE = 0.3


@dataclass
class Record:
    """The decisions made so far, and the seeds that were turned down."""

    evidence: dict[str, dict[str, Any]] = field(default_factory=dict)
    declined: dict[Group, Seed] = field(default_factory=dict)
    dropped: set[str] = field(default_factory=set)  # the host, the curvature
    before_dropping: Start = COLD

    def decide(self, question: str, gain: float, threshold: float) -> bool:
        accepted = bool(gain > threshold)
        self.evidence[question] = {
            "question": question,
            "gain": round(float(gain), 2),
            "threshold": round(float(threshold), 2),
            "accepted": accepted,
        }
        return accepted


def group_x(fit: Fit, group: Group) -> NDArray[np.float64]:
    positions = line_positions(fit.layout.model)
    return np.array([positions[line] for name in group for line in fit.layout.coverage.lines_of[name]])


def group_excess(fit: Fit, group: Group) -> float:
    """The excess variance where the group's lines are, weighted by their signal."""
    slots = [i for name in group for i in fit.layout.slots_of.get(name, ())]
    signal = fit.weighted(slots) ** 2
    if signal.sum() > 0:
        return float(signal @ fit.excess / signal.sum())
    return float(np.interp(group_x(fit, group)[0], fit.target.bins.x, fit.excess))


def question(fit: Fit, group: Group, copy: int) -> str:
    return f"{' + '.join(group)}: {fit.layout.model.components[group[0]].kind} component {copy + 1}"


def threshold(fit: Fit, group: Group) -> float:
    """For the last copy of the group in this fit."""
    layout = fit.layout
    broad = layout.model.components[group[0]].is_broad
    profiles = [layout.profiles[line, broad] for name in group for line in layout.coverage.lines_of[name]]
    slots = max(profiles, key=lambda slots: fit.raw[slots].sum()) if broad else profiles[0]
    lead = layout.model.components[group[0]].lines[0]
    if len(slots) != 2 or not (broad or lead in layout.coverage.lines_of[group[0]]):
        return UNUSUAL
    core, wing = sorted(slots, key=lambda i: fit.kinematics(i)[1]) if broad else slots
    (v_core, sigma_core), (v_wing, sigma_wing) = fit.kinematics(core), fit.kinematics(wing)
    usual = (
        sigma_wing > WING_WIDTH * sigma_core
        and abs(v_wing - v_core) < (WING_OFFSET + 0.5 * (not broad)) * sigma_wing
    )
    return USUAL if usual and fit.raw[[core, wing]].min() > WING_SHARE * fit.raw[slots].sum() else UNUSUAL


def apart(fit: Fit, candidates: list[Group]) -> list[Group]:
    """Each group, in order, whose lines are not neighbours of those already taken."""
    chosen: list[Group] = []
    for group in candidates:
        x = group_x(fit, group)[:, None]
        if all(np.abs(x - group_x(fit, other)).min() > NEIGHBOUR_KMS for other in chosen):
            chosen.append(group)
    return chosen


def local_gains(before: Fit, after: Fit, tried: list[Group]) -> NDArray[np.float64]:
    """The gain in chi-square, shared out by which group's line is nearest to each bin."""
    gain = before.solution.residual.astype(float) ** 2 - after.solution.residual.astype(float) ** 2
    distance = [np.abs(group_x(before, group)[:, None] - before.target.bins.x).min(axis=0) for group in tried]
    return np.bincount(np.argmin(distance, axis=0), gain, len(tried)).astype(float)


def outflow_gain(before: Fit, after: Fit, group: Group) -> float:
    """The gain at an outflow's first line and those tied to it. Elsewhere it could be standing in for a broad
    line or for iron."""
    layout = after.layout
    lead = layout.slots_of[group[0]][0]
    centres = layout.wiring.centre[np.flatnonzero(layout.wiring.column == lead) - layout.first_line]
    near = np.abs(centres[:, None] - after.target.bins.x).min(axis=0) < OUTFLOW_REACH_KMS
    return float((before.solution.residual**2 - after.solution.residual**2) @ near)


def planted(fit: Fit, seeds: list[Seed]) -> tuple[dict[str, int], Start]:
    """The changes that give each seed's group one more copy."""
    start = COLD
    for seed in reversed(seeds):
        start = start.updated(seed.start)
    return {name: fit.layout.choice[name] + 1 for seed in seeds for name in seed.group}, start


def grow(fit: Fit, record: Record, selecting: bool) -> Job[Fit]:
    """Up to each component's `count`; or, when selecting, for as long as its next copy passes."""
    parts = fit.layout.model.components
    most = {g: parts[g[0]].most if selecting else parts[g[0]].count for g in groups(fit.layout.coverage)}
    while waiting := [group for group in most if fit.layout.choice[group[0]] < most[group]]:
        linear, seeds = linearised(fit), []
        for group in waiting:
            copy, forced = fit.layout.choice[group[0]], not selecting or parts[group[0]].max_count is None
            seed = best_seed(linear, group)
            needed = USUAL if seed.usual else UNUSUAL
            if forced or seed.gain > WORTH_A_FIT * needed:
                seeds.append(seed)
            else:
                record.decide(question(fit, group, copy), seed.gain, needed)
                record.declined[group] = seed
        seeds.sort(key=lambda seed: -seed.gain)
        tried = apart(fit, [seed.group for seed in seeds])
        if not (seeds := [seed for seed in seeds if seed.group in tried]):
            break
        trial = yield from fit.refit(*planted(fit, seeds), SEARCH_TOLERANCE)
        refused = []
        for seed, gain in zip(seeds, local_gains(fit, trial, tried), strict=True):
            group, copy = seed.group, fit.layout.choice[seed.group[0]]
            record.declined.pop(group, None)
            if parts[group[0]].kind == "outflow":
                gain = min(gain + SPILL, outflow_gain(fit, trial, group))
            needed = threshold(trial, group) * group_excess(trial, group)
            if (
                selecting
                and parts[group[0]].max_count
                and not record.decide(question(fit, group, copy), gain, needed)
            ):
                refused.append(group)
                record.declined[group], most[group] = seed, copy
        if not refused:
            fit = trial
        elif len(refused) < len(seeds):
            fit = yield from undo(fit, trial, refused)
    return fit


def undo(before: Fit, after: Fit, refused: list[Group]) -> Job[Fit]:
    """`after`, with these groups as they were `before`."""
    names = {name for group in refused for name in group}
    start = Start(*({key: value for key, value in old.items() if key[0] in names} for old in before.start))
    return after.refit({name: before.layout.choice[name] for name in names}, start, SEARCH_TOLERANCE)
