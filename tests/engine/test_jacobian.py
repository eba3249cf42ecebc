"""Every derivative of a model that has every kind of parameter, against finite differences."""

import jax
import numpy as np
import pytest

from quasarfit.engine.fit import COLD, Fit, Target
from quasarfit.engine.jacobian import jacobian
from quasarfit.engine.layout import full_choice, make_layout
from quasarfit.engine.problem import Solution
from quasarfit.engine.render import render
from quasarfit.engine.scope import make_scope
from quasarfit.model import load_model
from quasarfit.prepare.observation import observe as prepare
from quasarfit.simulate import Source, observe

MODEL = {
    "continuum": {"kind": "broken", "curvature": [0.1, 0.1, 0.1], "reddening": {"min": 0, "max": 1}},
    "iron": {"flexibility": 0.2},
    "balmer": {"tie_fwhm": "iron"},
    "host": {"hermite": 0.2, "tilt": {"min": -1, "max": 1}, "bend": [0.1, 0.1]},
    "ratios": [{"line": "oiii4959", "to": "oiii5007", "ratio": 0.335}],
    "components": {
        "broad": {"kind": "broad", "lines": ["hbeta", "hgamma"], "profile": "gauss_hermite", "count": 2},
        "red": {"kind": "broad", "lines": ["halpha"], "profile": "voigt", "tie_velocity": "broad"},
        "wind": {"kind": "wind", "lines": ["heii4686"], "profile": "lorentzian"},
        "narrow": {"kind": "narrow", "lines": ["oiii5007", "oiii4959"], "tie_velocity": "host"},
    },
}


@pytest.fixture(scope="module")
def point():
    """The engine's rows at a random point, in double precision, and the NumPy model of theta."""
    model, rng = load_model(MODEL), np.random.default_rng(0)
    observation = prepare(observe(Source()).spectrum, model)
    target = Target.of(observation, make_scope(model, observation), final=False)
    layout = make_layout(target.scope.coverage, full_choice(target.scope.coverage))
    axis = target.scope.axis(target.bins.x, target.bins.blur_var, np.float64)
    problem = target.problem(layout, COLD)._replace(axis=axis)
    priors = problem.priors
    theta = np.clip(
        problem.theta + priors.reach * rng.uniform(0.1, 0.6, layout.size), priors.low, priors.high
    )
    amplitudes = rng.uniform(0.1, 1, len(layout.keys))

    def weighted_model(theta):
        fit = Fit(target, layout, problem, Solution(theta, amplitudes, *[None] * 6))
        return sum(render(fit.layout, axis, fit.raw, *fit.physical).values()) * problem.weight

    raw = layout.wiring.weight * amplitudes[layout.wiring.column]
    banks = tuple(family.bank for family in layout.coverage.families)
    with jax.enable_x64(True):
        rows = np.asarray(jax.jit(jacobian, static_argnums=2)(problem, banks, layout.shapes, theta, raw))
    return layout, problem, theta, raw, rows, weighted_model


def test_the_columns_add_up_to_the_numpy_model(point):
    _, problem, theta, raw, rows, weighted_model = point
    expected = weighted_model(theta)
    assert raw @ rows[: len(raw)] == pytest.approx(expected, rel=1e-6)
    assert rows[-1] == pytest.approx(problem.data * problem.weight - expected, abs=1e-6 * expected.max())


def test_each_derivative_matches_finite_differences(point):
    layout, problem, theta, raw, rows, weighted_model = point
    kinds = {free.key[2] for free in layout.free}
    assert kinds >= {
        "slope",
        "curve4",
        "reddening",
        "slope_change",
        "break",
        "tilt",
        "bend3",
        "h4",
        "lorentz",
    }
    for j, free in enumerate(layout.free):
        step = 1e-6 * problem.priors.reach[j] * np.eye(layout.size)[j]
        expected = (weighted_model(theta + step) - weighted_model(theta - step)) / (2 * step[j])
        assert np.linalg.norm(expected) > 0, free.key
        assert np.linalg.norm(rows[len(raw) + j] - expected) < 1e-4 * np.linalg.norm(expected), free.key
    assert not rows[len(raw) + len(layout.free) : -1].any()
