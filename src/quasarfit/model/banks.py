"""Templates broadened once on a grid of widths, so that a fit only has to interpolate."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from quasarfit.physics.velocity import to_wave, to_x

WIDTH_STEP = 1.2  # ratio of neighbouring widths; linear interpolation between them is good to about 0.5%


class Bank(NamedTuple):
    """values[w, i, t]: lambda f_lambda of template t at x = x0 + i dx, broadened by a Gaussian of
    variance floor_var (WIDTH_STEP^(2w) - 1) on top of native_var. Fields are NumPy or JAX arrays."""

    values: Any
    x0: Any
    dx: Any
    floor_var: Any
    native_var: Any


def resample(wave: NDArray, flux: NDArray, x: NDArray) -> NDArray[np.float64]:
    """lambda f_lambda averaged over the cells of the even grid `x`; zero outside the table."""
    cells = np.concatenate([wave[:1], (wave[1:] + wave[:-1]) / 2, wave[-1:]], dtype=float)
    integral = np.concatenate([[0], np.cumsum(np.diff(cells) * flux)])
    edges = to_wave(np.append(x, 2 * x[-1] - x[-2]) - (x[1] - x[0]) / 2)
    return np.diff(np.interp(edges, cells, integral)) / np.diff(np.log(edges))


def grid(wave_min: float, wave_max: float, step_kms: float) -> NDArray[np.float64]:
    return np.arange(float(to_x(wave_min)), float(to_x(wave_max)), step_kms)


def spikes(wave: NDArray, strength: NDArray, x: NDArray, sigma_kms: float) -> NDArray[np.float64]:
    """Gaussian lines whose integrals over x are `strength`."""
    offset = (x[:, None] - to_x(wave)) / sigma_kms
    return np.exp(-0.5 * np.minimum(offset**2, 200)) @ strength / (sigma_kms * np.sqrt(2 * np.pi))


def broaden(templates: NDArray, step_kms: float, variances: NDArray) -> NDArray[np.float32]:
    """(L, T) templates convolved with Gaussians of the (W,) variances, as (W, L, T)."""
    length = len(templates)
    margin = int(5 * np.sqrt(variances.max()) / step_kms) + 1
    size = -(-(length + 2 * margin) // 4096) * 4096
    spectrum = np.fft.rfft(np.pad(templates.T, ((0, 0), (margin, size - length - margin)), "edge"))
    frequency = 2 * np.pi * np.fft.rfftfreq(size, step_kms)
    rows = [np.fft.irfft(spectrum * np.exp(-0.5 * v * frequency**2), size) for v in variances]
    return np.ascontiguousarray(np.stack([row[:, margin : margin + length].T for row in rows]), np.float32)


def make_bank(x: NDArray, templates: NDArray, native_sigma: float, max_sigma: float) -> Bank:
    step = x[1] - x[0]
    floor_var = max(native_sigma, step) ** 2
    n_widths = int(np.log1p(max_sigma**2 / floor_var) / (2 * np.log(WIDTH_STEP))) + 2
    values = broaden(templates, step, floor_var * (WIDTH_STEP ** (2 * np.arange(n_widths)) - 1))
    return Bank(values, *np.array([x[0], step, floor_var, native_sigma**2], np.float32))
