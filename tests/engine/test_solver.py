"""The compiled solver against SciPy's minimum of the reference model."""

from functools import cache

import numpy as np
import pytest
from engine.reference import C_KMS, FWHM, blurred, gauss, gauss_hermite, velocity
from scipy.optimize import least_squares

from quasarfit.engine import executor
from quasarfit.engine.fit import Target
from quasarfit.engine.layout import full_choice
from quasarfit.engine.problem import Status
from quasarfit.engine.scope import make_scope
from quasarfit.errors import FitError
from quasarfit.model import load_model
from quasarfit.prepare.observation import observe
from quasarfit.spectrum import Spectrum

WAVE = np.geomspace(4500, 5300, 512)
BLUR = np.linspace(80, 60, len(WAVE))
NOISE = 0.02
MODEL = {
    "continuum": {"slope": {"start": -1.5, "prior": 0.2}},
    "ratios": [{"line": "oiii4959", "to": "oiii5007", "ratio": 0.335}],
    "components": {
        "broad": {"kind": "broad", "lines": ["hbeta", "heii4686"], "profile": "gauss_hermite"},
        "narrow": {"kind": "narrow", "lines": ["oiii5007", "oiii4959", "hbeta"]},
        "wing": {
            "kind": "outflow",
            "lines": ["oiii5007", "oiii4959"],
            "fwhm": {"start": 700, "min": 600, "max": 1000},
            "tie_velocity": "narrow",
        },
        "unused": {"kind": "broad", "lines": ["civ"], "profile": "voigt"},
    },
}
# Each unknown of the reference: the engine's key, the truth, and the bounds.
PARAMETERS = [
    (("continuum", 0, "slope"), -1.2, -5, 4),
    (("broad", 0, "velocity"), 300, -6000, 6000),
    (("broad", 0, "log_sigma"), np.log(3000 / FWHM), 6, 9),
    (("broad", 0, "h3"), 0.06, -0.2, 0.2),
    (("broad", 0, "h4"), 0.08, -0.2, 0.2),
    (("narrow", 0, "velocity"), -70, -800, 800),
    (("narrow", 0, "log_sigma"), np.log(300 / FWHM), 4, 6),
    (
        ("wing", 0, "log_sigma"),
        np.log(1300 / FWHM),
        np.log(600 / FWHM),
        np.log(1000 / FWHM),
    ),  # past its bound
]
AMPLITUDES = [
    (("continuum", 0, ""), 1.0),
    (("broad", 0, "hbeta"), 4.0),
    (("broad", 0, "heii4686"), -0.3),  # absorption, which must come out as 0
    (("narrow", 0, "oiii5007"), 1.0),
    (("narrow", 0, "hbeta"), 0.15),
    (("wing", 0, "oiii5007"), 0.8),
]
TRUTH = np.array([row[1] for row in (*PARAMETERS, *AMPLITUDES)])


def reference(unknowns):
    """lambda f_lambda; a line's amplitude is its area in units of 1000 km/s."""
    slope, v_broad, s_broad, h3, h4, v_narrow, s_narrow, s_wing, *amplitudes = unknowns

    def broad(centre):
        v = velocity(WAVE, centre) - v_broad
        return 1000 * blurred(lambda v: gauss_hermite(v, np.exp(s_broad), h3, h4), v, BLUR, 15)

    def narrow(centre, log_sigma):
        return 1000 * gauss(velocity(WAVE, centre) - v_narrow, np.hypot(np.exp(log_sigma), BLUR))

    columns = [
        (WAVE / np.sqrt(WAVE[0] * WAVE[-1])) ** (slope + 1),
        broad(4862.68),
        broad(4687.02),
        narrow(5008.24, s_narrow) + 0.335 * narrow(4960.30, s_narrow),
        narrow(4862.68, s_narrow),
        narrow(5008.24, s_wing) + 0.335 * narrow(4960.30, s_wing),
    ]
    return np.array(amplitudes) @ columns


@cache
def solved(seed):
    y = reference(TRUTH) + NOISE * np.random.default_rng(seed).standard_normal(len(WAVE))
    spectrum = Spectrum(1.2 * WAVE, y / WAVE, (WAVE / NOISE) ** 2, 0.2, BLUR, ebv=0.0)
    observation = observe(spectrum, model := load_model(MODEL))
    scope = make_scope(model, observation)
    target = Target.of(observation, scope, final=True)
    assert target.bins.filled == len(WAVE)
    return executor.run(target.fit(full_choice(scope.coverage), tolerance=1e-3))


def unknowns_of(fit):
    named = fit.start.parameters | fit.start.amplitudes
    return np.array([named[row[0]] for row in (*PARAMETERS, *AMPLITUDES)])


def residuals(unknowns, observation):
    return np.append(
        (observation.y - reference(unknowns)) * np.sqrt(observation.ivar), (unknowns[0] + 1.5) / 0.2
    )


def test_model_values_residuals_and_loss_are_those_of_the_reference():
    fit = solved(0)
    observation, unknowns = fit.target.observation, unknowns_of(fit)
    assert observation.x == pytest.approx(C_KMS * np.log(WAVE / 3000))
    assert fit.model == pytest.approx(reference(unknowns), abs=3e-4)
    expected = residuals(unknowns, observation)
    assert fit.solution.residual[: len(WAVE)] == pytest.approx(expected[:-1], abs=0.02)
    assert not fit.solution.residual[len(WAVE) :].any()
    assert float(fit.solution.loss) == pytest.approx(expected @ expected, abs=0.1)


@pytest.mark.parametrize("seed", range(4))
def test_a_cold_start_reaches_the_minimum_that_scipy_finds_from_the_truth(seed):
    fit = solved(seed)
    low = np.array([row[2] for row in PARAMETERS] + [0] * len(AMPLITUDES))
    high = np.array([row[3] for row in PARAMETERS] + [np.inf] * len(AMPLITUDES))
    start, arguments = np.clip(TRUTH, low + 1e-3, high - 1e-3), (fit.target.observation,)
    best = least_squares(residuals, start, bounds=(low, high), x_scale="jac", args=arguments, ftol=1e-12)
    errors = np.sqrt(np.diag(np.linalg.inv(best.jac.T @ best.jac)))
    found = unknowns_of(fit)
    assert fit.solution.status == Status.CONVERGED
    assert np.sum(residuals(found, *arguments) ** 2) == pytest.approx(2 * best.cost, abs=0.02)
    assert np.all(np.abs(found - best.x) < 0.1 * errors)
    assert found[len(PARAMETERS) - 1] == pytest.approx(high[len(PARAMETERS) - 1], abs=1e-4)
    assert fit.start.amplitudes["broad", 0, "heii4686"] == 0


def test_running_out_of_steps_is_reported():
    fit = solved(0)
    short = executor.run(fit.target.fit(fit.choice, max_steps=2))
    assert short.solution.status == Status.OUT_OF_STEPS
    assert short.solution.loss > fit.solution.loss + 1


def test_data_that_overflow_are_an_error_and_not_a_result():
    fit = solved(0)
    with pytest.raises(FitError, match="overflowed"):
        executor.run(fit.redo(data=np.full_like(fit.problem.data, np.inf)))
