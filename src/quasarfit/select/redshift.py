"""Redshifts worth fitting, from cross-correlation with patterns of narrow and broad lines."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quasarfit.model.banks import grid, spikes
from quasarfit.model.lines import LINES
from quasarfit.physics.constants import C_KMS
from quasarfit.prepare.filters import MAD_TO_SIGMA, median, running_median
from quasarfit.prepare.observation import Observation
from quasarfit.spectrum import Array, Pixel

STEP_KMS = 120.0
SNAP_KMS = 500.0  # an offset that a fit finds by itself
NEAR_KMS = 3800.0
MAX_Z = 7.0
# Typical strengths in lambda f_lambda, the sigma of the lines, and the width of the baseline under them.
PATTERNS = (
    (
        {"oiii5007": 1, "oiii4959": 0.33, "hbeta": 0.2, "halpha": 0.8, "nii6583": 0.55, "nii6548": 0.18}
        | {
            "sii6716": 0.22,
            "sii6731": 0.2,
            "oii3729": 0.35,
            "neiii3869": 0.1,
            "nev3426": 0.08,
            "oi6300": 0.08,
        }
        | {"hgamma": 0.07},
        170.0,
        3500.0,
    ),
    (
        {"lya": 2.4, "nv": 0.6, "oi1304": 0.12, "siiv": 0.35, "civ": 1.3, "heii1640": 0.2, "oiii1663": 0.12}
        | {
            "aliii": 0.08,
            "siiii": 0.15,
            "ciii": 0.45,
            "mgii": 0.55,
            "hdelta": 0.08,
            "hgamma": 0.2,
            "hbeta": 0.5,
        }
        | {"oiii5007": 0.18, "halpha": 1.6},
        1700.0,
        40_000.0,
    ),
)
REST = grid(1100, 7200, STEP_KMS)


class Guesses(NamedTuple):
    snapped: float  # the given redshift, moved onto narrow lines within SNAP_KMS
    near: list[float]  # within NEAR_KMS, and a better match
    far: list[float]  # elsewhere, and a much better match; best first


@lru_cache(maxsize=8)
def _pattern_transforms(size: int) -> NDArray[np.complex128]:
    rows = []
    for strengths, sigma, baseline in PATTERNS:
        wave, strength = np.array([(LINES[name].wave, value) for name, value in strengths.items()]).T
        pattern = spikes(wave, strength, REST, sigma) - spikes(wave, strength, REST, baseline / 4)
        rows.append([pattern, pattern**2])
    return np.fft.rfft(np.array(rows), size).conj()


def _scores(observation: Observation) -> tuple[Array, Array]:
    """Velocity offsets from the given redshift, and the significance (2, offsets) of each pattern there."""
    good = (observation.pixels == Pixel.USED) | (
        (observation.pixels == Pixel.EXCLUDED) & (observation.stated_ivar > 0)
    )
    x, ivar = observation.x[good], 1 / observation.variance[good]
    cell = ((x - x[0]) / STEP_KMS + 0.5).astype(int)
    weight = np.bincount(cell, ivar)
    filled = weight > 0
    y = np.bincount(cell, ivar * running_median(observation.y[good], 3))[filled] / weight[filled]
    rows = np.zeros((len(PATTERNS), 2, len(weight)))
    step = STEP_KMS * len(weight) / len(y)
    for row, (_, _, baseline) in zip(rows, PATTERNS, strict=True):
        row[0, filled], row[1] = weight[filled] * (y - running_median(y, int(baseline / step) | 3)), weight
    size = -(-(len(weight) + len(REST)) // 2048) * 2048
    signal, norm = np.fft.irfft(np.fft.rfft(rows, size) * _pattern_transforms(size), size).swapaxes(0, 1)
    lag = np.arange(size)
    offset = x[0] - REST[0] + STEP_KMS * np.where(lag < len(weight), lag, lag - size)
    log_z = np.log1p(observation.z) + offset / C_KMS
    allowed = (log_z > -0.005) & (log_z < np.log1p(max(MAX_Z, observation.z + 0.2)))
    score = (signal / np.sqrt(np.abs(norm) + 1e-3 * norm.max(axis=1, keepdims=True)))[:, allowed]
    if not score.size:
        return np.zeros(1), np.zeros((len(PATTERNS), 1))
    score[0] /= max(1.0, MAD_TO_SIGMA * median(np.abs(score[0])))
    return offset[allowed], np.maximum(score, 0)


def guess_redshifts(observation: Observation) -> Guesses:
    offset, (narrow, broad) = _scores(observation)
    distance = np.abs(offset)

    def peak(score: Array, where: NDArray[np.bool_]) -> tuple[float, float]:
        best = int(np.argmax(score * where))
        return float((1 + observation.z) * np.exp(offset[best] / C_KMS) - 1), float(score[best] * where[best])

    snapped, here = peak(narrow, distance < SNAP_KMS)
    near = []
    z, score = peak(narrow, distance < NEAR_KMS)
    if score > 5 and score**2 > 1.2 * here**2 + 10:
        near.append(z)
    z, score = peak(broad, distance < NEAR_KMS)
    if here < 8 and score > 6 and score**2 > 1.3 * peak(broad, distance < SNAP_KMS)[1] ** 2:
        near.append(z)

    both = narrow**2 + broad**2
    local = peak(narrow, distance < NEAR_KMS)[1] ** 2 + peak(broad, distance < NEAR_KMS)[1] ** 2
    untried = distance >= NEAR_KMS
    far: list[float] = []
    while len(far) < 4 and (best := peak(both, untried))[1] > 1.25 * local + 40:
        far.append(best[0])
        untried &= np.abs(offset - C_KMS * np.log((1 + best[0]) / (1 + observation.z))) > 8000
    return Guesses(snapped if here > 5 else observation.z, near, far)
