"""The parts of a model. Velocities and widths are in km/s, wavelengths in rest-frame vacuum Å."""

import os
import re
from numbers import Real
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PositiveFloat, model_validator

from quasarfit.physics.masses import RECIPES, Recipe

NAME_PATTERN = r"^[a-z][a-z0-9_]{0,23}$"
NAME_RULE = "a name is up to 24 lower-case letters, digits and _, and begins with a letter"
Name = Annotated[str, Field(pattern=NAME_PATTERN)]
Wavelength = Annotated[float, Field(ge=500, le=50_000)]
MAX_COPIES = 12


def _absolute(path: Any) -> Any:
    """A saved model, or one sent to a worker, must not depend on the working folder."""
    is_path = isinstance(path, str | os.PathLike) and path != "mastar"
    return os.path.abspath(os.path.expanduser(path)) if is_path else path


File = Annotated[str, BeforeValidator(_absolute)]


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _complete_parameters(cls, given: Any) -> Any:
        """A parameter that gives only some of start, min and max takes the rest from the default."""
        if not isinstance(given, dict):
            return given
        defaults = {name: field.default for name, field in cls.model_fields.items()}
        return given | {
            name: complete(value, default.model_dump())
            for name, value in given.items()
            if isinstance(default := defaults.get(name), Parameter) and isinstance(value, dict)
        }


def complete(given: dict[str, Any], default: dict[str, Any]) -> dict[str, Any]:
    """Bounds and start that are left out follow those given, so that only the user's own can conflict."""
    merged = {name: default[name] for name in ("start", "min", "max") if name in default} | given
    if not all(isinstance(merged.get(name), int | float) for name in ("start", "min", "max")):
        return merged
    if "start" not in given:
        merged["start"] = min(max(merged["start"], merged["min"]), merged["max"])
    return merged


class Parameter(BaseModel):
    """A start and bounds; a plain number fixes the parameter.

    prior: sigma of a Gaussian prior around `start` (for a width, in ln width).
    """

    model_config = Part.model_config

    start: float
    min: float
    max: float
    prior: PositiveFloat | None = None

    @model_validator(mode="before")
    @classmethod
    def _fixed(cls, given: Any) -> Any:
        if isinstance(given, bool) or not isinstance(given, Real | dict | Parameter):
            raise ValueError("expected a number, or a table such as { start = 0, min = -1, max = 1 }")
        return dict.fromkeys(("start", "min", "max"), given) if isinstance(given, Real) else given

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min > self.max:
            raise ValueError(f"min ({self.min:g}) is above max ({self.max:g})")
        if not self.min <= self.start <= self.max:
            raise ValueError(f"start ({self.start:g}) is outside the bounds {self.min:g} to {self.max:g}")
        return self

    @property
    def fixed(self) -> bool:
        return self.min == self.max


def between(start: float, low: float, high: float, prior: float | None = None) -> Parameter:
    return Parameter(start=start, min=low, max=high, prior=prior)


def _require_within(parameter: Parameter, name: str, low: float, high: float) -> None:
    if parameter.min < low or parameter.max > high:
        raise ValueError(f"{name} must lie between {low:g} and {high:g}")


class Kinematic(Part):
    """Anything with a velocity and a width."""

    velocity: Parameter = between(0, -3000, 3000)
    fwhm: Parameter = between(3000, 800, 10_000)
    tie_velocity: Name | None = None
    tie_fwhm: Name | None = None

    @model_validator(mode="after")
    def _possible(self) -> Self:
        _require_within(self.fwhm, "fwhm", 1, 50_000)
        _require_within(self.velocity, "velocity", -50_000, 50_000)
        return self


# Bounds that a component of each kind takes when it gives none: (velocity, fwhm).
KIND_DEFAULTS = {
    "broad": (between(0, -6000, 6000), between(4000, 800, 25_000)),
    "wind": (between(-2000, -8000, 2000), between(6000, 3000, 15_000)),
    "narrow": (between(0, -800, 800), between(350, 50, 1200)),
    "outflow": (between(-250, -1500, 800), between(1000, 400, 2500)),
}


class WaveletBounds(Part):
    """How a component's bounds change under select = "wavelet" (AMARU's Table 1).

    high_z_factor: widens the velocity's bounds above z = 1.
    pair_max_fwhm, pair_reach: once there are two copies, a further limit on their widths, and how far they
        may move from the velocity of the single one (with a host, and without).
    """

    high_z_factor: float = Field(default=1.0, gt=0, le=10)
    pair_max_fwhm: PositiveFloat | None = None
    pair_reach: tuple[PositiveFloat, PositiveFloat] | None = None


