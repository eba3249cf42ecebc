"""Widths and shifts of summed line profiles, with the instrument left out."""

from collections.abc import Hashable, Mapping
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from quasarfit.engine.profiles import Shapes, profile
from quasarfit.measure.variations import Values, Variations
from quasarfit.physics.constants import FWHM_PER_SIGMA
from quasarfit.spectrum import Array

K = TypeVar("K", bound=Hashable)
STATISTICS = ("fwhm", "sigma", "shift", "peak", "w80")
GRID = np.linspace(-1, 1, 161)
SIGMA_WINDOW = 2.5  # FWHMs on each side of the median
W80_PER_SIGMA = 2.563103


def velocity_grid(q: Array, flux: Array, shapes: Shapes) -> Array:
    """(M, G) for components (M, C, 5): finest at the tallest, and out to the wings of all."""
    velocity, sigma = q[..., 0], np.exp(q[..., 1])
    tallest = np.argmax(flux / sigma, axis=1)[:, None]
    centre, core = np.take_along_axis(velocity, tallest, 1), 1.5 * np.take_along_axis(sigma, tallest, 1)
    reach = np.max((np.abs(velocity - centre) + (30 if shapes.voigt else 5.5) * sigma) * (flux > 0), axis=1)
    return centre + core * np.sinh(GRID * np.arcsinh(reach[:, None] / core))


def _crossing(v: Array, y: Array, level: Array, after: NDArray) -> Array:
    """Where y passes `level` between points after - 1 and after."""
    rows, after = np.arange(len(v)), np.clip(after, 1, v.shape[1] - 1)
    v0, v1, y0, y1 = v[rows, after - 1], v[rows, after], y[rows, after - 1], y[rows, after]
    return v0 + (v1 - v0) * (level - y0) / (y1 - y0)


def statistics(v: Array, y: Array) -> Array:
    """(5, M) STATISTICS of profiles y (M, G) on grids v."""
    rows, top = np.arange(len(v)), np.clip(np.argmax(y, axis=1), 1, v.shape[1] - 2)
    (v0, v1, v2), (y0, y1, y2) = ([a[rows, top + k] for k in (-1, 0, 1)] for a in (v, y))
    rise = (y1 - y0) / (v1 - v0)
    bend = ((y2 - y1) / (v2 - v1) - rise) / (v2 - v0)
    peak = (v0 + v1) / 2 - rise / (2 * bend)
    half = (y0 + (peak - v0) * (rise + bend * (peak - v1))) / 2
    above = y > half[:, None]
    fwhm = _crossing(v, y, half, v.shape[1] - above[:, ::-1].argmax(axis=1)) - _crossing(
        v, y, half, above.argmax(axis=1)
    )

    cells = (y[:, 1:] + y[:, :-1]) * np.diff(v, axis=1)
    total = np.zeros_like(y)
    np.cumsum(cells, axis=1, out=total[:, 1:])
    levels = [share * total[:, -1] for share in (0.1, 0.5, 0.9)]
    v10, v50, v90 = (_crossing(v, total, level, (total > level[:, None]).argmax(axis=1)) for level in levels)
    offset, step = v - v50[:, None], np.gradient(v, axis=1)
    weight = y * np.clip(SIGMA_WINDOW * fwhm[:, None] - np.abs(offset) + step / 2, 0, step)
    mass, first = weight.sum(axis=1), np.einsum("mg,mg->m", weight, offset)
    variance = np.einsum("mg,mg,mg->m", weight, offset, offset) / mass - (first / mass) ** 2
    return np.stack([fwhm, np.sqrt(variance), v50, peak, v90 - v10])


def measure_shapes(variations: Variations, profiles: Mapping[K, list[int]]) -> dict[K, Values]:
    """STATISTICS of the sum of each list of raw columns. Variations that leave one alone cost nothing."""
    layout, q_all = variations.fit.layout, variations.physical[1]
    found: dict[K, Values] = {}
    pending = []
    for key, slots in profiles.items():
        slots = [i for i in slots if variations.raw[:, i].any()] or slots[:1]
        q = q_all[:, [layout.row(i) for i in slots]]
        if len(slots) == 1 and not q[..., 2:].any():
            velocity, sigma = q[:, 0, 0], np.exp(q[:, 0, 1])
            values = (FWHM_PER_SIGMA * sigma, sigma, velocity, velocity, W80_PER_SIGMA * sigma)
            found[key] = dict(zip(STATISTICS, values, strict=True))
            continue
        flux = variations.raw[:, slots]
        changed = (q != q[0]).any(axis=(1, 2)) | (flux != flux[0]).any(axis=1)
        changed[0] = True
        pending.append((key, changed, q[changed], flux[changed]))
    if not pending:
        return found

    sizes = [len(flux) for *_, flux in pending]
    firsts = np.cumsum([0, *sizes])
    width = max(flux.shape[1] for *_, flux in pending)
    q, flux = np.zeros((firsts[-1], width, 5)), np.zeros((firsts[-1], width))
    for first, (_, _, own_q, own_flux) in zip(firsts, pending, strict=False):
        q[first : first + len(own_q), : own_q.shape[1]] = own_q
        flux[first : first + len(own_q), : own_q.shape[1]] = own_flux
    v = np.repeat(velocity_grid(q[firsts[:-1]], flux[firsts[:-1]], layout.shapes), sizes, axis=0)
    y = np.zeros_like(v)
    for c in range(width):
        rows = np.flatnonzero(flux[:, c])
        y[rows] += flux[rows, c, None] * profile(
            np, v[rows], tuple(q[rows, c].T[..., None]), 0.0, layout.shapes
        )
    table = statistics(v, y)
    for first, (key, changed, _, _) in zip(firsts, pending, strict=False):
        found[key] = dict(zip(STATISTICS, table[:, first + (np.cumsum(changed) - 1) * changed], strict=True))
    return found
