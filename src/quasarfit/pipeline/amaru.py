"""AMARU's procedure: fit the simplest model, test its residuals, and refit with what they recommend."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from quasarfit.engine.fit import Fit
from quasarfit.engine.problem import Job
from quasarfit.engine.profiles import PARAMETERS
from quasarfit.model.lines import MAIN_LINES
from quasarfit.physics.velocity import to_wave
from quasarfit.pipeline.search import DEPTH, Found, clean, minimise_logcosh, rough_fit
from quasarfit.prepare.observation import Observation
from quasarfit.select import amaru_rules as rules
from quasarfit.select.amaru_models import fit_choice, model_choice, model_number
from quasarfit.select.grow import Record
from quasarfit.select.wavelet import PAPER_REGIONS, WaveletTest, judged_span, wavelet_test
from quasarfit.settings import Settings
from quasarfit.spectrum import Array, Pixel


def wavelet_fit(observation: Observation, settings: Settings) -> Job[Found]:
    model, record = settings.model, Record()
    rough, spikes = yield from rough_fit(observation, model, record)
    rough, troughs = yield from clean(rough, spikes, DEPTH)
    rough = rough.on(_unclipped(rough.target.observation, spikes))
    first = yield from _under_own_loss(fit_choice(rough, model_choice(rough)))

    judge = Judge(first.target.observation, settings.fc or model.fc, model.regions)
    test, shapes = judge.test(first), _shapes(first)
    advice = rules.recommend(test, **shapes, broad_regions=_broad_regions(first))
    choice = model_choice(first, advice.two_broad, advice.wind)
    final, score, restart = first, None, None
    if choice != first.choice:
        restart = rules.narrow_restart_kms(test, judge.wave, judge.flux, judge.curve(first), judge.good)
        second = yield from _under_own_loss(fit_choice(first, choice, restart))
        score = judge.score(first, second, test)
        final = second if score.accepted else first

    final_test = test if final is first else judge.test(final)
    details: dict[str, Any] = {
        "fc": judge.fc,
        "first": test.as_dict(),
        "final": None if final is first else final_test.as_dict(),
        "shapes": shapes,
        "rules": advice._asdict(),
        "recommendation": advice.model,
        "narrow_restart_kms": restart,
        "score": score.as_dict() if score else None,
        "final_model": model_number(first, final.choice),
        "comments": [*_unmet_advice(advice, model_number(first, choice)), *rules.comments(final_test)],
    }
    return Found(final, record, troughs, first, details)


def _unclipped(observation: Observation, spikes: np.ndarray) -> Observation:
    """Around the optical lines, outliers from so simple a fit are the structure that the test looks for."""
    wave, clipped = to_wave(observation.x), observation.pixels == Pixel.CLIPPED
    for low, high in (PAPER_REGIONS[name] for name in ("Hbeta", "OIII", "Halpha")):
        clipped &= spikes | (wave < low) | (wave > high)
    return observation.marked(clipped, Pixel.CLIPPED)


def _under_own_loss(job: Job[Fit]) -> Job[Fit]:
    fit = yield from job
    return (yield from minimise_logcosh(fit)) if fit.layout.model.loss == "logcosh" else fit


@dataclass(frozen=True, eq=False)
class Judge:
    """The spectrum as the wavelet step sees it: f_lambda on the original pixels, not divided by the noise."""

    observation: Observation
    fc: float
    regions: dict[str, tuple[float, float]]

    @cached_property
    def span(self) -> slice:
        return judged_span(self.observation.pixels)

    @cached_property
    def wave(self) -> Array:
        return to_wave(self.observation.x[self.span])

    @cached_property
    def good(self) -> np.ndarray:
        return self.observation.used[self.span]

    @cached_property
    def flux(self) -> Array:
        return self._f_lambda(self.observation.y)

    def _f_lambda(self, y: Array) -> Array:
        return y[self.span] * self.observation.unit / (self.wave * (1 + self.observation.z))

    def curve(self, fit: Fit) -> Array:
        return self._f_lambda(fit.model)

    def test(self, fit: Fit) -> WaveletTest:
        return wavelet_test(self.wave, self.flux - self.curve(fit), self.good, self.regions, self.fc)

    def score(self, first: Fit, second: Fit, test: WaveletTest) -> rules.Score:
        return rules.score_refit(
            self.wave,
            self.flux - self.curve(first),
            self.flux - self.curve(second),
            self.good,
            test.regions,
            first_parameters=len(first.layout.free),
            second_parameters=len(second.layout.free),
        )


def _shapes(fit: Fit) -> dict[str, float]:
    """What the rules need of a fit: the moments of the first main line in it, and [O III]'s width."""
    layout = fit.layout
    broad = [layout.profiles[line, True][0] for line in MAIN_LINES if (line, True) in layout.profiles]
    shapes = {
        name: float(fit.physical[1][layout.row(broad[0]), PARAMETERS.index(name)]) if broad else 0.0
        for name in ("h3", "h4")
    }
    core = layout.profiles.get(("oiii5007", False))
    return shapes | {"sigma_narrow_kms": fit.kinematics(core[0])[1] if core else 0.0}


def _broad_regions(fit: Fit) -> list[str]:
    """The paper's, and those of the user's that are named after another broad line."""
    others = {line for line, broad in fit.layout.profiles if broad}.difference(MAIN_LINES)
    return [*rules.BROAD_REGIONS, *(name for name in fit.layout.model.regions if name.lower() in others)]


def _unmet_advice(advice: rules.Recommendation, possible_model: int) -> list[str]:
    if advice.model == possible_model:
        return []
    return [f"{advice.name} is recommended, but the model has no component with a max_count for all of it."]
