"""A model written as changes to a preset."""

from copy import deepcopy
from typing import Any

from quasarfit.model.idle import Place, idle_settings
from quasarfit.model.parts import complete
from quasarfit.model.spec import Model

Table = dict[str, Any]


def extended(base: Table, changes: Table) -> Table:
    """The merged keys, less those of the preset that the changes leave with nothing to do."""
    base = {key: value for key, value in base.items() if key not in ("name", "description")}
    content, own = deepcopy(merged(base, changes)), changes.get("ratios")
    n_own = 0
    if isinstance(own, list | tuple):
        content["ratios"] = [r for r in own if not (isinstance(r, dict) and r.get("ratio") is False)]
        n_own = len(content["ratios"])
        content["ratios"] += _kept_ratios(base.get("ratios", []), own, _draft(content))
    for place in reversed([idle.place for idle in idle_settings(_draft(content))]):
        if not (int(place[1]) < n_own if place[0] == "ratios" else _holds(changes, place)):
            _remove(content, place)
    return content


def _draft(content: Table) -> Model:
    return Model.model_validate(content, context={"allow_idle": True})


def merged(base: Table, changes: Table) -> Table:
    """Tables merge key by key; `key = false` removes what the preset has; anything else replaces."""
    result = dict(base)
    for key, value in changes.items():
        old = base.get(key)
        if isinstance(value, dict) and isinstance(old, dict):
            own = merged(old, value)
            result[key] = own | complete(value, old) if "start" in old else own
            if "start" in old and value.get("prior") is False:
                del result[key]["prior"]
        elif value is False and key in base and not isinstance(old, bool):
            del result[key]
        else:
            result[key] = value
    if "count" in changes and "max_count" not in changes:
        result.pop("max_count", None)  # a count that the user asks for is the count they get
    if "count" not in changes and type(changes.get("max_count")) is int:
        result["count"] = min(base.get("count", 1), changes["max_count"])
    return result


def _kept_ratios(inherited: list[Table], own: list[Any] | tuple[Any, ...], model: Model) -> list[Table]:
    """The preset's ratios, in the components for which the user gives none between the same two lines."""
    given = [dict(ratio) for ratio in own]
    kept = []
    for ratio in inherited:
        pair = {ratio["line"], ratio["to"]}
        taken = [r.get("component") for r in given if {str(r.get("line")), str(r.get("to"))} == pair]
        if not taken:
            kept.append(ratio)
        elif None not in taken:
            names = [name for name in model.components if pair <= set(model.lines_of(name))]
            kept += [
                ratio | {"component": name}
                for name in names
                if name not in taken and ratio.get("component", name) == name
            ]
    return kept


def _holds(table: Any, place: Place) -> bool:
    """Whether the user wrote this place, by itself or as part of a whole object."""
    for key in place:
        if not isinstance(table, dict):
            return True
        if key not in table:
            return False
        table = table[key]
    return True


def _remove(table: Any, place: Place) -> None:
    for key in place[:-1]:
        table = table.get(key, {})
    if isinstance(table, dict):
        table.pop(place[-1], None)
    else:
        del table[place[-1]]
