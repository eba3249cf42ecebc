"""From a spectrum to its best fit: frame, absorption, growth, pruning, and the final fit on fine bins."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from quasarfit.engine.fit import Fit, Target
from quasarfit.engine.problem import Job
from quasarfit.engine.routing import REFINED, Choice
from quasarfit.model import Model
from quasarfit.pipeline.frame import anchored_redshift, first_fit, framed_fit
from quasarfit.prepare.observation import Observation
from quasarfit.select.challenge import challenge
from quasarfit.select.grow import SEARCH_TOLERANCE, Record, grow
from quasarfit.select.mismatch import trust
from quasarfit.select.outliers import outliers, sharp_spikes
from quasarfit.select.prune import needless_continua, prune_lines
from quasarfit.select.troughs import Trough, covering, find_troughs
from quasarfit.settings import Settings
from quasarfit.spectrum import Pixel

FIRST_DEPTH, DEPTH = 0.22, 0.13  # of a trough under the one-Gaussian fit, and under the grown one
REOPENS = 15.0  # a minimum this much better may want other components
WORTH_A_REFIT = 60.0  # outliers with less chi-square than this can wait for the final fit
WORTH_REWEIGHTING = 0.04  # and so can a smaller mean change in the weights
MAX_TROUGH_ROUNDS = 4
MAX_REWEIGHTINGS = 8

Mask = NDArray[np.bool_]


class Found(NamedTuple):
    fit: Fit
    record: Record
    troughs: list[Trough]
    first: Fit | None = None  # with select="wavelet", the fit that was judged
    wavelet: dict[str, Any] | None = None


def find_fit(observation: Observation, settings: Settings) -> Job[Found]:
    model, record, selecting = settings.model, Record(), settings.selection == "auto"
    fit, spikes = yield from rough_fit(observation, model, record)
    if model.refine_redshift and observation.z and (z := anchored_redshift(fit)):
        fit = yield from first_fit(fit.target.observation.marked(spikes, Pixel.CLIPPED), model, z)
        fit, _ = yield from clean(fit, spikes, FIRST_DEPTH)
    fit = yield from grow(fit, record, selecting)
    grown, fit = fit, (yield from challenge(fit))
    if fit.chi2 < grown.chi2 - REOPENS:
        fit = yield from grow(fit, record, selecting)
        if fit.choice != grown.choice:
            fit = yield from challenge(fit)
    if selecting:
        fit = yield from prune_lines(fit, record)
    fit, troughs = yield from clean(
        fit, spikes, DEPTH, final={REFINED: int(selecting and model.refine_shapes)}
    )
    if selecting and (dropped := needless_continua(fit, record)):
        record.dropped, record.before_dropping = set(dropped), fit.start
        fit = yield from fit.refit(dropped)
    if model.loss == "logcosh":
        fit = yield from minimise_logcosh(fit)
    return Found(fit, record, troughs)


def rough_fit(observation: Observation, model: Model, record: Record) -> Job[tuple[Fit, Mask]]:
    """One copy of each component, in the right frame and around plain damage; and the sharp spikes."""
    spikes = sharp_spikes(observation) if model.clip else np.zeros(len(observation.x), bool)
    fit = yield from framed_fit(observation.marked(spikes, Pixel.CLIPPED), model, record)
    fit, _ = yield from clean(fit, spikes, FIRST_DEPTH)
    return fit, spikes


def clean(fit: Fit, spikes: Mask, depth: float, final: Choice | None = None) -> Job[tuple[Fit, list[Trough]]]:
    """Mark troughs and outliers afresh and fit again. A trough pulls the fit down, so it shows by degrees.

    With `final`, the last fit is on the fine bins, and with those changes to the choice.
    """
    model, scope = fit.layout.model, fit.target.scope
    troughs: list[Trough] = []
    for remaining in reversed(range(MAX_TROUGH_ROUNDS)):
        before = observation = fit.target.observation
        if model.troughs:
            troughs = find_troughs(fit, min(depth, DEPTH) if troughs else depth)
            observation = observation.marked(spikes, Pixel.CLIPPED).marked(
                covering(observation, troughs), Pixel.TROUGH
            )
        if model.clip:
            observation = observation.marked(spikes | outliers(fit.on(observation)), Pixel.CLIPPED)
        if _too_little_left(observation, before):
            observation, troughs = before, []
        moved = np.count_nonzero((observation.pixels == Pixel.TROUGH) != (before.pixels == Pixel.TROUGH))
        last = not remaining or moved <= max(5, 0.08 * np.count_nonzero(observation.pixels == Pixel.TROUGH))
        observation = replace(observation, trust=trust(fit))
        untrusted = np.mean(np.abs(observation.trust - before.trust)) > WORTH_REWEIGHTING
        if final is not None and last:
            fit = yield from Target.of(observation, scope, final=True).fit({**fit.choice, **final}, fit.start)
        elif moved or untrusted or _chi2_of(fit, observation.used != before.used) > WORTH_A_REFIT:
            fit = yield from Target.of(observation, scope, final=False).fit(
                fit.choice, fit.start, SEARCH_TOLERANCE
            )
        if last:
            break
    return fit, troughs


def _chi2_of(fit: Fit, pixels: Mask) -> float:
    if not pixels.any():  # spares drawing the model
        return 0.0
    observation = fit.target.observation
    return float(np.sum((observation.y - fit.model)[pixels] ** 2 / observation.variance[pixels]))


def _too_little_left(observation: Observation, before: Observation) -> bool:
    return bool(observation.used.sum() < max(30, 0.3 * before.used.sum()))


def minimise_logcosh(fit: Fit) -> Job[Fit]:
    """Reweighting each pixel by tanh(r) / r lowers the sum of log cosh(r) at every round."""
    observation, loss = fit.target.observation, np.inf
    for _ in range(MAX_REWEIGHTINGS):
        r = np.abs(observation.y - fit.model) * np.sqrt(observation.ivar) * observation.noise_scale + 1e-9
        previous, loss = loss, np.sum(np.logaddexp(r, -r) - np.log(2))
        if previous - loss < 1e-3 * loss:
            break
        target = Target.of(observation, fit.target.scope, final=True, reweighting=np.tanh(r) / r)
        fit = yield from target.solve(fit.layout, target.problem(fit.layout, fit.start, SEARCH_TOLERANCE))
    return fit
