"""Non-negative least squares from the Gram matrix, by block principal pivoting (Kim & Park 2011)."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.scipy.linalg import cho_solve

MAX_PIVOTS = 400  # warm starts take 1 to 3; the worst of 600 cold, heavily blended problems took 163
PATIENCE = 2  # block exchanges without progress before falling back on single ones


class Pivoting(NamedTuple):
    following: Array  # (K,) the set to try next
    free: Array  # (K,) the set that `solution` and `factor` belong to
    solution: Array
    factor: Array  # (K, K) Cholesky factor of the free block, identity elsewhere
    wrong: Array
    fewest: Array
    patience: Array
    pivots: Array


def masked_factor(matrix: Array, free: Array) -> Array:
    masked = jnp.where(free[:, None] & free, matrix, jnp.eye(len(free), dtype=matrix.dtype))
    return jax.lax.linalg.cholesky(masked, symmetrize_input=False)


def solve_nonnegative(gram: Array, target: Array, free: Array, signed: Array) -> tuple[Array, Array, Array]:
    """Minimise a' gram a - 2 target' a with a >= 0 unless `signed`, starting from the set `free`.

    Returns the solution, its free set, and the Cholesky factor of that set's block.
    """
    slack = 1e-4 * jnp.sqrt(jnp.diag(gram))  # a column that would gain under 1e-8 in chi-square stays out
    order = jnp.arange(len(target))

    def pivot(state: Pivoting) -> Pivoting:
        free = state.following
        factor = masked_factor(gram, free)
        solution = cho_solve((factor, True), jnp.where(free, target, 0))
        violated = jnp.where(free, (solution < 0) & ~signed, target - gram @ solution > slack)
        wrong = violated.sum(dtype=jnp.int32)
        patience = jnp.where(wrong < state.fewest, PATIENCE, state.patience - 1)
        exchange = violated & ((patience >= 0) | (order == jnp.max(order * violated)))
        fewest = jnp.minimum(wrong, state.fewest)
        return Pivoting(free ^ exchange, free, solution, factor, wrong, fewest, patience, state.pivots + 1)

    many = jnp.int32(len(target) + 1)
    start = Pivoting(free | signed, free, target, gram, many, many, jnp.int32(PATIENCE), jnp.int32(0))
    end = jax.lax.while_loop(lambda state: (state.wrong > 0) & (state.pivots < MAX_PIVOTS), pivot, start)
    return jnp.where(signed, end.solution, jnp.maximum(end.solution, 0)), end.free, end.factor
