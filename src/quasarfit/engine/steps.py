"""Bounded Levenberg-Marquardt steps in the nonlinear parameters, with the amplitudes projected out.

Columns and their Gram matrix are single precision; the small matrices are double. Each evaluation solves
for a correction to the last amplitudes, from their explicit residual, so rounding in the Gram matrix (and
the ridge that guards against it) can slow a step but does not move the minimum.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.scipy.linalg import cho_solve, solve_triangular

from quasarfit.engine.amplitudes import masked_factor, solve_nonnegative
from quasarfit.engine.jacobian import jacobian
from quasarfit.engine.problem import Priors, Problem, Solution, Status
from quasarfit.engine.profiles import Shapes
from quasarfit.model.banks import Bank

RIDGE = 2e-6
FIRST_DAMPING = 1.0  # in chi-square per (reach)²
MAX_DAMPING = 1e9
HOPELESS = 0.15  # a step that promises to close less of the gap to the loss to beat


class Point(NamedTuple):
    """A value of theta, its best amplitudes, and the quadratic model of the loss around it."""

    theta: Array
    amplitudes: Array
    loss: Array
    curvature: Array  # (P, P) the Schur complement
    descent: Array  # (P,) minus half the gradient
    settled: Array  # whether the derivatives were taken with nearly these amplitudes


class State(NamedTuple):
    best: Point
    trial: Array  # theta to evaluate next
    promised: Array  # the gain that the quadratic model expects there
    damping: Array
    solution: Solution  # the last evaluation; a fit only ends on one that it accepts


def _products(rows: Array) -> Array:
    """rows @ rows.T, with a quarter of the work saved by symmetry."""
    half = len(rows) // 32 * 16
    upper = jnp.matmul(rows[:half], rows[:half].T, precision="highest")
    lower = jnp.matmul(rows[half:], rows.T, precision="highest")
    return jnp.concatenate([jnp.concatenate([upper, lower[:, :half].T], axis=1), lower])


def evaluate(
    problem: Problem, banks: tuple[Bank, ...], shapes: Shapes, theta: Array, guess: Array
) -> tuple[Point, Array, Array, Array]:
    """The point at `theta`, with its residual, Jacobian and Gram matrix."""
    wiring, priors = problem.wiring, problem.priors
    n, p = len(guess), len(theta)
    rows = jacobian(problem, banks, shapes, theta, wiring.weight * guess[wiring.column])
    products = _products(rows).astype(theta.dtype)
    column = jnp.concatenate([wiring.column, n + jnp.arange(p + 1, dtype=wiring.column.dtype)])
    weight = jnp.concatenate([wiring.weight, jnp.ones(p + 1)])
    half = jnp.zeros_like(products).at[column].add(weight[:, None] * products)
    gram = jnp.zeros_like(products).at[column].add(weight[:, None] * half.T)

    ridge = RIDGE * jnp.diag(gram)[:-1]
    own = gram[:n, :n] + jnp.diag(ridge[:n])
    target = gram[:n, -1] + own @ guess + priors.amplitude_vector
    amplitudes, free, factor = solve_nonnegative(
        own + priors.amplitude_matrix, target, guess > 0, wiring.signed
    )
    change = amplitudes - guess
    raw_change = jnp.concatenate([wiring.weight * change[wiring.column], jnp.zeros(p + 1)])
    residual = rows[-1] - raw_change.astype(rows.dtype) @ rows

    pull = priors.theta_vector - priors.theta_matrix @ theta
    penalty = priors.constant - theta @ (pull + priors.theta_vector)
    penalty += amplitudes @ (priors.amplitude_matrix @ amplitudes - 2 * priors.amplitude_vector)
    loss = jnp.sum(residual.astype(theta.dtype) ** 2) + penalty

    mixed = gram[:n, n:-1]
    projected = solve_triangular(factor, jnp.where(free[:, None], mixed, 0), lower=True)
    curvature = gram[n:-1, n:-1] + jnp.diag(ridge[n:]) - projected.T @ projected + priors.theta_matrix
    descent = gram[n:-1, -1] - change @ mixed + pull
    # A component that has just switched on had no derivative in this evaluation.
    settled = jnp.sum(jnp.where(guess == 0, change**2 * jnp.diag(own), 0)) < 1e3 * problem.tolerance
    return Point(theta, amplitudes, loss, curvature, descent, settled), residual, rows, gram[:-1, :-1]


def propose(point: Point, priors: Priors, damping: Array) -> tuple[Array, Array]:
    """The next theta within the bounds, and the gain expected there."""
    theta, descent = point.theta, point.descent
    free = ~(((theta <= priors.low) & (descent <= 0)) | ((theta >= priors.high) & (descent >= 0)))
    damped = point.curvature + jnp.diag(damping / priors.reach**2)
    step = cho_solve((masked_factor(damped, free), True), jnp.where(free, descent, 0))
    step /= jnp.maximum(1, jnp.max(jnp.abs(step) / priors.reach) / 1.5)
    trial = jnp.clip(theta + step, priors.low, priors.high)
    return trial, 2 * descent @ step - step @ point.curvature @ step


def begin(problem: Problem) -> State:
    n, p, pixels = len(problem.amplitudes), len(problem.theta), problem.data
    theta = jnp.clip(problem.theta, problem.priors.low, problem.priors.high)
    infinite = jnp.asarray(jnp.inf, theta.dtype)
    best = Point(theta, problem.amplitudes, infinite, jnp.zeros((p, p)), jnp.zeros(p), jnp.asarray(False))
    rows, gram = jnp.zeros((n + p + 1, len(pixels)), pixels.dtype), jnp.zeros((n + p, n + p))
    solution = Solution(theta, best.amplitudes, infinite, pixels, rows, gram, jnp.int32(0), jnp.int32(0))
    return State(best, theta, infinite, jnp.asarray(FIRST_DAMPING, theta.dtype), solution)


def step(problem: Problem, banks: tuple[Bank, ...], shapes: Shapes, state: State) -> State:
    point, residual, rows, gram = evaluate(problem, banks, shapes, state.trial, state.best.amplitudes)
    gain = state.best.loss - point.loss
    repeated = jnp.all(state.trial == state.best.theta)
    accepted = (gain > -0.1 * problem.tolerance) | repeated
    best = jax.tree.map(lambda new, old: jnp.where(accepted, new, old), point, state.best)

    quality = gain / state.promised
    # After a failure, the damping must be felt even by the stiffest direction of the step that failed.
    length = jnp.sum(((state.trial - state.best.theta) / problem.priors.reach) ** 2)
    raised = jnp.maximum(3 * state.damping, state.promised / jnp.maximum(length, 1e-12))
    damping = jnp.where(quality > 0.6, state.damping / 5, jnp.where(quality > 0.2, state.damping, raised))
    damping = jnp.where(repeated, state.damping, jnp.clip(damping, 0.02, MAX_DAMPING))
    trial, promised = propose(best, problem.priors, damping)

    steps = state.solution.steps + 1
    # The worse a fit, the less a unit of chi-square means.
    tolerance = problem.tolerance * jnp.maximum(1, best.loss / len(residual))
    tolerance = jnp.maximum(tolerance, HOPELESS * (best.loss - problem.to_beat))
    converged = best.settled & (promised < tolerance) & (~accepted | repeated | (gain < 100 * tolerance))
    ending = converged | (steps >= problem.max_steps)
    status = jnp.where(converged, Status.CONVERGED, Status.OUT_OF_STEPS)
    status = jnp.where(ending & accepted, status, Status.RUNNING)
    status = jnp.where(jnp.isfinite(best.loss), status, Status.NOT_FINITE).astype(jnp.int32)
    trial = jnp.where(ending | ~best.settled | ~jnp.isfinite(promised), best.theta, trial)
    solution = Solution(point.theta, point.amplitudes, point.loss, residual, rows, gram, steps, status)
    return State(best, trial, promised, damping, solution)


def advance(problem: Problem, banks: tuple[Bank, ...], state: State, until: Array, shapes: Shapes) -> State:
    """Step until the fit ends or has taken `until` steps."""
    return jax.lax.while_loop(
        lambda s: (s.solution.status == Status.RUNNING) & (s.solution.steps < until),
        lambda s: step(problem, banks, shapes, s),
        state,
    )


def last_step(problem: Problem) -> Array:
    """A fit that is out of steps may take two more, to end on its best point."""
    return problem.max_steps + 2


def solve(problem: Problem, banks: tuple[Bank, ...], shapes: Shapes) -> Solution:
    return advance(problem, banks, begin(problem), last_step(problem), shapes).solution
