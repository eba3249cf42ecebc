import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import lsq_linear

from quasarfit.engine.amplitudes import solve_nonnegative

ROWS, COLUMNS = 120, 24
solve = jax.jit(solve_nonnegative)


def design_of(kind, rng):
    if kind == "random":
        return rng.standard_normal((ROWS, COLUMNS))
    x = np.linspace(0, 1, ROWS)[:, None]
    lines = np.exp(-0.5 * ((x - rng.random(COLUMNS)) / rng.uniform(0.01, 0.3, COLUMNS)) ** 2)
    return lines * 10 ** rng.uniform(-2, 2, COLUMNS) if kind == "scaled" else lines


@settings(max_examples=150)
@given(
    st.integers(0, 2**32), st.sampled_from(["random", "blended", "scaled"]), st.integers(0, 2), st.booleans()
)
def test_amplitudes_reach_the_bounded_least_squares_minimum(seed, kind, n_signed, warm):
    rng = np.random.default_rng(seed)
    design = design_of(kind, rng)
    data = design @ (rng.normal(3, 6, COLUMNS) / design.max(axis=0)) + rng.standard_normal(ROWS)
    ridge = np.diag(np.sqrt(2e-6) * np.linalg.norm(design, axis=0))
    design, data = np.vstack([design, ridge]), np.append(data, np.zeros(COLUMNS))
    signed, start = np.arange(COLUMNS) < n_signed, warm & (rng.random(COLUMNS) < 0.5)
    with jax.enable_x64(True):
        found, free, factor = map(np.asarray, solve(design.T @ design, design.T @ data, start, signed))

    scale = np.linalg.norm(design, axis=0)
    best = lsq_linear(design / scale, data, (np.where(signed, -np.inf, 0), np.inf), "bvls", max_iter=1000)
    assert np.all(found[~signed] >= 0)
    assert np.sum((design @ found - data) ** 2) == pytest.approx(2 * best.cost, abs=0.02)
    block = np.ix_(free, free)
    assert (factor @ factor.T)[block] == pytest.approx((design.T @ design)[block], rel=1e-8, abs=1e-8)
