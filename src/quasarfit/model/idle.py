"""Settings that would silently do nothing, given the rest of the model."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from quasarfit.model.parts import KIND_DEFAULTS, Component, Kinematic, Parameter, Part

if TYPE_CHECKING:
    from quasarfit.model.spec import Model

Place = tuple[str | int, ...]  # keys and list positions, from the top of a model file

PROFILE_OF = {"h3": "gauss_hermite", "h4": "gauss_hermite", "lorentz": "voigt"}
CONTINUA_OF = {"slope": ("powerlaw", "broken"), "slope_change": ("broken",), "break_wave": ("broken",)}


class Idle(NamedTuple):
    place: Place
    reason: str  # what follows "does nothing"

    def __str__(self) -> str:
        return f"{spelled(self.place)}: does nothing {self.reason}"


def spelled(place: Place) -> str:
    return ".".join(str(step + 1) if isinstance(step, int) else step for step in place)


def idle_settings(model: "Model") -> Iterator[Idle]:
    """A saved model spells out every default, so only values that differ from theirs count."""
    yield from _continuum(model)
    yield from _templates(model)
    present = {name for name in model.kinematics if _is_present(model, name)}
    for name, part in model.kinematics.items():
        table = "components" if name in model.components else "templates" if name in model.templates else ""
        place = (table, name) if table else (name,)
        if name in present:
            yield from _ties(model, part, place, present)
        yield from _priors(part, place)
        for key, profile in PROFILE_OF.items():
            if isinstance(part, Component) and part.profile != profile:
                yield from _if_set(part, place, key, f'unless profile = "{profile}"')
    yield from _ratios(model)


def idle_removals(preset: dict[str, Any], changes: dict[str, Any]) -> Iterator[Idle]:
    """A `ratio = false` with a misspelt line would leave the preset's ratio in force."""
    pairs = [{ratio["line"], ratio["to"]} for ratio in preset.get("ratios", [])]
    for i, ratio in enumerate(changes.get("ratios") or ()):
        if isinstance(ratio, dict) and ratio.get("ratio") is False:
            line, to = str(ratio.get("line")), str(ratio.get("to"))
            if {line, to} not in pairs:
                yield Idle(("ratios", i), f"because the preset has no ratio between {line} and {to}")


def _is_present(model: "Model", name: str) -> bool:
    return name not in model.components or bool(model.components[name].most and model.lines_of(name))


def _if_set(part: Part, place: Place, key: str, reason: str) -> Iterator[Idle]:
    default = type(part).model_fields[key].default
    if isinstance(part, Component) and key in ("velocity", "fwhm"):
        default = KIND_DEFAULTS[part.kind][key == "fwhm"]
    if getattr(part, key) != default:
        yield Idle((*place, key), reason)


def _priors(part: Part, place: Place) -> Iterator[Idle]:
    for key, value in part:
        if isinstance(value, Parameter) and value.fixed and value.prior:
            yield Idle((*place, key, "prior"), "on a fixed parameter")


def _continuum(model: "Model") -> Iterator[Idle]:
    part, place = model.continuum, ("continuum",)
    yield from _priors(part, place)
    keys = [key for key, kinds in CONTINUA_OF.items() if part.kind not in kinds]
    for key in (*keys, *(("curvature", "reddening") if part.kind == "none" else ())):
        yield from _if_set(part, place, key, f'with kind = "{part.kind}"')
    if part.kind == "broken" and part.slope_change.fixed and not part.slope_change.start:
        yield from _if_set(part, place, "break_wave", "while slope_change is fixed at 0")


def _templates(model: "Model") -> Iterator[Idle]:
    iron, continuum = model.iron, model.continuum
    if iron.enabled and iron.uv == "none" and iron.optical == "atomic":
        yield from _if_set(iron, ("iron",), "flexibility", "to atomic iron, whose groups are all free")
    if model.balmer.enabled and (continuum.kind not in CONTINUA_OF["slope"] or continuum.slope.fixed):
        yield from _if_set(model.balmer, ("balmer",), "prior", "without a power law whose slope is free")
    if model.host.enabled and model.host.library == "mastar":
        yield from _if_set(model.host, ("host",), "medium", "to the bundled library")


def _ties(model: "Model", part: Kinematic, place: Place, present: set[str]) -> Iterator[Idle]:
    free = False
    for key in ("velocity", "fwhm"):
        target = getattr(part, f"tie_{key}")
        if target in present:
            reason = f'while tie_{key} = "{target}"; remove one of them (under extends, tie_{key} = false)'
            yield from _if_set(part, place, key, reason)
        elif target:
            yield Idle((*place, f"tie_{key}"), f"because the model has no component {target!r}")
        free |= target not in present and not getattr(part, key).fixed
    if isinstance(part, Component) and part.follows:
        if part.follows not in present.intersection(model.components):
            yield Idle((*place, "follows"), f"because the model has no component {part.follows!r}")
        elif not free and part.max_count is None:
            yield Idle((*place, "follows"), "while the velocity and the width are both tied or fixed")


def _ratios(model: "Model") -> Iterator[Idle]:
    pairs = [{(name, frozenset((r.line, r.to))) for name in model.holders(r)} for r in model.ratios]
    exact = set().union(*(held for r, held in zip(model.ratios, pairs, strict=True) if r.scatter is None))
    for i, (ratio, held) in enumerate(zip(model.ratios, pairs, strict=True)):
        if not held:
            holder = f"no component called {ratio.component}" if ratio.component else "no component"
            yield Idle(("ratios", i), f"because {holder} holds both {ratio.line} and {ratio.to}")
        elif ratio.scatter and held <= exact:
            yield Idle(("ratios", i), f"because another ratio fixes {ratio.line} to {ratio.to}")
