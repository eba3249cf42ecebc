"""A choice of components laid out in the solver's arrays."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from quasarfit.engine.problem import AGN_PARAMETERS, CONTINUUM_PARAMETERS, HOST_PARAMETERS, Wiring
from quasarfit.engine.profiles import PARAMETERS, Shapes
from quasarfit.engine.routing import REFINED, Choice, Free, Key, Router
from quasarfit.engine.scope import IRON_SLOTS, MIX_SLOPES, Coverage, line_positions
from quasarfit.model import Model
from quasarfit.model.templates import Family

# (line components, nonlinear parameters) for which code is compiled; a fit takes the first that holds it.
SIZES = ((44, 32), (68, 40), (88, 48), (128, 64), (256, 128), (400, 400), (400, 2048))
SHAPED_SLOTS = 28  # at low redshift, only narrow lines follow these, and need no Hermite terms


@dataclass(frozen=True, eq=False)
class Layout:
    coverage: Coverage
    choice: Choice
    free: tuple[Free, ...]
    size: int  # of theta, padding included
    keys: tuple[Key | None, ...]  # of the raw columns; None in an unused slot
    first_line: int  # among the raw columns
    wiring: Wiring
    shapes: Shapes

    @property
    def model(self) -> Model:
        return self.coverage.model

    @cached_property
    def slot(self) -> dict[Key, int]:
        return {key: i for i, key in enumerate(self.keys) if key}

    @cached_property
    def entry(self) -> dict[Key, int]:
        return {free.key: i for i, free in enumerate(self.free)}

    @cached_property
    def slots_of(self) -> dict[str, list[int]]:
        """The raw columns of each component and family, and of the continuum."""
        found: dict[str, list[int]] = {}
        for key, i in self.slot.items():
            found.setdefault(key[0], []).append(i)
        return found

    @cached_property
    def profiles(self) -> dict[tuple[str, bool], list[int]]:
        """The raw columns that add up to each (line, whether broad)."""
        found: dict[tuple[str, bool], list[int]] = {}
        for (name, _, line), i in self.slot.items():
            if line:
                found.setdefault((line, self.model.components[name].is_broad), []).append(i)
        return found

    def key(self, slot: int) -> Key:
        key = self.keys[slot]
        assert key is not None
        return key

    def profile_kind(self, slot: int) -> str:
        """That of the line's component, unless refinement has changed it."""
        if self.entry_at(self.row(slot), "h4") is not None:
            return "gauss_hermite"
        return self.model.components[self.key(slot)[0]].profile

    def entry_at(self, row: int, parameter: str) -> int | None:
        """The entry of theta behind a parameter of a family or line, by its physical row; None if fixed."""
        place = len(CONTINUUM_PARAMETERS) + len(PARAMETERS) * row + PARAMETERS.index(parameter)
        entry = int(self.wiring.index[place])
        return entry if entry < len(self.free) else None

    def row(self, slot: int) -> int:
        """A line's row among the physical parameters, which follow those of the families."""
        return slot - self.first_line + len(self.coverage.families)


def full_choice(coverage: Coverage) -> dict[str, int]:
    """The model as written, with no selection."""
    model = coverage.model
    parts = {family.part: 1 for family in coverage.families if family.name not in coverage.idle}
    counts = {name: model.components[name].count for name in coverage.lines_of}
    return {"continuum": int(model.continuum.kind != "none"), "curvature": 1} | parts | counts


def make_layout(coverage: Coverage, choice: Choice) -> Layout:
    return _layout(coverage, tuple(sorted(choice.items())))


def _family_keys(family: Family, coverage: Coverage, choice: Choice) -> list[Key | None]:
    slots = used = family.bank.values.shape[2]
    if family.name == "iron":
        slots, used = (IRON_SLOTS, len(coverage.knots)) if coverage.model.iron.flexibility else (2, 2)
    used *= bool(choice.get(family.part)) and family.name not in coverage.idle
    return [(family.name, i, "") if i < used else None for i in range(slots)]


def _fixed_ratios(model: Model, keys: list[Key | None]) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
    slot = {key: i for i, key in enumerate(keys) if key}
    column, weight = np.arange(len(keys), dtype=np.int32), np.array([float(key is not None) for key in keys])
    ties = {(ratio.component, ratio.line): ratio for ratio in model.ratios if ratio.scatter is None}
    for (name, copy, line), i in slot.items():
        while (tie := ties.get((name, line)) or ties.get((None, line))) and (name, copy, tie.to) in slot:
            line, column[i], weight[i] = tie.to, slot[name, copy, tie.to], weight[i] * tie.ratio
    return column, weight


@lru_cache(maxsize=512)
def _layout(coverage: Coverage, items: tuple[tuple[str, int], ...]) -> Layout:
    model, choice = coverage.model, dict(items)
    router = Router(model, choice)
    n_basis = {"linear": 2, "powerlaw_mix": len(MIX_SLOPES)}.get(model.continuum.kind, 1)
    keys: list[Key | None] = [("continuum", i, "") if choice["continuum"] else None for i in range(n_basis)]
    routes = [router.route("continuum", 0, key) for key in AGN_PARAMETERS]
    routes += [router.route("host", 0, key) for key in HOST_PARAMETERS]
    for family in coverage.families:
        keys += _family_keys(family, coverage, choice)
        routes += [router.route(family.part, 0, key) for key in PARAMETERS]
    first_line, centres, positions = len(keys), [], line_positions(model)
    for name, lines in coverage.lines:
        for copy in range(choice[name]):
            routes += [router.route(name, copy, key) for key in PARAMETERS] * len(lines)
            keys += [(name, copy, line) for line in lines]
            centres += [positions[line] for line in lines]

    n_lines, size = next((e, p) for e, p in SIZES if e >= len(centres) and p >= len(router.free))
    spare = n_lines - len(centres)
    keys += [None] * spare
    routes += [(-1, 7.0 * (key == "log_sigma")) for key in PARAMETERS] * spare
    index, offset = np.array(routes).T
    signed = np.arange(len(keys)) < (n_basis if model.continuum.kind == "linear" else 0)
    wiring = Wiring(
        np.where(index < 0, size, index).astype(np.int32),
        offset.copy(),
        np.array(centres + [0.0] * spare, np.float32),
        *_fixed_ratios(model, keys),
        signed,
    )
    free = tuple(free for _, free in router.free.values())
    shapes = _shapes(coverage, choice, keys[first_line:])
    return Layout(coverage, choice, free, size, tuple(keys), first_line, wiring, shapes)


def _shapes(coverage: Coverage, choice: Choice, lines: list[Key | None]) -> Shapes:
    model, host = coverage.model, "host" in coverage.family_names
    profiles = {part.profile for part in model.components.values()}
    hermite = "gauss_hermite" in profiles or bool(choice.get(REFINED))
    rest = [model.components[key[0]] for key in lines[SHAPED_SLOTS:] if key]
    plain = host and hermite and not any(part.is_broad or part.profile == "gauss_hermite" for part in rest)
    voigt = bool(profiles & {"voigt", "lorentzian"})
    return Shapes(hermite, voigt, host, host and model.host.hermite > 0, SHAPED_SLOTS * plain)