class Component(Kinematic):
    """Lines that share one velocity, width and shape, in `count` independent copies."""

    kind: Literal["broad", "wind", "narrow", "outflow"]
    lines: tuple[Name, ...] = Field(min_length=1)
    profile: Literal["gaussian", "lorentzian", "voigt", "gauss_hermite"] = "gaussian"
    count: int = Field(default=1, ge=0, le=MAX_COPIES)
    max_count: int | None = Field(None, ge=0, le=MAX_COPIES)
    follows: Name | None = None
    weakness: PositiveFloat | None = None
    h3: Parameter = between(0, -0.2, 0.2)
    h4: Parameter = between(0, -0.2, 0.2)
    lorentz: Parameter = between(0.3, 0, 1)
    wavelet: WaveletBounds = WaveletBounds()

    @model_validator(mode="before")
    @classmethod
    def _complete_parameters(cls, given: Any) -> Any:
        if not isinstance(given, dict) or str(given.get("kind")) not in KIND_DEFAULTS:
            return given
        defaults = dict(zip(("velocity", "fwhm"), KIND_DEFAULTS[given["kind"]], strict=True))
        defaults |= {name: cls.model_fields[name].default for name in ("h3", "h4", "lorentz")}
        values = {name: given.get(name, {}) for name in defaults}
        return given | {
            name: complete(value, defaults[name].model_dump()) if isinstance(value, dict) else value
            for name, value in values.items()
        }

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.max_count is not None and self.max_count < self.count:
            raise ValueError(f"max_count ({self.max_count}) is below count ({self.count})")
        if (self.wavelet.pair_max_fwhm or float("inf")) <= self.fwhm.min and not self.fwhm.fixed:
            raise ValueError(f"wavelet.pair_max_fwhm must be above the min of fwhm ({self.fwhm.min:g})")
        if len(set(self.lines)) < len(self.lines):
            raise ValueError("lines names a line twice")
        _require_within(self.lorentz, "lorentz", 0, 1)
        for name in ("h3", "h4"):
            _require_within(getattr(self, name), name, -0.5, 0.5)
        return self

    @property
    def is_broad(self) -> bool:
        return self.kind in ("broad", "wind")

    @property
    def most(self) -> int:
        return self.count if self.max_count is None else self.max_count


class Ratio(Part):
    """flux(line) = ratio x flux(to), in each component that holds both; with `scatter`, only as a prior."""

    line: Name
    to: Name
    ratio: PositiveFloat
    scatter: PositiveFloat | None = None
    component: Name | None = None


class Continuum(Part):
    kind: Literal["powerlaw", "broken", "linear", "powerlaw_mix", "none"] = "powerlaw"
    slope: Parameter = between(-1.5, -5, 4)
    slope_change: Parameter = between(0, -4, 4)
    break_wave: Parameter = between(5000, 2000, 7000)
    curvature: tuple[PositiveFloat, ...] = Field(default=(), max_length=3)
    reddening: Parameter = between(0, 0, 0)

    @model_validator(mode="after")
    def _possible(self) -> Self:
        _require_within(self.slope, "slope", -10, 10)
        _require_within(self.slope_change, "slope_change", -10, 10)
        _require_within(self.break_wave, "break_wave", 500, 50_000)
        _require_within(self.reddening, "reddening", -1, 5)
        return self


class Iron(Kinematic):
    enabled: bool = True
    uv: Literal["vw01", "none"] = "vw01"
    optical: Literal["bg92", "park22", "veron04", "atomic", "none"] = "bg92"
    flexibility: float = Field(default=0.0, ge=0, le=2)
    mismatch: float = Field(default=0.0, ge=0, le=1)

    @model_validator(mode="after")
    def _has_a_template(self) -> Self:
        if self.enabled and self.uv == self.optical == "none":
            raise ValueError('uv and optical are both "none"; to leave iron out, write enabled = false')
        return self


class Balmer(Kinematic):
    enabled: bool = True
    temperature: float = Field(default=15_000, ge=3000, le=50_000)
    tau: float = Field(default=1.0, gt=0, le=100)
    prior: tuple[float, PositiveFloat] | None = None


class Host(Kinematic):
    enabled: bool = True
    library: File = "mastar"
    medium: Literal["air", "vacuum"] | None = None
    velocity: Parameter = between(0, -800, 800)
    fwhm: Parameter = between(350, 70, 1100)
    members: int = Field(default=10, ge=1, le=64)
    min_age_gyr: float = Field(default=0.1, ge=0)
    max_z: PositiveFloat = 1.2
    tilt: Parameter = between(0, 0, 0)
    bend: tuple[PositiveFloat, ...] = Field(default=(), max_length=2)
    hermite: float = Field(default=0.0, ge=0, le=0.5)

    @model_validator(mode="after")
    def _possible_stars(self) -> Self:
        _require_within(self.tilt, "tilt", -10, 10)
        _require_within(self.fwhm, "fwhm", 1, 5000)
        return self


class Template(Kinematic):
    """The user's own spectrum: a table of rest wavelength and flux."""

    file: File
    native_fwhm: float = Field(default=0.0, ge=0, le=50_000)


class Measure(Part):
    luminosities: tuple[Annotated[int, Field(ge=500, le=50_000)], ...] = ()
    ew_continuum: Literal["agn", "agn+host", "total"] = "agn"
    systemic_kms: PositiveFloat = 150.0
    recipes: tuple[Recipe, ...] = ()

    @model_validator(mode="after")
    def _usable_recipes(self) -> Self:
        names = [recipe.name for recipe in self.recipes]
        for recipe in self.recipes:
            if not re.fullmatch(NAME_PATTERN, recipe.name):
                raise ValueError(f"recipe {recipe.name!r}: {NAME_RULE}")
            if recipe.name in RECIPES or names.count(recipe.name) > 1 or recipe.name.split("_")[-1] == "err":
                raise ValueError(f"recipe {recipe.name}: that name is taken")
            if not re.fullmatch(r"log_l\d+|\w+_log_l|host_log_l5100", recipe.luminosity):
                raise ValueError(
                    f"recipe {recipe.name}: luminosity is a column such as log_l5100 or hbeta_broad_log_l"
                )
            if recipe.blueshift_corrected and recipe.line != "civ":
                raise ValueError(f"recipe {recipe.name}: blueshift_corrected is for civ alone")
        return self
