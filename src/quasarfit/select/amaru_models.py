"""AMARU's four models made from any model's components, with the starts and bounds of its Table 1."""

from dataclasses import replace
from math import log

from quasarfit.engine.fit import Fit, Start, Target
from quasarfit.engine.layout import Layout, make_layout
from quasarfit.engine.problem import Job, Problem
from quasarfit.engine.routing import Choice, Free, Key, log_sigma
from quasarfit.model import Component

HIGH_Z = 1.0
# In chi-square. The stars' h3 and h4 are hardly constrained, and would creep on for many steps below this.
TOLERANCE = 1.0
MAX_STEPS = 80  # two sets with free fluxes and moments lie in a long valley
# Equal copies have equal derivatives and cannot part, so they start this far below and above the old width.
NARROWEST, WIDEST = log(0.7), log(1.7)


def model_choice(fit: Fit, two_broad: bool = False, wind: bool = False) -> dict[str, int]:
    """Each component's copies in one of the four models. One with no max_count keeps its count in all."""
    wanted = {"narrow": 1, "broad": 1 + two_broad, "wind": int(two_broad), "outflow": int(wind)}
    parts = {name: fit.layout.model.components[name] for name in fit.layout.coverage.lines_of}
    return fit.choice | {
        name: part.count if part.max_count is None else min(wanted[part.kind], part.max_count)
        for name, part in parts.items()
    }


def model_number(first: Fit, choice: Choice) -> int:
    """1 to 4, by what `choice` adds to the first fit."""
    added = [first.layout.model.components[name] for name in choice if choice[name] > first.choice[name]]
    return 1 + any(part.is_broad for part in added) + 2 * any(part.kind == "outflow" for part in added)


def fit_choice(fit: Fit, choice: Choice, narrow_kms: float | None = None) -> Job[Fit]:
    """A fit of `choice` that starts from `fit`: on coarse bins if it has changed, then on the final ones.

    narrow_kms: where the narrow lines start instead.
    """
    observation, scope = fit.target.observation, fit.target.scope
    layout = make_layout(scope.coverage, choice)
    free = tuple(_bounded(one, layout, fit) for one in layout.free)
    start = _start(fit, layout, narrow_kms)
    layout = layout if free == layout.free else replace(layout, free=free)
    if layout is not fit.layout:
        start = yield from _coarse_start(Target.of(observation, scope, final=False), layout, start)
    fine = Target.of(observation, scope, final=True)
    return (yield from fine.solve(layout, fine.problem(layout, start, TOLERANCE, MAX_STEPS)))


def _coarse_start(target: Target, layout: Layout, start: Start) -> Job[Start]:
    """A wind that gets no flux where it starts has no derivative to move by, so it gets a second start."""
    problem = target.problem(layout, start, TOLERANCE, MAX_STEPS)
    fit = yield from target.solve(layout, _with_stars_held(problem, layout))
    parts = {
        name: layout.model.components[name] for name in layout.slots_of if name in layout.coverage.lines_of
    }
    fluxless = [
        n for n, part in parts.items() if part.kind == "outflow" and not fit.raw[layout.slots_of[n]].any()
    ]
    if not fluxless:
        return fit.start
    theta = fit.solution.theta.copy()
    for j, free in enumerate(layout.free):
        name = free.key[0]
        if name in fluxless:
            theta[j] = (free.start + free.low) / 2  # bluer and narrower
        elif name in parts and parts[name].kind == "narrow":
            theta[j] = free.start  # it may have taken the wind's place
    other = yield from fit.redo(theta=theta)
    return min(fit, other, key=lambda one: float(one.solution.loss)).start


def _with_stars_held(problem: Problem, layout: Layout) -> Problem:
    """Coarse bins blur the stellar lines, and would only drag their kinematics away from the final values."""
    low, high = problem.priors.low.copy(), problem.priors.high.copy()
    held = [j for (name, _, _), j in layout.entry.items() if name == "host"]
    low[held] = high[held] = problem.theta[held]
    return problem._replace(priors=problem.priors._replace(low=low, high=high))


def _bounded(free: Free, layout: Layout, before: Fit) -> Free:
    """The parameter with the bounds that its component's `wavelet` table sets for this redshift and model."""
    name, _, parameter = free.key
    part = layout.model.components.get(name)
    if part is None:
        return free
    limits, low, high = part.wavelet, free.low, free.high
    paired = part.max_count is not None and layout.choice[name] > 1
    if parameter == "log_sigma" and paired and limits.pair_max_fwhm:
        high = min(high, log_sigma(limits.pair_max_fwhm))
    elif parameter == "velocity" and paired and limits.pair_reach:
        centre = before.start.parameters[name, 0, "velocity"]
        reach = limits.pair_reach["host" not in layout.slots_of]
        low, high = centre - reach, centre + reach
    elif parameter == "velocity" and before.target.observation.z > HIGH_Z and limits.high_z_factor != 1:
        low, high = (free.start + limits.high_z_factor * (bound - free.start) for bound in (low, high))
    return free._replace(low=low, high=high)


def _start(fit: Fit, layout: Layout, narrow_kms: float | None) -> Start:
    start = Start(dict(fit.start.parameters), dict(fit.start.amplitudes))
    for name in layout.coverage.lines_of:
        part = layout.model.components[name]
        if layout.choice[name] > max(fit.choice[name], 1):
            start = start.updated(_split(fit.start, name, part, layout.choice[name]))
        if part.kind == "narrow" and narrow_kms is not None:
            start.parameters.update({(name, k, "velocity"): narrow_kms for k in range(layout.choice[name])})
    return start


def _split(old: Start, name: str, part: Component, count: int) -> Start:
    """`count` Gaussians of unlike widths that share the velocity and fluxes of a component's first copy."""
    velocity = old.parameters.get((name, 0, "velocity"), part.velocity.start)
    width = old.parameters.get((name, 0, "log_sigma"), log_sigma(part.fwhm.start))
    parameters: dict[Key, float] = {}
    amplitudes: dict[Key, float] = {}
    for copy in range(count):
        own = {
            "velocity": velocity,
            "log_sigma": width + NARROWEST + (WIDEST - NARROWEST) * copy / (count - 1),
            "h3": part.h3.start,
            "h4": part.h4.start,
        }
        parameters |= {(name, copy, key): value for key, value in own.items()}
        amplitudes |= {
            (name, copy, line): old.amplitudes.get((name, 0, line), 0) / count for line in part.lines
        }
    return Start(parameters, amplitudes)
