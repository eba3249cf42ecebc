"""The weighted columns and the model's derivatives, which JAX takes from `columns`."""

from functools import reduce

import jax
import jax.numpy as jnp
from jax import Array

from quasarfit.engine.columns import continuum_factor, host_factor, line_values, physical, template_values
from quasarfit.engine.problem import CONTINUUM_PARAMETERS, Axis, Problem
from quasarfit.engine.profiles import PARAMETERS, Shapes
from quasarfit.model.banks import Bank


def jacobian(problem: Problem, banks: tuple[Bank, ...], shapes: Shapes, theta: Array, raw: Array) -> Array:
    """(R + P + 1, N): the raw columns, d model / d theta for raw amplitudes `raw`, and the residual."""
    axis, wiring = problem.axis, problem.wiring
    dtype = axis.x.dtype
    q_continuum, q_rows = (q.astype(dtype) for q in physical(jnp, wiring, theta))
    raw = raw.astype(dtype)
    routes = jax.nn.one_hot(wiring.index, len(theta), dtype=dtype)  # (Q, P)
    row_routes = routes[len(CONTINUUM_PARAMETERS) :].reshape(-1, len(PARAMETERS), len(theta))

    used = len(axis.basis)
    level = (raw[:used, None] * axis.basis).sum(axis=0)
    factor, linear = jax.linearize(lambda q: continuum_factor(jnp, axis, q), q_continuum)
    blocks = [axis.basis * factor]
    identity = jnp.eye(len(q_continuum), dtype=dtype)
    slopes = [jax.vmap(linear)(identity) * level]
    targets = [routes[: len(CONTINUUM_PARAMETERS)]]

    for f, (bank, envelope) in enumerate(zip(banks, axis.envelopes, strict=True)):
        is_host = shapes.host and f == len(banks) - 1
        hermite = is_host and shapes.stellar_hermite
        if is_host:
            factor, tilted = jax.linearize(lambda q: host_factor(jnp, axis, q), q_continuum)
            envelope = envelope * factor
        free = 4 if hermite else 2
        values, linear = jax.linearize(
            lambda q, bank=bank, hermite=hermite: template_values(jnp, bank, axis, q, hermite), q_rows[f]
        )
        blocks.append(values * envelope)
        scaled = raw[used : used + len(blocks[-1]), None] * envelope
        used += len(blocks[-1])
        if is_host:
            slopes[0] += jax.vmap(tilted)(identity) * ((values * scaled).sum(axis=0) / factor)
        directions = jnp.eye(len(PARAMETERS), dtype=dtype)
        slopes += [(linear(directions[k]) * scaled).sum(axis=0)[None] for k in range(free)]
        targets.append(row_routes[f, :free])

    derivative = jnp.concatenate(targets).T @ jnp.concatenate(slopes)
    q_lines, line_routes = q_rows[len(banks) :], row_routes[len(banks) :] * raw[used:, None, None]
    cut = shapes.plain_from
    parts = [(slice(cut), shapes), (slice(cut, None), shapes._replace(hermite=False))]
    for slots, own in parts if cut else [(slice(None), shapes)]:
        values, slope = _lines(axis, wiring.centre[slots], q_lines[slots], line_routes[slots], own)
        blocks.append(values)
        derivative += slope

    columns = jnp.concatenate(blocks)
    return jnp.concatenate([columns, derivative, (problem.data - raw @ columns)[None]]) * problem.weight


def _lines(axis: Axis, centre: Array, q_rows: Array, routes: Array, shapes: Shapes) -> tuple[Array, Array]:
    """The lines' columns, and d their sum / d theta. routes: (E, 5, P), scaled by the amplitudes."""
    q = tuple(q_rows[:, k, None] for k in range(len(PARAMETERS)))
    values, linear = jax.linearize(lambda *q: line_values(jnp, axis, centre, q, shapes), *q)
    free = (0, 1, *((2, 3) if shapes.hermite else ()), *((4,) if shapes.voigt else ()))
    slopes = (linear(*(jnp.full_like(q[0], j == k) for j in range(len(PARAMETERS)))) for k in free)
    return values, reduce(jnp.add, (routes[:, k].T @ slope for k, slope in zip(free, slopes, strict=True)))
