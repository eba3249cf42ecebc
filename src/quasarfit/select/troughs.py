"""Broad absorption troughs, and the indices of C IV's."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quasarfit.engine.fit import Fit
from quasarfit.model.lines import LINES
from quasarfit.physics.velocity import to_x
from quasarfit.prepare.filters import window_sum
from quasarfit.prepare.observation import Observation
from quasarfit.spectrum import Array, Pixel

# How far to the blue of each line troughs are sought, km/s. The second set only counts when C IV has one.
FIRST = {"civ": 29_000.0, "mgii": 12_000.0}
COMPANIONS = {"siiv": 25_000.0, "nv": 6000.0, "aliii": 20_000.0}
RED_REACH_KMS = 1000.0
LEVEL = 0.9  # Weymann et al. 1991
EDGE_LEVEL = 0.96
MIN_WIDTH_KMS = 1600.0  # after smoothing, which widens a trough of 1000 km/s to this
MIRRORED_DEPTH = 0.3  # a C IV trough this deep has twins, which a continuum that sinks into them would hide
MIN_SIGMAS = 5.0


class Trough(NamedTuple):
    line: str
    low: float  # x
    high: float


def _transmission(fit: Fit, half_width: float) -> tuple[Array, Array, Array, Array]:
    """x, flux over model and its inverse variance for each pixel, and that ratio smoothed."""
    observation = fit.target.observation
    seen = (observation.pixels != Pixel.BAD) & (observation.pixels != Pixel.EXCLUDED) & (fit.model > 0)
    seen &= observation.x < to_x(LINES["mgii"].wave) + 4000
    seen &= (observation.pixels != Pixel.CLIPPED) | (observation.y < fit.model)
    x, model = observation.x[seen], fit.model[seen]
    ratio, ivar = observation.y[seen] / model, model**2 / observation.variance[seen]
    total, weight = window_sum(x, np.stack([ratio * ivar, ivar]), half_width)
    return x, ratio, ivar, total / np.maximum(weight, 1e-30)


def _runs(inside: NDArray[np.bool_]) -> list[slice]:
    edges = np.flatnonzero(np.diff(inside, prepend=False, append=False))
    return [slice(start, stop) for start, stop in edges.reshape(-1, 2).tolist()]


def _twins(low: float, high: float, observation: Observation) -> list[Trough]:
    """Si IV and N V absorption at these velocities, as far as it is in the data."""
    twins = (
        Trough(line, *(to_x(LINES[line].wave) + np.array([low - 500, high + 500]))) for line in ("siiv", "nv")
    )
    return [twin for twin in twins if twin.high > observation.span[0]]


def find_troughs(fit: Fit, depth: float) -> list[Trough]:
    """Stretches of 1000 km/s and more that lie significantly below the fit, by `depth` or more on average."""
    if not any(line in FIRST for line, _ in fit.layout.profiles):
        return []
    x, ratio, ivar, smooth = _transmission(fit, 350.0)
    found: list[Trough] = []
    for line, reach in (FIRST | COMPANIONS).items():
        if line in COMPANIONS and not any(trough.line == "civ" for trough in found):
            break
        centre = float(to_x(LINES[line].wave))
        near = slice(*x.searchsorted([centre - reach - 3000, centre + RED_REACH_KMS + 1000]))
        needed = depth + 0.12 * (line == "mgii")  # iron leaves dips there that a template misses
        for run in _runs(smooth[near] < EDGE_LEVEL):
            where, values, weight = x[near][run], ratio[near][run], ivar[near][run]
            deep = smooth[near][run] < LEVEL
            if (
                deep.sum() < 3
                or np.ptp(where[deep]) < MIN_WIDTH_KMS
                or not centre - reach < where.mean() < centre + RED_REACH_KMS
            ):
                continue
            mean = values[deep] @ weight[deep] / weight[deep].sum()
            # A row of narrow lines has clear flux between them. Noise lifts this percentile by 0.67 sigma.
            broad = np.percentile(values[deep], 75) < 1 - 0.6 * needed + 0.67 / np.sqrt(
                np.median(weight[deep])
            )
            if broad and 1 - mean > max(needed, 0.03 + MIN_SIGMAS / np.sqrt(weight[deep].sum())):
                # On the line itself the fit is free to rise behind a mask, so the mask must not creep.
                last = where[-1] if where[-1] < centre - 3000 else where[deep][-1] - 150
                found.append(Trough(line, where[0] - 150, last + 150))
                if line == "civ" and 1 - mean > MIRRORED_DEPTH:
                    found += _twins(where[deep][0] - centre, where[deep][-1] - centre, fit.target.observation)
    return found


def covering(observation: Observation, troughs: list[Trough]) -> NDArray[np.bool_]:
    inside = np.zeros(len(observation.x), bool)
    for trough in troughs:
        inside[slice(*observation.x.searchsorted([trough.low, trough.high]))] = True
    return inside


def indices(fit: Fit, troughs: list[Trough], systemic: float) -> tuple[dict[str, float], dict[str, float]]:
    """C IV's balnicity index (Weymann et al. 1991) and absorption index (Hall et al. 2002), with errors.

    Only significant troughs count. Nothing is returned when most of the range is not observed.
    """
    centre = float(to_x(LINES["civ"].wave)) + systemic
    own = [trough for trough in troughs if trough.line == "civ"]
    if not own and fit.target.observation.covered(centre - 25_000, centre) < 0.4:
        return {}, {}
    values = {"civ_bi": 0.0, "civ_ai": 0.0}
    errors = dict(values)
    if not own:
        return values, errors
    x, ratio, ivar, smooth = _transmission(fit, 220.0)
    speed, width = centre - x, np.gradient(x)
    absorbed = (smooth < LEVEL) & np.any([(x >= t.low) & (x <= t.high) for t in own], axis=0)
    for name, slowest, least, skipped in (("civ_bi", 3000, 2000, 2000), ("civ_ai", 0, 450, 0)):
        counted = np.zeros(len(x), bool)
        for run in _runs(absorbed & (speed >= slowest) & (speed <= 25_000)):
            if np.ptp(speed[run]) >= least:
                counted[run] = speed[run] >= speed[run].min() + skipped
        values[name] = max(0.0, float((1 - ratio[counted] / LEVEL) @ width[counted]))
        level_error = 0.04 * ratio[counted] @ width[counted]  # of the unabsorbed flux
        errors[name] = float(np.sqrt(width[counted] ** 2 @ (1 / ivar[counted]) + level_error**2)) / LEVEL
    fastest, slowest_edge = centre - min(t.low for t in own), centre - max(t.high for t in own)
    return values | {"civ_trough_vmin": slowest_edge, "civ_trough_vmax": fastest}, errors
