"""The first fit, in the frame of the redshift that the spectrum supports."""

from dataclasses import replace
from math import exp

import numpy as np

from quasarfit.engine.fit import Fit, Target
from quasarfit.engine.layout import full_choice
from quasarfit.engine.linear import Linearised
from quasarfit.engine.problem import Job
from quasarfit.engine.scope import make_scope
from quasarfit.errors import FitError
from quasarfit.model import Model
from quasarfit.physics.constants import C_KMS
from quasarfit.prepare.filters import median, running_median
from quasarfit.prepare.observation import Observation, reframe
from quasarfit.select.grow import SEARCH_TOLERANCE, Record
from quasarfit.select.redshift import guess_redshifts
from quasarfit.spectrum import Pixel

NEAR_THRESHOLD = 12.0
FAR_THRESHOLD = 60.0
SAME_LINES_KMS = 9000.0  # up to here the same lines are meant, as when a trough has misled a pipeline
ANCHOR_KMS = 1100.0
RUNNER_UP_THRESHOLD = 25.0
EXPLAINED = 0.5  # share of the misfit at the given redshift that another must remove to replace it
LINE_THRESHOLD = 16.0  # and it needs two lines this plain
BASELINE_KMS = 40_000.0
BLOCK = 4  # pixels summed when fits are compared


def first_fit(observation: Observation, model: Model, z: float) -> Job[Fit]:
    """One copy of each component, and no outflow yet."""
    spikes = observation.pixels == Pixel.CLIPPED
    observation = reframe(observation, model, z).marked(spikes, Pixel.CLIPPED)
    scope = make_scope(model, observation)
    choice = full_choice(scope.coverage)
    for name in scope.coverage.lines_of:
        part = model.components[name]
        choice[name] = min(part.most, 1) if part.kind in ("broad", "narrow") else 0
    return Target.of(observation, scope, final=False).fit(choice, tolerance=SEARCH_TOLERANCE)


def _same_lines(fit: Fit, other: Fit) -> bool:
    return bool(abs(fit.target.observation.x[0] - other.target.observation.x[0]) < SAME_LINES_KMS)


def _advantage(fit: Fit, over: Fit) -> tuple[float, float]:
    """How much better `fit` is in chi-square by its own scatter, and the share of the other's excess
    chi-square that this is. Where one takes pixels for forest, it is held to a smooth line through them."""
    first, second = fit.target.observation, over.target.observation
    # Between near redshifts the pixels in dispute are the flank of Lyα, which no smooth line follows.
    either = first.used & second.used if _same_lines(fit, over) else first.used | second.used
    ivar = either / first.variance
    baseline = np.zeros_like(ivar)
    baseline[either] = running_median(first.y[either], int(BASELINE_KMS / median(np.diff(first.x))) | 1)
    models = (np.where(one.target.observation.used, one.model, baseline) for one in (fit, over))
    starts = np.arange(0, len(ivar), BLOCK)
    weight, *sums = np.add.reduceat([ivar, *(ivar * (first.y - model) for model in models)], starts, 1)
    own, other = (np.sum(total[weight > 0] ** 2 / weight[weight > 0]) for total in sums)
    count = max(np.count_nonzero(weight), 1)
    return float((other - own) / max(1, own / count)), float(
        (other - own) / max(other - count, other - own, 1)
    )


def _plain_lines(fit: Fit) -> int:
    linear, strongest = (
        Linearised(fit),
        sorted(fit.layout.profiles.values(), key=lambda s: -np.sum(fit.weighted(s) ** 2)),
    )
    needed = LINE_THRESHOLD * np.median(fit.excess)
    return sum(
        bool(linear.cost_of_losing(fit.layout.wiring.column[slots].tolist(), []) > needed)
        for slots in strongest[:4]
    )


def _fits_at(observation: Observation, model: Model, redshifts: list[float]) -> Job[list[Fit]]:
    fits = []
    for z in redshifts:
        try:
            fits.append((yield from first_fit(observation, model, z)))
        except FitError:  # the model's range holds no data at this redshift
            continue
    return fits


def anchored_redshift(fit: Fit) -> float | None:
    """The redshift of Mg II or C III], if the frame is far from it and rests on nothing better.

    Troughs push Lyα and C IV to the red, and with them any match of the whole pattern of lines.
    """
    profiles = fit.layout.profiles
    narrow = fit.weighted([i for (_, broad), slots in profiles.items() if not broad for i in slots])
    if narrow @ narrow > 4 * LINE_THRESHOLD or "host" in fit.layout.slots_of:
        return None
    for line in ("mgii", "ciii"):
        if np.sum(fit.weighted(slots := profiles.get((line, True), [])) ** 2) > 10 * LINE_THRESHOLD:
            velocity = fit.kinematics(slots[0])[0]
            z = (1 + fit.target.observation.z) * exp(velocity / C_KMS) - 1
            return z if abs(velocity) > ANCHOR_KMS else None
    return None


def framed_fit(observation: Observation, model: Model, record: Record) -> Job[Fit]:
    if not model.refine_redshift or observation.z == 0:
        return (yield from first_fit(observation, model, observation.z))
    guesses = guess_redshifts(observation)
    fit = yield from first_fit(observation, model, guesses.snapped)
    for other in (yield from _fits_at(observation, model, guesses.near)):
        # Broad lines can slide to meet a wrong redshift, which then shows only in their priors.
        gain = _advantage(other, fit)[0] + (fit.solution.loss - fit.chi2) - (other.solution.loss - other.chi2)
        if record.decide(f"redshift {other.target.observation.z:.4f}", gain, NEAR_THRESHOLD):
            fit = other
    others = yield from _fits_at(observation, model, guesses.far)
    if not others:
        return fit
    best = others[0]
    for other in others[1:]:
        best = other if _advantage(other, best)[0] > 0 else best
    gain, explained = _advantage(best, fit)
    if not record.decide(f"redshift {best.target.observation.z:.4f}", gain, FAR_THRESHOLD):
        return fit
    unique = all(_advantage(best, other)[0] > RUNNER_UP_THRESHOLD for other in others if other is not best)
    if _same_lines(best, fit):
        return best
    clear = unique and explained > EXPLAINED and _plain_lines(best) >= 2
    chosen = best if clear else fit
    flags = chosen.target.observation.flags | {"z_replaced" if clear else "z_doubtful"}
    return chosen.on(replace(chosen.target.observation, flags=flags))
