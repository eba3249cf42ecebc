"""A whole model, and the checks that span its parts."""

from collections.abc import Iterator
from difflib import get_close_matches
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, PositiveFloat, ValidationInfo, model_validator

from quasarfit.errors import ModelError
from quasarfit.model.idle import idle_settings
from quasarfit.model.lines import LINES, Line
from quasarfit.model.parts import (
    Balmer,
    Component,
    Continuum,
    Host,
    Iron,
    Kinematic,
    Measure,
    Name,
    Part,
    Ratio,
    Template,
    Wavelength,
)
from quasarfit.model.stars import library_files
from quasarfit.physics.masses import RECIPES, Recipe

RESERVED = ("continuum", "curvature", "host", "iron", "iron_atomic", "balmer")
MAX_ELEMENTS = 400
MAX_ENTRIES = 1000
MAX_TEMPLATES = 16


class Model(Part):
    """Everything that decides what is fitted. docs/models.md describes each key."""

    name: str = "custom"
    description: str = ""
    select: Literal["auto", "wavelet", "none"] = "none"
    loss: Literal["chi2", "logcosh"] = "chi2"
    range: tuple[Wavelength, Wavelength] = (1216.0, 25_000.0)
    masks: tuple[tuple[PositiveFloat, PositiveFloat], ...] = Field(default=(), max_length=MAX_ENTRIES)
    observed_masks: tuple[tuple[float, PositiveFloat], ...] = Field(default=(), max_length=MAX_ENTRIES)
    clip: bool = True
    troughs: bool = True
    refine_redshift: bool = True
    refine_shapes: bool = False
    error_floor: float = Field(default=0.0, ge=0, le=0.5)
    fc: PositiveFloat = 1.75
    regions: dict[str, tuple[Wavelength, Wavelength]] = Field(default={}, max_length=MAX_ENTRIES)
    continuum: Continuum = Continuum()
    iron: Iron = Iron(enabled=False)
    balmer: Balmer = Balmer(enabled=False)
    host: Host = Host(enabled=False)
    templates: dict[Name, Template] = Field(default={}, max_length=MAX_TEMPLATES)
    lines: dict[Name, Wavelength] = Field(default={}, max_length=MAX_ELEMENTS)
    drop_lines: tuple[Name, ...] = ()
    components: dict[Name, Component] = Field(default={}, max_length=MAX_ELEMENTS)
    ratios: tuple[Ratio, ...] = Field(default=(), max_length=MAX_ENTRIES)
    measure: Measure = Measure()

    def __hash__(self) -> int:
        return hash(self.digest)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and self.digest == other.digest

    @cached_property
    def digest(self) -> str:
        """Of the keys and of the state of the user's files, so that no cache outlives an edited template."""
        states = [
            (stat.st_size, stat.st_mtime_ns) for stat in map(Path.stat, filter(Path.is_file, self.files))
        ]
        return sha256(f"{self.model_dump_json()}{states}".encode()).hexdigest()

    @property
    def files(self) -> list[Path]:
        """The user's templates and stellar library."""
        own_stars = self.host.enabled and self.host.library != "mastar"
        library = library_files(Path(self.host.library)) if own_stars else []
        return [*(Path(template.file) for template in self.templates.values()), *library]

    @cached_property
    def line_list(self) -> dict[str, Line]:
        own = {name: LINES.get(name, Line(name, 0))._replace(wave=wave) for name, wave in self.lines.items()}
        return LINES | own

    @cached_property
    def kinematics(self) -> dict[str, Kinematic]:
        """Every part that has a velocity and a width, by the name that ties use."""
        parts: dict[str, Host | Iron | Balmer] = {"host": self.host, "iron": self.iron, "balmer": self.balmer}
        enabled = {name: part for name, part in parts.items() if part.enabled}
        return {**enabled, **self.templates, **self.components}

    @cached_property
    def recipes(self) -> dict[str, Recipe]:
        return RECIPES | {recipe.name: recipe for recipe in self.measure.recipes}

    @cached_property
    def luminosity_waves(self) -> list[int]:
        """Those that the bundled recipes need, and the user's."""
        return sorted({1350, 1450, 2100, 3000, 5100, *self.measure.luminosities})

    def lines_of(self, component: str) -> list[str]:
        return [line for line in self.components[component].lines if line not in self.drop_lines]

    def holders(self, ratio: Ratio) -> list[str]:
        """The components in which a ratio acts."""
        names = [name for name in self.components if ratio.component in (None, name)]
        return [name for name in names if len({ratio.line, ratio.to} & {*self.lines_of(name)}) == 2]

    def file_digests(self) -> dict[str, str]:
        """A hash of each of `files`."""
        try:
            return {str(path): sha256(path.read_bytes()).hexdigest() for path in self.files}
        except OSError as error:
            own = [name for name, template in self.templates.items() if template.file == error.filename]
            place = f"templates.{own[0]}.file" if own else "host.library"
            raise ModelError(f"{place}: {error.filename} cannot be read: {error.strerror}.") from None

    def __deepcopy__(self, memo: object = None) -> Self:
        return self.model_validate(self.model_dump())

    def __copy__(self) -> Self:
        return self.model_construct(**{name: getattr(self, name) for name in type(self).model_fields})

    @model_validator(mode="after")
    def _coherent(self, info: ValidationInfo) -> Self:
        for fault in (*self._range_faults(), *self._name_faults()):
            raise ValueError(fault)
        for fault in (*self._tie_faults(), *self._ratio_faults()):
            raise ValueError(fault)
        if not (info.context or {}).get("allow_idle") and (idle := list(idle_settings(self))):
            raise ValueError(". ".join(map(str, idle[:5])))
        return self

    def _range_faults(self) -> Iterator[str]:
        spans = {"range": [self.range], "masks": self.masks, "observed_masks": self.observed_masks}
        for key, pairs in (spans | {"regions": list(self.regions.values())}).items():
            yield from (f"{key}: {low:g} is not below {high:g}" for low, high in pairs if low >= high)
        if sum(len(part.lines) * part.most for part in self.components.values()) > MAX_ELEMENTS:
            yield f"components: a model may hold at most {MAX_ELEMENTS} line components"
        present = [
            name for name in self.kinematics if name not in self.components or self.components[name].most
        ]
        if self.continuum.kind == "none" and not present:
            yield "the model holds nothing to fit"

    def _name_faults(self) -> Iterator[str]:
        used = {line for part in self.components.values() for line in part.lines}
        for name, part in self.components.items():
            if name in RESERVED or name in self.templates:
                yield f"components.{name}: that name is taken"
            for line in part.lines:
                if line not in LINES and line not in self.lines:
                    near = "".join(f"did you mean {n}? If not, " for n in get_close_matches(line, LINES, n=1))
                    yield f"components.{name}.lines: no line is called {line!r}; {near}add it under [lines]"
        yield from (
            f"regions.{name}: that name is taken" for name in ("global", "f_test") if name in self.regions
        )
        for name in self.templates:
            if name in (*RESERVED, "broad", "wind", "narrow", "outflow"):
                yield f"templates.{name}: that name is taken"
        yield from (
            f"drop_lines: no component holds {line!r}" for line in self.drop_lines if line not in used
        )
        yield from (f"lines.{line}: no component holds this line" for line in self.lines if line not in used)

    def _tie_faults(self) -> Iterator[str]:
        for name, part in self.kinematics.items():
            table = "components." if name in self.components else "templates." * (name in self.templates)
            for key in ("tie_velocity", "tie_fwhm", "follows"):
                if getattr(part, key, None) == name:
                    yield f"{table}{name}.{key}: a tie to itself does nothing"
                elif self._circular(name, key):
                    yield f"{table}{name}.{key}: the ties form a circle"

    def _circular(self, name: str, key: str) -> bool:
        link: str | None = name
        for _ in self.kinematics:
            link = getattr(self.kinematics.get(link or ""), key, None)
            if link in (name, None):
                return link == name
        return False

    def _ratio_faults(self) -> Iterator[str]:
        tied: dict[tuple[str, str], str] = {}
        for number, ratio in enumerate(self.ratios, 1):
            place = f"ratios.{number} ({ratio.line} to {ratio.to})"
            for name in self.holders(ratio) if ratio.scatter is None else ():
                if (name, ratio.line) in tied:
                    yield f"{place}: {ratio.line} is already tied in {name}"
                    return
                link: str | None = ratio.to
                while link and link != ratio.line:
                    link = tied.get((name, link))
                if link:
                    yield f"{place}: the ratios form a circle"
                    return
                tied[name, ratio.line] = ratio.to
