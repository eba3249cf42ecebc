"""Bounds and priors as the solver's quadratic penalties.

Priors on ratios of amplitudes are linear rows, scaled by the amplitudes of the fit that came before.
"""

from collections.abc import Iterator
from functools import lru_cache
from math import exp, hypot

import numpy as np

from quasarfit.engine.layout import Layout
from quasarfit.engine.problem import Priors
from quasarfit.engine.routing import Key
from quasarfit.engine.scope import Scope
from quasarfit.model.lines import MAIN_LINES
from quasarfit.model.templates import IRON_SPLIT
from quasarfit.physics.balmer import BALMER_EDGE, balmer_continuum
from quasarfit.physics.constants import C_KMS, FWHM_PER_SIGMA
from quasarfit.spectrum import Array

Row = tuple[dict[int, float], float]  # sum of coefficient x raw amplitude = 0 ± sigma

REACH = {
    "log_sigma": 0.4,
    "slope": 0.7,
    "tilt": 0.5,
    "slope_change": 0.7,
    "break": 0.08,
    "reddening": 0.1,
    "lorentz": 0.4,
}
# How far a component may differ from the one that it follows: all copies together, and each on its own.
FOLLOW_LOG_SIGMA = (0.2, 0.1)
FOLLOW_VELOCITY = (0.05, 0.04)  # of the starting FWHM
SHARE_SCATTER = 0.1  # of a copy's share of a line's flux
OUTFLOW_SCATTER = (0.25, 0.07)  # other lines often have less outflow than the first, but seldom more
# The mix's power laws are collinear to well below the rounding of their Gram matrix, which has eigenvalues
# down to -5e-6 of its diagonal. This ridge spreads one power law over its neighbours, a change of 0.1%.
MIX_RIDGE = 2e-5
NEGLIGIBLE = 1e-5  # an amplitude; no ratio is taken to a smaller one
YOUNG_GYR = 0.7
YOUNG_SCATTER = 0.2  # of each young population's share of the starlight


@lru_cache(maxsize=512)
def _theta_priors(layout: Layout) -> tuple[Array, Array, Array, Array, float]:
    low, high, mean, precision = np.zeros((4, layout.size))
    for i, free in enumerate(layout.free):
        low[i], high[i], mean[i], precision[i] = free.low, free.high, free.start, (free.prior or np.inf) ** -2
    matrix = np.diag(precision)
    for name in layout.coverage.lines_of:
        part = layout.model.components[name]
        velocity = tuple(40 + share * part.fwhm.start for share in FOLLOW_VELOCITY)
        for key, (common, single) in (("velocity", velocity), ("log_sigma", FOLLOW_LOG_SIGMA)):
            pairs = [
                (layout.entry[name, copy, key], layout.entry[part.follows, copy, key])
                for copy in range(layout.choice[name])
                if part.follows
                and (name, copy, key) in layout.entry
                and (part.follows, copy, key) in layout.entry
            ]
            if pairs:
                own, other = np.array(pairs).T
                difference = np.eye(layout.size)[own] - np.eye(layout.size)[other]
                matrix += difference.T @ np.linalg.solve(
                    common**2 + single**2 * np.eye(len(pairs)), difference
                )
    return low, high, matrix, precision * mean, float(precision @ mean**2)


@lru_cache(maxsize=512)
def _iron_sides(layout: Layout) -> list[tuple[slice, Array]]:
    """For the UV and the optical template, its slots and the matrix that takes out their mean."""
    slots = layout.slots_of.get("iron", []) if layout.model.iron.flexibility else []
    split = sum(knot < IRON_SPLIT for knot in layout.coverage.knots)
    sides = [side for side in (slots[:split], slots[split:]) if side]
    return [(slice(side[0], side[-1] + 1), np.eye(len(side)) - 1 / len(side)) for side in sides]


def _add_iron(matrix: Array, layout: Layout, raw: list[float]) -> None:
    """Each multiplet keeps near the mean of its template; one that the data hardly touch stays small."""
    for side, centring in _iron_sides(layout):
        level = max(sum(raw[side]) / len(centring), 0.02) if any(raw) else 0.08
        scatter = layout.model.iron.flexibility * level
        matrix[side, side] += centring / scatter**2 + (len(centring) * max(0.3, level)) ** -2


def _balmer_rows(layout: Layout, scope: Scope, theta: Array, raw: list[float]) -> Iterator[Row]:
    if "balmer" not in layout.slots_of:
        return
    edge, lines = layout.slots_of["balmer"]
    yield {lines: 1, edge: -1}, 0.3 * max(raw[edge], 0.05)
    balmer, slope = layout.model.balmer, layout.entry.get(("continuum", 0, "slope"))
    if balmer.prior and slope is not None:
        continuum_3000 = exp(-(theta[slope] + 1) * scope.middle / C_KMS)
        at_3000 = _balmer_at_3000(balmer.temperature, balmer.tau)
        level = max(raw[0], 0.05) if any(raw) else 1.0
        yield {edge: at_3000 / continuum_3000, 0: -balmer.prior[0]}, balmer.prior[1] * level


@lru_cache(maxsize=8)
def _balmer_at_3000(temperature: float, tau: float) -> float:
    return float(balmer_continuum(3000.0, temperature, tau)) * 3000 / BALMER_EDGE


def _host_rows(layout: Layout, raw: list[float]) -> Iterator[Row]:
    """Young stars have few features and can stand in for the AGN, so the data must ask for them."""
    slots = layout.slots_of.get("host", [])
    if slots and layout.model.continuum.curvature and layout.choice["continuum"]:
        total = max(sum(raw[i] for i in slots), 0.1)
        ages = layout.coverage.families[-1].age_gyr
        yield from (
            ({i: 1.0}, YOUNG_SCATTER * total) for i, age in zip(slots, ages, strict=True) if age < YOUNG_GYR
        )


