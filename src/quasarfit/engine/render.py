"""A solution drawn on any pixels, part by part."""

import numpy as np
from numpy.typing import NDArray

from quasarfit.engine.columns import continuum_factor, host_factor, line_values, template_values
from quasarfit.engine.layout import Layout
from quasarfit.engine.problem import Axis
from quasarfit.spectrum import Array

REACH_SIGMAS = 6.0  # a line without Lorentzian wings is drawn this far


def render(layout: Layout, axis: Axis, raw: Array, q_continuum: Array, q_rows: Array) -> dict[str, Array]:
    """By the names of `Curves.components`, from raw amplitudes and physical parameters."""
    raw, q_continuum, q_rows = (array.astype(axis.x.dtype) for array in (raw, q_continuum, q_rows))
    used = len(axis.basis)
    parts = {"continuum": raw[:used] @ axis.basis * continuum_factor(np, axis, q_continuum)}
    for family, envelope, q in zip(layout.coverage.families, axis.envelopes, q_rows, strict=False):
        own = raw[used : used + max(len(envelope), family.bank.values.shape[2])]
        used += len(own)
        if own.any():
            is_host = family.name == "host"
            values = template_values(np, family.bank, axis, q, is_host and layout.shapes.stellar_hermite)
            total = own @ envelope * values[0] if len(envelope) > 1 else own @ values
            total *= host_factor(np, axis, q_continuum) if is_host else 1
            parts[family.part] = parts.get(family.part, 0) + total
    kinds: dict[str, list[int]] = {}
    for name in layout.coverage.lines_of:
        slots = [i for i in layout.slots_of.get(name, ()) if raw[i]]
        if slots:
            kinds.setdefault(layout.model.components[name].kind, []).extend(slots)
    return parts | {kind: _lines(layout, axis, raw, q_rows, np.array(slots)) for kind, slots in kinds.items()}


def _lines(layout: Layout, axis: Axis, raw: Array, q_rows: Array, slots: NDArray[np.intp]) -> Array:
    """The sum of these line components, each evaluated only on the pixels that it reaches."""
    q, centre = q_rows[slots + layout.row(0)], layout.wiring.centre[slots - layout.first_line]
    reach = np.where(q[:, 4] > 0, np.inf, REACH_SIGMAS * np.sqrt(np.exp(2 * q[:, 1]) + axis.blur_var.max()))
    first, last = axis.x.searchsorted(centre + q[:, 0] + np.array([-reach, reach], axis.x.dtype))
    counts = last - first
    pixel = np.arange(counts.sum()) + np.repeat(last - np.cumsum(counts), counts)
    pairs = axis._replace(x=axis.x[pixel, None], blur_var=axis.blur_var[pixel, None])
    parameters = tuple(np.repeat(q.T, counts, axis=1)[..., None])
    values = line_values(np, pairs, np.repeat(centre, counts), parameters, layout.shapes)[:, 0]
    return np.bincount(pixel, values * np.repeat(raw[slots], counts), len(axis.x)).astype(axis.x.dtype)
