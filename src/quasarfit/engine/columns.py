"""The model's columns. `xp` is NumPy or jax.numpy, so the solver and the measurements share one model."""

from math import log
from types import ModuleType
from typing import Any

import numpy as np

from quasarfit.engine.problem import (
    AGN_PARAMETERS,
    CONTINUUM_PARAMETERS,
    HOST_PARAMETERS,
    LINE_UNIT_KMS,
    Axis,
    Wiring,
)
from quasarfit.engine.profiles import PARAMETERS, Shapes, hermite_series, profile
from quasarfit.model.banks import WIDTH_STEP, Bank
from quasarfit.physics.constants import C_KMS

BREAK_WIDTH = 0.01  # in ln(lambda): a rounded break has a derivative everywhere

# Weights of five shifted copies, TAP_SPACING sigma apart, that add moments 1 to 4 of He_n to a Gaussian.
TAP_SPACING = 0.5
TAPS = TAP_SPACING * np.arange(-2, 3)
TAP_WEIGHTS = np.linalg.inv(np.vander(TAPS, increasing=True).T) * np.array([1, 1, 2, 6, 24])


def physical(xp: ModuleType, wiring: Wiring, theta: Any) -> tuple[Any, Any]:
    """The CONTINUUM_PARAMETERS (..., 10), and those of each family, then each line (..., F + E, 5)."""
    padded = xp.concatenate([theta, xp.zeros_like(theta[..., :1])], axis=-1)
    q = wiring.offset + padded[..., wiring.index]
    n = len(CONTINUUM_PARAMETERS)
    return q[..., :n], q[..., n:].reshape((*q.shape[:-1], -1, len(PARAMETERS)))


def continuum_factor(xp: ModuleType, axis: Axis, q: Any) -> Any:
    """(..., N): what multiplies `axis.basis`."""
    past_break = (axis.x / C_KMS - q[..., 6:7]) / BREAK_WIDTH
    ramp = (past_break + xp.sqrt(past_break**2 + 1)) * (BREAK_WIDTH / 2)
    return xp.exp(q[..., :5] @ axis.features + q[..., 5:6] * ramp)


def host_factor(xp: ModuleType, axis: Axis, q: Any) -> Any:
    """(..., N): what multiplies the starlight."""
    return xp.exp(q[..., len(AGN_PARAMETERS) :] @ axis.features[: len(HOST_PARAMETERS)])


def _interpolate(xp: ModuleType, bank: Bank, x: Any, variance: Any) -> Any:
    """(N, T), linear in position and in log width. A template cannot be narrower than it comes."""
    n_widths, length, _ = bank.values.shape
    extra = xp.maximum(variance - bank.native_var, 0)
    w = xp.minimum(xp.log1p(extra / bank.floor_var) / (2 * log(WIDTH_STEP)), n_widths - 1.001)
    i = xp.clip((x - bank.x0) / bank.dx, 0, length - 1.01)
    w0, i0 = xp.floor(w), xp.floor(i)
    at = w0.astype(np.int32) * length + i0.astype(np.int32)
    rows = bank.values.reshape(n_widths * length, -1)
    a, b, c, d = (xp.take(rows, at + step, axis=0, mode="clip") for step in (0, 1, length, length + 1))
    along, across = (i - i0)[..., None], (w - w0)[..., None]
    narrow, wide = a + along * (b - a), c + along * (d - c)
    return narrow + across * (wide - narrow)


def template_values(xp: ModuleType, bank: Bank, axis: Axis, q: Any, hermite: bool) -> Any:
    """(T, N) for one set of PARAMETERS `q`."""
    x, variance = axis.x - q[0], xp.exp(2 * q[1]) + axis.blur_var
    if not hermite:
        return _interpolate(xp, bank, x, variance).T
    weights = TAP_WEIGHTS.astype(q.dtype) @ xp.stack([xp.ones_like(q[2]), *hermite_series(q[2], q[3])])
    shifted = x - TAPS.astype(q.dtype)[:, None] * xp.exp(q[1])
    return (weights[:, None, None] * _interpolate(xp, bank, shifted, variance)).sum(axis=0).T


def line_values(xp: ModuleType, axis: Axis, centre: Any, q: tuple[Any, ...], shapes: Shapes) -> Any:
    """(E, N) for PARAMETERS `q`, each (E, 1)."""
    return LINE_UNIT_KMS * profile(xp, axis.x - centre[:, None], q, axis.blur_var, shapes)
