"""The part of a model that one spectrum covers, and the axes on which it is evaluated."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from quasarfit.engine.problem import Axis
from quasarfit.model import Model
from quasarfit.model.lines import MAIN_LINES
from quasarfit.model.templates import IRON_SPLIT, Family
from quasarfit.physics.constants import C_KMS
from quasarfit.physics.dust import smc_per_ebv
from quasarfit.physics.velocity import to_wave, to_x
from quasarfit.prepare.families import families
from quasarfit.prepare.observation import Observation
from quasarfit.spectrum import Array

# The iron template is scaled by a broken line through these wavelengths, one for each group of multiplets.
UV_KNOTS = (1250, 1550, 1800, 2050, 2360, 2490, 2620, 2740, 2850, 2960, 3220)
IRON_KNOTS = (*UV_KNOTS, 3750, 4230, 4570, 4925, 5020, 5280, 6300)
IRON_SLOTS = 13
MIX_SLOPES = np.linspace(-3, 0, 31)  # AMARU's power laws
HOST_NEEDS = 3900.0  # the host is fitted only where the spectrum reaches its absorption lines
SHARPEST = ("halpha", "hbeta", "oiii5007", "oiii4959", "nii6583", "nii6548", "sii6716", "sii6731", "oii3729")
EDGE_KMS = {
    "broad": 3000.0,
    "narrow": 200.0,
}  # a line this far past the last pixel still reaches into the data


@lru_cache(maxsize=8)
def line_positions(model: Model) -> dict[str, float]:
    return {name: float(to_x(line.wave)) for name, line in model.line_list.items()}


@dataclass(frozen=True)
class Coverage:
    """What decides the layout of a fit. Spectra of similar redshift have equal ones, and share layouts."""

    model: Model
    lines: tuple[tuple[str, tuple[str, ...]], ...]  # for each component that has any
    family_names: tuple[str, ...]
    idle: tuple[str, ...]  # families out of range; they keep their slots, so that fewer shapes are compiled
    knots: tuple[int, ...]

    @cached_property
    def families(self) -> tuple[Family, ...]:
        found = [family for family in families(self.model) if family.name in self.family_names]
        return tuple(sorted(found, key=lambda family: family.name == "host"))

    @cached_property
    def lines_of(self) -> dict[str, tuple[str, ...]]:
        return dict(self.lines)

    @cached_property
    def has_sharp_features(self) -> bool:
        """Stars, or many narrow lines. The few faint ones in the near UV need no fine bins."""
        narrow = [
            line for name, lines in self.lines if not self.model.components[name].is_broad for line in lines
        ]
        optical = sum(self.model.line_list[line].wave > 4300 for line in narrow)
        return optical > 6 or len(narrow) > 16 or "host" in self.family_names


@dataclass(frozen=True, eq=False)
class Scope:
    coverage: Coverage
    middle: float  # x
    half_span: float
    x: Array  # of the observation's own pixels
    blur_var: Array

    @cached_property
    def native(self) -> Axis:
        return self.axis(self.x, self.blur_var)

    def axis(self, x: Array, blur_var: Array, dtype: type = np.float32, envelopes: bool = True) -> Axis:
        """The continuum's curvature is held at its last value outside the data."""
        model, t = self.coverage.model, (x - self.middle) / C_KMS
        u = np.clip((x - self.middle) / self.half_span, -1, 1)
        u2 = u * u
        features: Array = np.zeros((5, len(x)), dtype)
        features[:4] = t, 1.5 * u2 - 0.5, u * (2.5 * u2 - 1.5), (4.375 * u2 - 3.75) * u2 + 0.375
        features[1:4] *= (
            min(1.0, self.half_span / 130_000) ** np.arange(2, 5)[:, None]
        )  # a short range bends less
        if model.continuum.reddening.max or model.continuum.reddening.min:
            features[4] = -0.4 * np.log(10) * (smc_per_ebv(to_wave(x)) - smc_per_ebv(to_wave(self.middle)))
        basis = np.exp(t)[None]  # lambda f_lambda of a flat f_lambda
        if model.continuum.kind == "linear":
            basis = np.concatenate([basis, basis * (basis - 1)])
        elif model.continuum.kind == "powerlaw_mix":
            basis = np.exp((MIX_SLOPES[:, None] + 1) * t)
        splits = tuple(
            self._iron_envelope(x, dtype)
            if envelopes and family.name == "iron"
            else np.ones((1, len(x)), dtype)
            for family in self.coverage.families
        )
        return Axis(x.astype(dtype), blur_var.astype(dtype), features, basis.astype(dtype), splits)

    def _iron_envelope(self, x: Array, dtype: type) -> Array:
        """Hat functions that add up to 1: one for each knot, or just one for each of the two templates."""
        flexible = self.coverage.model.iron.flexibility
        knots = self.coverage.knots if flexible else (IRON_SPLIT, 1.05 * IRON_SPLIT)
        place: Array = np.interp(x, to_x(knots), np.arange(len(knots))).astype(dtype)
        slots: Array = np.arange(IRON_SLOTS if flexible else 2, dtype=dtype)[:, None]
        return np.maximum(0, 1 - np.abs(place - slots))

    @cached_property
    def density(self) -> Array:
        """The relative number of bins that each pixel asks for."""
        x = self.x
        model, positions = self.coverage.model, line_positions(self.coverage.model)
        wishes: dict[tuple[str, float], float] = {}
        for name, lines in self.coverage.lines:
            for line in lines:
                if not model.components[name].is_broad:
                    wishes[line, 1000 if line in SHARPEST else 500] = 9 if line in SHARPEST else 2.5
                elif line in (*MAIN_LINES, "lya", "ciii"):
                    wishes[line, 5000] = 2.5
        density = np.ones(len(x))
        for (line, reach), wish in sorted(wishes.items(), key=lambda item: item[1]):
            density[x.searchsorted(positions[line] - reach) : x.searchsorted(positions[line] + reach)] = wish
        return density


