"""Look for a better minimum with the same components, by starting some of them afresh elsewhere."""

from math import log

import numpy as np

from quasarfit.engine.fit import COLD, Fit, Start
from quasarfit.engine.linear import Linearised, linearised
from quasarfit.engine.problem import Job
from quasarfit.select.grow import apart, group_x, local_gains, undo
from quasarfit.select.seeds import Group, best_seed, groups, moments

ROOM = 7.0  # chi-square that must seem to be on offer before a group is challenged
NO_ROOM = -6.0  # below this not even the scan is worth its time
BETTER = 1.5
MAX_ROUNDS = 12
TRIAL_STEPS, TRIAL_TOLERANCE = 14, 0.7
# (offset, sigma) of each copy: for a broad line in units of its sigma, for an outflow in km/s.
# They are the ones that found better minima in the SDSS sample.
ARRANGEMENTS = {
    1: (((0, 0.4),),),
    2: (((0, 0.5), (0, 1.5)),),
    3: (
        ((-0.8, 0.55), (0.8, 0.55), (0, 1.6)),
        ((0, 0.7), (-1.3, 0.7), (1.3, 0.7)),
        ((0, 0.3), (0, 0.9), (0, 2.2)),
    ),
}
OUTFLOWS = (((-350, 600), (150, 250)), ((-80, 280), (-450, 700)))
INSIDE_OUT = ((0, 215), (-500, 600))  # with wider cores: most lines are wider than the peak of [O III]
SWOLLEN = 270.0
TANGLED = 20.0
SHAKES, SHAKE_STEPS, SHAKE_SHARE = 2, 18, 0.6  # the last of each prior's sigma
SLIM_CORE = 110.0  # sigma from which narrow lines start again


def _placed(group: Group, copies: dict[int, tuple[float, float]]) -> dict[tuple[str, int, str], float]:
    return {
        (name, copy, key): value
        for name in group
        for copy, (velocity, sigma) in copies.items()
        for key, value in (("velocity", velocity), ("log_sigma", log(sigma)))
    }


def _room(fit: Fit, group: Group) -> float:
    """How far chi-square exceeds its expectation in the worst stretch of the group's lines."""
    bins, excess = fit.target.bins, fit.solution.residual**2 / fit.target.noise_share - 1.0
    reach = 4000 if fit.layout.model.components[group[0]].is_broad else 1200
    total = np.append(0, np.cumsum(excess * (fit.target.weight > 0)))
    x = group_x(fit, group)
    low, high = bins.x[: bins.filled].searchsorted([x - reach, x + reach])
    return float(np.max(total[high] - total[low] - 1.5 * np.sqrt(2 * (high - low))))


def _moves(linear: Linearised, group: Group) -> list[Start]:
    """Fresh starts for a group, most promising first; none when it seems to have nothing to gain."""
    fit, layout = linear.fit, linear.fit.layout
    part, count = layout.model.components[group[0]], layout.choice[group[0]]
    if not count or (part.kind == "narrow" and count == 1):
        return []
    lines = [line for name in group for line in layout.coverage.lines_of[name]]
    # Narrow lines that have swollen to take the core of a broad one leave few residuals to show for it.
    under = [layout.profiles.get((line, False), [])[:1] for line in lines if part.kind == "broad"]
    swollen = any(fit.kinematics(i)[1] > SWOLLEN for slots in under for i in slots)
    room = _room(fit, group)
    if room < NO_ROOM and not swollen:
        return []
    seed = best_seed(linear, group)
    single = count == 1 and part.is_broad
    if seed.start is COLD or not (
        swollen or (seed.gain > 2 * ROOM if single else max(seed.gain, room) > ROOM)
    ):
        return []
    slots = max((layout.profiles[line, part.is_broad] for line in lines), key=lambda own: fit.raw[own].sum())
    _, velocity, sigma = moments(fit, slots)
    cores = {
        key: value
        for key, value in fit.start.parameters.items()
        if key[2] == "log_sigma" and getattr(layout.model.components.get(key[0]), "kind", "") == "narrow"
    }
    slim = {key: min(value, log(SLIM_CORE)) for key, value in cores.items()}
    if part.is_broad:
        shapes = [[(velocity + v * sigma, s * sigma) for v, s in one] for one in ARRANGEMENTS.get(count, ())]
        moves = [_placed(group, dict(enumerate(shape))) for shape in shapes]
        if moves and any(under):
            moves[-1] |= slim
    else:
        wide = {key: value + 0.6 for key, value in cores.items()}
        pairs = [*((pair, slim) for pair in OUTFLOWS), (INSIDE_OUT, wide)]
        moves = [
            _placed(group, {k: (velocity + v, s) for k, (v, s) in enumerate(pair)}) | core
            for pair, core in pairs
        ]
    if count > 1 and seed.gain > ROOM:  # the scan's best seed, in place of each copy but the strongest
        own = sorted(
            (i for i in slots if layout.key(i)[0] in group), key=lambda i: np.sum(fit.weighted([i]) ** 2)
        )
        v, log_sigma = (seed.start.parameters[group[0], count, key] for key in ("velocity", "log_sigma"))
        moves += [_placed(group, {layout.key(i)[1]: (v, np.exp(log_sigma))}) for i in own[:-1]]
    return [Start(move, {}) for move in moves]


def challenge(fit: Fit) -> Job[Fit]:
    linear = linearised(fit)
    waiting = {group: moves for group in groups(fit.layout.coverage) if (moves := _moves(linear, group))}
    for _ in range(MAX_ROUNDS):
        tried = apart(fit, sorted((g for g in waiting if waiting[g]), key=lambda g: -len(waiting[g])))
        if not tried:
            break
        start = COLD
        for group in tried:
            start = start.updated(waiting[group].pop(0))
        trial = yield from fit.moved(start, TRIAL_TOLERANCE, TRIAL_STEPS)
        gains = local_gains(fit, trial, tried)
        worse = [group for group, gain in zip(tried, gains, strict=True) if gain < -BETTER]
        if worse and gains.max() > 2 * BETTER:
            trial = yield from undo(fit, trial, worse)
        if trial.solution.loss < fit.solution.loss - BETTER:
            fit = trial
    return (yield from _shake(fit))


def _is_tangled(fit: Fit) -> bool:
    """Whether some line has three or more parts, and some line still fits badly."""
    every, layout = groups(fit.layout.coverage), fit.layout
    return max(map(len, layout.profiles.values()), default=0) > 2 and any(
        _room(fit, g) > TANGLED for g in every
    )


def _shake(fit: Fit) -> Job[Fit]:
    """Start all lines afresh. Broad, narrow and outflow parts can be stuck so that no one group can move."""
    rng, lines = np.random.default_rng(0), fit.layout.coverage.lines_of
    priors = [(free, free.prior) for free in fit.layout.free if free.key[0] in lines and free.prior]
    for _ in range(SHAKES):
        if not (priors and _is_tangled(fit)):
            break
        drawn = {free.key: rng.normal(free.start, SHAKE_SHARE * sigma) for free, sigma in priors}
        trial = yield from fit.moved(Start(drawn, {}), TRIAL_TOLERANCE, SHAKE_STEPS)
        if trial.solution.loss < fit.solution.loss - BETTER:
            fit = trial
    return fit
