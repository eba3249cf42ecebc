"""Which entry of theta each parameter of a model takes, given its ties and the components chosen."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from math import log
from typing import NamedTuple

from quasarfit.engine.problem import AGN_PARAMETERS, HOST_PARAMETERS
from quasarfit.engine.profiles import PARAMETERS
from quasarfit.model import Component, Host, Model, Parameter
from quasarfit.model.lines import MAIN_LINES
from quasarfit.model.parts import Kinematic, between
from quasarfit.physics.constants import C_KMS, FWHM_PER_SIGMA
from quasarfit.physics.velocity import to_x

# (part, copy, parameter) of theta; (component, copy, line) or (family, i, "") of an amplitude.
Key = tuple[str, int, str]
# Copies of each component; 0 or 1 for each family's part, "continuum", "curvature" and REFINED.
Choice = Mapping[str, int]
REFINED = "refined shapes"

SHAPE_KEYS = {"gauss_hermite": ("h3", "h4"), "voigt": ("lorentz",)}
# Real lines have longer wings than the one Gaussian that noisy data can justify. These are the shapes that
# refinement allows a lone Gaussian: of a main line; of one under a narrow line, whose flux a free peak would
# take; and (all together) of the other broad lines.
LONE_SHAPE = {"h3": between(0, -0.15, 0.15, 0.04), "h4": between(0.07, -0.02, 0.2, 0.045)}
OVERLAID_SHAPE = {"h4": between(0.035, -0.02, 0.2, 0.025)}
MINOR_SHAPE = {"h4": between(0.05, -0.02, 0.2, 0.05)}


class Free(NamedTuple):
    """One entry of theta, in the solver's units."""

    key: Key
    start: float
    low: float
    high: float
    prior: float | None


def log_sigma(fwhm: float) -> float:
    return log(fwhm / FWHM_PER_SIGMA)


def _converted(parameter: Parameter, convert: Callable[[float], float]) -> Parameter:
    return between(convert(parameter.start), convert(parameter.min), convert(parameter.max), parameter.prior)


def _own_parameter(part: Kinematic, name: str) -> Parameter:
    if name == "velocity":
        return part.velocity
    if name == "log_sigma":
        return _converted(part.fwhm, log_sigma)
    if isinstance(part, Component) and name in SHAPE_KEYS.get(part.profile, ()):
        return getattr(part, name)
    if isinstance(part, Host) and name != "lorentz":
        return between(0, -part.hermite, part.hermite)
    value = float(name == "lorentz" and getattr(part, "profile", "") == "lorentzian")
    return between(value, value, value)


@lru_cache(maxsize=8)
def _parameters(model: Model) -> dict[tuple[str, str], Parameter]:
    """Every parameter in the solver's units."""
    found = {
        (n, key): _own_parameter(part, key) for n, part in model.kinematics.items() for key in PARAMETERS
    }
    continuum, zero = model.continuum, between(0, 0, 0)
    broken, knee = continuum.kind == "broken", continuum.break_wave
    curves = [between(0, -1.5, 1.5, sigma) for sigma in continuum.curvature] + [zero] * 3
    own = (
        continuum.slope if continuum.kind in ("powerlaw", "broken") else zero,
        *curves[:3],
        continuum.reddening,
        continuum.slope_change if broken else zero,
        _converted(knee, lambda wave: float(to_x(wave)) / C_KMS) if broken else zero,
    )
    bends = [between(0, -0.5, 0.5, sigma) for sigma in model.host.bend] + [zero] * 2
    found |= {
        ("host", key): value for key, value in zip(HOST_PARAMETERS, (model.host.tilt, *bends), strict=False)
    }
    return found | {("continuum", key): value for key, value in zip(AGN_PARAMETERS, own, strict=True)}


@lru_cache(maxsize=8)
def _refinable(model: Model) -> frozenset[str]:
    """Broad Gaussians that are selected or faint. Those whose width the model lays down stay as written."""
    tied = {name for own, part in model.components.items() if part.tie_fwhm for name in (own, part.tie_fwhm)}
    return (
        frozenset(
            name
            for name, part in model.components.items()
            if part.is_broad
            and part.profile == "gaussian"
            and (part.max_count or part.weakness)
            and not part.fwhm.fixed
        )
        - tied
    )


class Router:
    """Hands out the entries of theta, following ties to parts that are present."""

    def __init__(self, model: Model, choice: Choice) -> None:
        self.model, self.choice, self.parameters = model, choice, _parameters(model)
        self.free: dict[Key, tuple[int, Free]] = {}
        self.first_minor = ""

    def route(self, name: str, copy: int, key: str) -> tuple[int, float]:
        """(entry of theta or -1, offset)."""
        part = self.model.kinematics.get(name)
        target = part and {"velocity": part.tie_velocity, "log_sigma": part.tie_fwhm}.get(key)
        if target and self.choice.get(target):
            return self.route(target, min(copy, self.choice[target] - 1), key)
        value = self.parameters[name, key]
        if self.choice.get(REFINED) and (shape := self._refinement(name))[1].get(key):
            name, copy, value = shape[0], 0, shape[1][key]
        if (
            value.fixed
            or not self.choice.get(name)
            or (key.startswith("curve") and not self.choice["curvature"])
        ):
            return -1, value.start
        free = Free((name, copy, key), value.start, value.min, value.max, value.prior)
        return self.free.setdefault(free.key, (len(self.free), free))[0], 0.0

    def _refinement(self, name: str) -> tuple[str, dict[str, Parameter]]:
        """The component whose entries of theta hold the shape of this one, and that shape."""
        if name not in _refinable(self.model) or self.choice.get(name) != 1:
            return name, {}
        part = self.model.components[name]
        if set(part.lines).isdisjoint(MAIN_LINES):
            self.first_minor = self.first_minor or name
            return self.first_minor, MINOR_SHAPE
        leader = part.follows or name
        leader = leader if leader in _refinable(self.model) and self.choice.get(leader) == 1 else name
        overlaid = any(
            part.lines[0] in one.lines for one in self.model.components.values() if not one.is_broad
        )
        return leader, OVERLAID_SHAPE if overlaid else LONE_SHAPE
