"""AMARU's decisions: which model to try after the first fit (section 3.4), and whether to keep it (4)."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from quasarfit.model.lines import LINES
from quasarfit.physics.constants import C_KMS
from quasarfit.select.wavelet import WaveletTest

BROAD_REGIONS = ("CIV", "MgII", "Hbeta", "Halpha")
WIND_REGION = "Wind_OIII"
BROAD_LEVELS = ("d3", "d4")

MOMENT_LIMITS = (0.04, 0.05)  # the smaller and the larger of |h3| and |h4|
MANY_DEVIATIONS = 4
EQ5_LIMIT = 10.0
EQ7_LIMIT = 2.5
# 300 km/s is also the narrow lines' upper bound, so a fit that has stopped on it, to rounding, must count.
WIDE_NARROW_SIGMA_KMS = 299.9

PEAK_SEARCH_KMS = 900.0  # the [O III] region's half-width, which keeps the 4960 line out of the search
PEAK_OFFSET_KMS = 100.0

F_TEST_LEVEL = 0.05
ACCEPTED_SCORE = 1.0

MODEL_NAMES = {1: "No-new-model", 2: "Two-BELs", 3: "[OIII] winds", 4: "Two-BELs + [OIII] winds"}


class Recommendation(NamedTuple):
    """The components to add, each as the number of the first of the paper's conditions met, or 0."""

    broad_rule: int
    wind_rule: int

    @property
    def two_broad(self) -> bool:
        return self.broad_rule > 0

    @property
    def wind(self) -> bool:
        return self.wind_rule > 0

    @property
    def model(self) -> int:
        """The paper's model number, 1 to 4."""
        return 1 + self.two_broad + 2 * self.wind

    @property
    def name(self) -> str:
        return MODEL_NAMES[self.model]


class Score(NamedTuple):
    """How a second fit compares with the first.

    rms_change: (RMS1 - RMS2) / RMS1 for "global" and for each region.
    points: what each of those earned, and "f_test".
    """

    rms_change: dict[str, float]
    p_value: float
    points: dict[str, float]

    @property
    def total(self) -> float:
        return sum(self.points.values())

    @property
    def accepted(self) -> bool:
        return self.total >= ACCEPTED_SCORE

    def as_dict(self) -> dict[str, Any]:
        return {**self._asdict(), "total": self.total, "accepted": self.accepted}


def recommend(
    test: WaveletTest,
    *,
    h3: float,
    h4: float,
    sigma_narrow_kms: float,
    broad_regions: Iterable[str] = BROAD_REGIONS,
) -> Recommendation:
    """The model to try next, from the first fit's residuals, broad-line moments and narrow-line dispersion.

    broad_regions: the regions that hold a broad line; name your own here for them to count.
    """
    return Recommendation(_broad_rule(test, h3, h4, broad_regions), _wind_rule(test, sigma_narrow_kms))


def _broad_rule(test: WaveletTest, h3: float, h4: float, regions: Iterable[str]) -> int:
    deviant = {name: count for name in regions if (count := test.count(name, BROAD_LEVELS))}
    if len(deviant) < 2:
        return 3 if any(test.eq5[name] > EQ5_LIMIT for name in deviant) else 0
    smaller, larger = sorted((abs(h3), abs(h4)))
    if smaller > MOMENT_LIMITS[0] and larger > MOMENT_LIMITS[1]:
        return 1
    return 2 if sum(deviant.values()) > MANY_DEVIATIONS else 0


def _wind_rule(test: WaveletTest, sigma_narrow_kms: float) -> int:
    if not test.count(WIND_REGION, BROAD_LEVELS):
        return 0
    if test.eq7[WIND_REGION] > EQ7_LIMIT:
        return 1
    return 2 if sigma_narrow_kms >= WIDE_NARROW_SIGMA_KMS else 0


def narrow_restart_kms(
    test: WaveletTest,
    wave_rest: NDArray[np.floating],
    flux: NDArray[np.floating],
    model: NDArray[np.floating],
    good: NDArray[np.bool_],
) -> float | None:
    """The velocity of the data's [O III] peak when the second fit should start the narrow lines there.

    That is when [O III] shows a deviation and the first model peaks over 100 km/s away; otherwise None.
    The velocity is in the frame of `wave_rest`, and may lie outside the narrow lines' bounds.
    """
    velocity = C_KMS * np.log(wave_rest / LINES["oiii5007"].wave)
    near = good & (np.abs(velocity) < PEAK_SEARCH_KMS)
    if not (test.count("OIII") and near.any()):
        return None
    data_peak, model_peak = (float(velocity[near][np.argmax(curve[near])]) for curve in (flux, model))
    return data_peak if abs(data_peak - model_peak) > PEAK_OFFSET_KMS else None


def score_refit(
    wave_rest: NDArray[np.floating],
    first_residual: NDArray[np.floating],
    second_residual: NDArray[np.floating],
    good: NDArray[np.bool_],
    regions: Mapping[str, Sequence[float]],
    *,
    first_parameters: int,
    second_parameters: int,
) -> Score:
    """Score the second fit on its RMS, overall and in each region, and on an F-test.

    Residuals are flux minus model, not divided by the noise.
    regions: those of the first `WaveletTest`. The wind's is passed over, since [O III] is scored already.
    first_parameters, second_parameters: each model's number of kinematic parameters; AMARU does not count
        amplitudes.
    """
    wave = wave_rest[good]
    first, second = (np.square(values[good], dtype=float) for values in (first_residual, second_residual))
    change = {"global": _rms_change(first, second)}
    for name, (low, high) in regions.items():
        inside = (wave > low) & (wave < high)
        if name != WIND_REGION and inside.any():
            change[name] = _rms_change(first[inside], second[inside])
    added, freedom = second_parameters - first_parameters, len(wave) - second_parameters
    p_value = _f_test(first.sum(), second.sum(), added, freedom)
    points = {name: _rms_points(value) for name, value in change.items()}
    points["f_test"] = 2.0 if p_value < F_TEST_LEVEL else -1.0
    return Score(change, p_value, points)


def _rms_change(first_squares: NDArray[np.float64], second_squares: NDArray[np.float64]) -> float:
    first, second = first_squares.sum(), second_squares.sum()
    if first == 0:  # an exact fit can only be matched or spoilt
        return 0.0 if second == 0 else -1.0
    return float(1 - np.sqrt(second / first))


def _rms_points(change: float) -> float:
    steps = ((0.1, 1.0), (0.01, 0.5), (-0.01, 0.0), (-0.1, -1.0))
    return next((points for limit, points in steps if change > limit), -100.0)


def _f_test(first_sum: float, second_sum: float, added: int, freedom: int) -> float:
    """The chance that `added` useless parameters would lower the sum of squares this far."""
    from scipy.special import betainc

    if added < 1 or freedom < 1 or not second_sum < first_sum:
        return 1.0
    return float(betainc(freedom / 2, added / 2, second_sum / first_sum))  # the F distribution's tail


def comments(test: WaveletTest) -> list[str]:
    """A warning for each region that stays badly fitted (equation 7), given the test of the fit kept."""
    return [
        f"{name} is badly fitted: its residuals have a significance of {significance:.2f}."
        for name, significance in test.eq7.items()
        if significance > EQ7_LIMIT
    ]
