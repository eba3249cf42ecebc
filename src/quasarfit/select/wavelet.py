"""AMARU's test for structure in the residuals of a fit (sections 3.1 to 3.4 of its paper)."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from quasarfit.errors import FitError, ModelError, QuasarfitError
from quasarfit.physics.constants import C_KMS
from quasarfit.spectrum import Pixel

LEVELS = ("a4", "d4", "d3", "d2", "d1")
DEFAULT_FC = 1.75
EDGE_MARGIN = 50.0  # Å between a region and either end of the spectrum, section 3.1
MIN_PIXELS = 32  # two coefficients at level 4, the fewest that have a spread
MIN_REGION_PIXELS = 3


def _around(blue: float, red: float, half_width_kms: float) -> tuple[float, float]:
    return blue * (1 - half_width_kms / C_KMS), red * (1 + half_width_kms / C_KMS)


# Section 3.1, in rest-frame vacuum Å. It gives [O III] and its wind the same limits.
PAPER_REGIONS: Mapping[str, tuple[float, float]] = MappingProxyType(
    {
        "CIV": _around(1549, 1549, 6000),
        "MgII": _around(2799, 2799, 6000),
        "Hbeta": _around(4863, 4863, 6000),
        "OIII": _around(4960, 5008, 900),
        "Wind_OIII": _around(4960, 5008, 900),
        "Halpha": _around(6565, 6565, 6000),
    }
)


class Level(NamedTuple):
    """One level of the transform.

    pixels: the index of the pixel that each coefficient maps to (equation 4).
    threshold: on the squares of the coefficients (equation 3).
    flagged: True for each coefficient whose square exceeds it.
    """

    coefficients: NDArray[np.float64]
    pixels: NDArray[np.intp]
    threshold: float
    flagged: NDArray[np.bool_]


@dataclass(frozen=True)
class WaveletTest:
    """What the wavelet step found in each region of interest that the spectrum covers.

    regions: name to its open interval in rest-frame Å.
    deviations: region to level to the number of flagged coefficients.
    thresholds: level to the threshold on its squared coefficients.
    eq5, eq7: region to the significance of the integral of |residual|, and of the residual (unsigned).
    """

    regions: Mapping[str, tuple[float, float]]
    deviations: Mapping[str, Mapping[str, int]]
    thresholds: Mapping[str, float]
    eq5: Mapping[str, float]
    eq7: Mapping[str, float]

    def count(self, region: str, levels: Iterable[str] = LEVELS) -> int:
        """Deviations of a region at these levels; 0 when the spectrum does not cover it."""
        return sum(self.deviations[region][level] for level in levels) if region in self.regions else 0

    def as_dict(self) -> dict[str, Any]:
        """A copy made of plain dicts, lists and numbers, ready for JSON."""
        return {
            "regions": {name: list(limits) for name, limits in self.regions.items()},
            "deviations": {name: dict(counts) for name, counts in self.deviations.items()},
            "thresholds": dict(self.thresholds),
            "eq5": dict(self.eq5),
            "eq7": dict(self.eq7),
        }


def wavelet_test(
    wave_rest: ArrayLike,
    residual: ArrayLike,
    good: ArrayLike | None = None,
    regions: Mapping[str, Sequence[float]] | None = None,
    fc: float = DEFAULT_FC,
) -> WaveletTest:
    """Look for structure in the residuals of a fit, whichever program made it.

    wave_rest: (N,) rising rest-frame wavelengths in Å.
    residual: (N,) flux minus model, not divided by the noise.
    good: (N,) True for the pixels that were fitted. Residuals that are not finite count as masked.
    regions: name to (low, high) in Å, added to the paper's; one of the paper's names, in any
        case, replaces its limits. One within 50 Å of either end, or with under 3 good pixels, is left out.
    fc: the factor on the threshold; a higher one flags less.

    The levels are 2, 4, 8 and 16 pixels wide, so they have the paper's velocities on SDSS's 69 km/s pixels.
    """
    signal, usable = _fill_masked(residual, good)
    wave = np.asarray(wave_rest, dtype=float)
    if wave.shape != signal.shape:
        raise QuasarfitError(f"wave_rest has shape {wave.shape}, but residual has shape {signal.shape}.")
    if not (np.isfinite(wave).all() and (np.diff(wave) > 0).all()):
        raise QuasarfitError("wave_rest must be finite and rise from each pixel to the next.")
    levels = haar_levels(signal, None, fc)

    covered, deviations, eq5, eq7 = {}, {}, {}, {}
    for name, (low, high) in _with_paper_regions(regions or {}).items():
        inside = (wave > low) & (wave < high)
        near_edge = low < wave[0] + EDGE_MARGIN or high > wave[-1] - EDGE_MARGIN
        if near_edge or np.count_nonzero(inside & usable) < MIN_REGION_PIXELS:
            continue
        covered[name] = (low, high)
        counts = {key: int(inside[level.pixels[level.flagged]].sum()) for key, level in levels.items()}
        deviations[name] = MappingProxyType(counts)
        eq5[name], eq7[name] = _significances(wave[inside], signal[inside])
    return WaveletTest(
        regions=MappingProxyType(covered),
        deviations=MappingProxyType(deviations),
        thresholds=MappingProxyType({key: level.threshold for key, level in levels.items()}),
        eq5=MappingProxyType(eq5),
        eq7=MappingProxyType(eq7),
    )


def haar_levels(
    residual: ArrayLike, good: ArrayLike | None = None, fc: float = DEFAULT_FC
) -> dict[str, Level]:
    """The four-level Haar transform of (N,) residuals, by level name, with its deviations flagged."""
    import pywt

    if not 0 < fc < np.inf:
        raise ModelError(f"fc must be a positive number, such as {DEFAULT_FC}, not {fc}.")
    signal, _ = _fill_masked(residual, good)
    levels = {}
    for name, coefficients in zip(LEVELS, pywt.wavedec(signal, "haar", "smooth", level=4), strict=True):
        squares, n = coefficients**2, len(coefficients)
        threshold = float(fc * squares.std() * np.sqrt(2 * np.log(n)))
        levels[name] = Level(coefficients, np.arange(n) * len(signal) // n, threshold, squares > threshold)
    return levels


def judged_span(pixels: NDArray[np.uint8]) -> slice:
    """The pixels that a run tests. Cuts at the ends are dropped; masks between them keep their place."""
    kept = np.flatnonzero(pixels != Pixel.EXCLUDED)
    return slice(kept[0], kept[-1] + 1)


def _fill_masked(
    residual: ArrayLike, good: ArrayLike | None
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """The residuals, masked ones set to half the others' standard deviation as AMARU does, and the mask."""
    values: NDArray[np.float64] = np.ma.filled(np.ma.asarray(residual, dtype=float), np.nan)
    if values.ndim != 1:
        raise QuasarfitError(f"residual must be one spectrum, of shape (N,), not {values.shape}.")
    usable = np.isfinite(values)
    if good is not None:
        if np.shape(good) != values.shape:
            raise QuasarfitError(f"good has shape {np.shape(good)}, but residual has shape {values.shape}.")
        usable &= np.asarray(good, dtype=bool)
    if usable.sum() < MIN_PIXELS:
        raise FitError(f"The wavelet test needs {MIN_PIXELS} good pixels, and there are {usable.sum()}.")
    return np.where(usable, values, values[usable].std() / 2), usable


def _with_paper_regions(own: Mapping[str, Sequence[float]]) -> dict[str, tuple[float, float]]:
    regions, spelling = dict(PAPER_REGIONS), {name.lower(): name for name in PAPER_REGIONS}
    for name, limits in own.items():
        if np.shape(limits) != (2,) or not float(limits[0]) < float(limits[1]):
            raise ModelError(f"Region {name!r} must be (low, high) in rest-frame Å, not {limits!r}.")
        regions[spelling.get(name.lower(), name)] = (float(limits[0]), float(limits[1]))
    return regions


def _significances(wave: NDArray[np.float64], residual: NDArray[np.float64]) -> tuple[float, float]:
    """Equations 5 and 7 over one region. The step in equation 6 is its first, as in the authors' results."""
    uncertainty = residual.std() * np.sqrt(len(wave)) * (wave[1] - wave[0])
    if uncertainty == 0:
        return 0.0, 0.0
    return (
        float(np.trapezoid(np.abs(residual), wave) / uncertainty),
        float(abs(np.trapezoid(residual, wave)) / uncertainty),
    )
