"""Models from presets and from the user's files."""

import json
import os
import tomllib
from copy import copy
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from quasarfit.errors import ModelError
from quasarfit.model import parts
from quasarfit.model.extends import extended
from quasarfit.model.idle import Place, idle_removals, spelled
from quasarfit.model.spec import Model

PRESETS = Path(__file__).parent / "presets"
MAX_BYTES = 1_000_000
MAX_FAULTS = 8
EXPECTED = {  # for pydantic's faults that speak of Python's types
    "model_type": "a table",
    "dict_type": "a table",
    "tuple_type": "a list in square brackets",
    "string_type": "text in quotes",
}


def _preset_paths() -> dict[str, Path]:
    return {path.stem: path for path in PRESETS.glob("*.toml")}


def preset_names() -> dict[str, str]:
    """Each preset's name and description."""
    names = sorted(_preset_paths(), key=lambda name: (name != "default", name))
    return {name: tomllib.loads(preset_text(name))["description"] for name in names}


def preset_text(name: str) -> str:
    """A preset as commented TOML."""
    paths = _preset_paths()
    if name not in paths:
        raise ModelError(f"There is no preset {name!r}. The presets are {', '.join(sorted(paths))}.")
    return paths[name].read_text(encoding="utf-8")


def load_model(source: "str | os.PathLike[str] | Model | dict[str, Any]" = "default") -> Model:
    """The model of a preset's name, a TOML or JSON file, or a mapping with the same keys."""
    if isinstance(source, Model):
        return copy(source) if source.files else source  # a copy looks at the files afresh
    if isinstance(source, dict):
        return _validated(source, "The model")
    if isinstance(source, str) and source in _preset_paths():
        return _preset(source)
    path = Path(os.path.expanduser(source))
    if not path.is_file():
        raise ModelError(f"{source} is neither a model file nor a preset ({', '.join(preset_names())}).")
    content = _read(path)
    _anchor_paths(content, path.parent)
    return _validated({"name": path.stem} | content, str(path))


def _read(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_BYTES:
        raise ModelError(f"{path} is over {MAX_BYTES:,} bytes, the limit for a model file.")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise ModelError(f"{path} cannot be read as a UTF-8 model file: {error}.") from None
    is_json = path.suffix.lower() == ".json"
    try:
        return dict(json.loads(text)) if is_json else tomllib.loads(text)
    except (ValueError, TypeError, RecursionError) as error:
        raise ModelError(f"{path} is not a valid {'JSON' if is_json else 'TOML'} model: {error}.") from None


@cache
def _preset(name: str) -> Model:
    return _validated(tomllib.loads(preset_text(name)), f"Preset {name}")


def _anchor_paths(content: dict[str, Any], folder: Path) -> None:
    """Paths in a model file are relative to that file."""
    templates = content.get("templates")
    places = [(entry, "file") for entry in templates.values()] if isinstance(templates, dict) else []
    for table, key in (*places, (content.get("host"), "library")):
        if isinstance(table, dict) and isinstance(table.get(key), str) and table[key] != "mastar":
            table[key] = str((folder / os.path.expanduser(table[key])).resolve())


def _validated(content: dict[str, Any], where: str) -> Model:
    content = dict(content)
    try:
        base = tomllib.loads(preset_text(str(content.pop("extends")))) if "extends" in content else {}
        for key in ("iron", "balmer", "host"):
            if content.get(key) is False and key not in base:
                del content[key]
        model = Model.model_validate(extended(base, content) if base else content)
    except ValidationError as error:
        raise ModelError(f"{where}: {explain(error)}") from None
    except ModelError as error:
        raise ModelError(f"{where}: extends: {error}") from None
    for idle in idle_removals(base, content):
        raise ModelError(f"{where}: {idle}.")
    return model


def explain(error: ValidationError) -> str:
    """Pydantic's first findings as sentences that name the place."""
    sentences = []
    for fault in error.errors()[:MAX_FAULTS]:
        place = tuple(step for step in fault["loc"] if step != "[key]")
        message = fault["msg"].removeprefix("Value error, ")
        if fault["type"] == "extra_forbidden":
            message = f"unknown key{_hint(place)}"
        elif fault["type"] == "string_pattern_mismatch":
            message = f"{fault['input']!r} cannot be a name: {parts.NAME_RULE}"
        elif fault["type"] in EXPECTED and fault["input"] is False:
            message = "false removes a table or key of the preset that is extended, and there is no such one"
        elif fault["type"] in EXPECTED:
            message = f"expected {EXPECTED[fault['type']]}"
        elif fault["type"] == "too_short" and any(f["loc"][:-1] == place for f in error.errors()):
            continue  # only because its entries are at fault
        sentences.append(f"{spelled(place)}: {message}." if place else f"{message}.")
    return " ".join(sentences)


def _hint(place: Place) -> str:
    """What an unknown key may have meant: first among the keys of its own table."""
    key, table, top_keys = str(place[-1]), _table_at(place[:-1]), [*Model.model_fields, "extends"]
    misplaced = key in top_keys or any(key in other.model_fields for other in _tables_under(Model))
    keys = top_keys if table is Model else table.model_fields
    if near := get_close_matches(key.lower(), keys, n=1, cutoff=0.8 if misplaced else 0.6):
        return f" (did you mean {near[0]}?)"
    if key in top_keys:
        return " here (the model's own keys go above the first [table])"
    return " here (it belongs in another table)" if misplaced else ""


def _table_at(place: Place) -> type[BaseModel]:
    table: type[BaseModel] = Model
    steps = iter(place)
    for step in steps:
        annotation = table.model_fields[str(step)].annotation
        table = _tables_under(annotation)[0]
        if annotation is not table:
            next(steps, None)  # a position in a list, or a name of the user's
    return table


def _tables_under(annotation: Any) -> list[type[BaseModel]]:
    """The classes of the tables that a value of this type can hold, the outermost first."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        fields = annotation.model_fields.values()
        return [annotation, *(table for field in fields for table in _tables_under(field.annotation))]
    return [table for argument in get_args(annotation) for table in _tables_under(argument)]