def make_scope(model: Model, observation: Observation) -> Scope:
    low, high = observation.span
    positions = line_positions(model)
    lines = []
    for name, part in model.components.items():
        edge = EDGE_KMS["broad" if part.is_broad else "narrow"]
        inside = tuple(line for line in model.lines_of(name) if low - edge < positions[line] < high + edge)
        if inside and part.most:
            lines.append((name, inside))
    first, last = to_wave(low), to_wave(high)
    names, idle = [], []
    for family in families(model):
        overlaps = family.wave_range[0] < last and family.wave_range[1] > first
        if family.name == "host":
            only_continuum = model.continuum.kind == "none"
            if not (overlaps and observation.z <= model.host.max_z and (last > HOST_NEEDS or only_continuum)):
                continue
        elif not overlaps:
            idle.append(family.name)
        names.append(family.name)
    knots = [knot for knot in IRON_KNOTS if 0.96 * first < knot < 1.04 * last]
    if first < IRON_SPLIT and not any(knot < IRON_SPLIT for knot in knots):
        knots.insert(0, 3220)
    if last > IRON_SPLIT and not any(knot > IRON_SPLIT for knot in knots):
        knots.append(3750 if first < 3750 else 6300)
    kept = np.linspace(0, len(knots) - 1, min(len(knots), IRON_SLOTS)).round().astype(int)
    coverage = Coverage(model, tuple(lines), tuple(names), tuple(idle), tuple(knots[i] for i in kept))
    return Scope(_shared(coverage), (low + high) / 2, (high - low) / 2, observation.x, observation.blur_var)


@lru_cache(maxsize=256)
def _shared(coverage: Coverage) -> Coverage:
    """The first of equal coverages, whose cached properties are already filled."""
    return coverage