def _weakness_rows(layout: Layout, raw: list[float]) -> Iterator[Row]:
    """Weak lines stay weak beside the strongest broad one, and so cannot stand in for continuum."""
    main = [sum(raw[i] for i in layout.profiles.get((line, True), ())) for line in MAIN_LINES]
    for name in layout.coverage.lines_of:
        if (weakness := layout.model.components[name].weakness) and max(main) > 0:
            yield from (({i: 1.0}, weakness * max(*main, 2.0)) for i in layout.slots_of.get(name, ()))


@lru_cache(maxsize=512)
def _ratio_slots(layout: Layout) -> list[tuple[list[int], list[int], float, float]]:
    found = []
    for ratio in layout.model.ratios:
        for name, lines in layout.coverage.lines:
            if (
                ratio.scatter
                and ratio.component in (None, name)
                and ratio.line in lines
                and ratio.to in lines
            ):
                own, other = (
                    [layout.slot[name, k, line] for k in range(layout.choice[name])]
                    for line in (ratio.line, ratio.to)
                )
                found.append((own, other, ratio.ratio, ratio.scatter))
    return found


def _ratio_rows(layout: Layout, raw: list[float]) -> Iterator[Row]:
    """The sigma grows with the last fit's departure from the ratio, which gives the prior heavy tails."""
    for own, other, ratio, scatter in _ratio_slots(layout):
        flux, expected = sum(raw[i] for i in own), ratio * sum(raw[i] for i in other)
        if flux + expected > 0:
            yield (
                dict.fromkeys(own, 1.0) | dict.fromkeys(other, -ratio),
                hypot(scatter * expected, (flux - expected) / 2),
            )


@lru_cache(maxsize=512)
def _lookalikes(layout: Layout) -> list[tuple[list[int], list[int], bool]]:
    """(slots of a line, the matching slots of the line whose shape it should resemble, whether broad)."""
    model, found = layout.model, []
    for (line, broad), slots in layout.profiles.items():
        name = layout.key(slots[-1])[0]
        part = model.components[name]
        if len(slots) < 2 or part.max_count is None or layout.wiring.column[slots[0]] != slots[0]:
            continue
        lead = layout.coverage.lines_of[name][0]
        if line == lead and layout.choice.get(part.follows or ""):
            lead = layout.coverage.lines_of[part.follows or ""][0]
        reference = layout.profiles.get((lead, broad), [])
        if line != lead and len(reference) == len(slots):
            found.append((slots, reference, broad))
    return found


def _share_rows(layout: Layout, raw: list[float]) -> Iterator[Row]:
    """Each copy holds about the same share of the flux in every line, which pools the lines' evidence."""
    for slots, reference, broad in _lookalikes(layout):
        flux, lead = sum(raw[i] for i in slots), sum(raw[i] for i in reference)
        if lead < NEGLIGIBLE:
            continue
        flux = max(flux, 0.03 * lead)
        for own, other in list(zip(slots, reference, strict=True))[1:]:
            share = (raw[other] + raw[own]) / (lead + flux) if broad else 0.8 * raw[other] / lead
            row = {i: ((i == own) - share) / flux for i in slots}
            if broad:
                yield row | {i: (share - (i == other)) / lead for i in reference}, SHARE_SCATTER
            else:
                yield row, OUTFLOW_SCATTER[raw[own] > 0.9 * share * flux]


def make_priors(layout: Layout, scope: Scope, theta: Array, amplitudes: Array, norms: Array) -> Priors:
    """For a fit that starts at `theta`, with ratios scaled by `amplitudes`.

    norms: the sum of squares of each weighted column of the continuum.
    """
    wiring = layout.wiring
    raw = (wiring.weight * amplitudes[wiring.column]).tolist()
    rows = [
        *_balmer_rows(layout, scope, theta, raw),
        *_host_rows(layout, raw),
        *_weakness_rows(layout, raw),
        *_ratio_rows(layout, raw),
        *_share_rows(layout, raw),
    ]
    design, column, weight = np.zeros((len(rows), len(raw))), wiring.column.tolist(), wiring.weight.tolist()
    for r, (row, sigma) in enumerate(rows):
        for i, value in row.items():
            design[r, column[i]] += value * weight[i] / max(sigma, NEGLIGIBLE)
    ridge = np.full(len(raw), 1e-8)
    if layout.model.continuum.kind == "powerlaw_mix":
        ridge[: len(norms)] += MIX_RIDGE * norms

    amplitude_matrix = design.T @ design + np.diag(ridge)
    _add_iron(amplitude_matrix, layout, raw)

    reach = np.ones(layout.size)
    for j, (name, copy, key) in enumerate(layout.entry):
        reach[j] = (
            0.8 * _sigma(layout, theta, (name, copy, "log_sigma"))
            if key == "velocity"
            else REACH.get(key, 0.1)
        )
    low, high, matrix, vector, constant = _theta_priors(layout)
    return Priors(
        low, high, reach, matrix, vector, amplitude_matrix, np.zeros(len(raw)), np.float64(constant)
    )


def _sigma(layout: Layout, theta: Array, key: Key) -> float:
    if key in layout.entry:
        return hypot(exp(theta[layout.entry[key]]), 60)
    return hypot(layout.model.kinematics[key[0]].fwhm.start / FWHM_PER_SIGMA, 60)
