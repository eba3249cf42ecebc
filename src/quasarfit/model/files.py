"""Models from presets and from the user's files."""

import json
import tomllib
from copy import copy
from difflib import get_close_matches
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from quasarfit.errors import ModelError
from quasarfit.model import parts
from quasarfit.model.extends import extended
from quasarfit.model.idle import spelled
from quasarfit.model.spec import Model
from quasarfit.physics.masses import Recipe

PRESETS = Path(__file__).parent / "presets"
MAX_BYTES = 1_000_000
MAX_FAULTS = 8


def preset_names() -> dict[str, str]:
    """Each preset's name and description."""
    names = sorted((path.stem for path in PRESETS.glob("*.toml")), key=lambda name: (name != "default", name))
    return {name: tomllib.loads(preset_text(name))["description"] for name in names}


def preset_text(name: str) -> str:
    """A preset as commented TOML."""
    paths = {path.stem: path for path in PRESETS.glob("*.toml")}
    if name not in paths:
        raise ModelError(f"There is no preset {name!r}. The presets are {', '.join(sorted(paths))}.")
    return paths[name].read_text(encoding="utf-8")


def load_model(source: "str | PathLike[str] | Model | dict[str, Any]" = "default") -> Model:
    """The model of a preset's name, a TOML or JSON file, or a mapping with the same keys."""
    if isinstance(source, Model):
        return copy(source) if source.files else source  # a copy looks at the files afresh
    if isinstance(source, dict):
        return _validated(source, "The model")
    if isinstance(source, str) and source in {path.stem for path in PRESETS.glob("*.toml")}:
        return _preset(source)
    path = Path(source).expanduser()
    if not path.is_file():
        raise ModelError(f"{source} is neither a model file nor a preset ({', '.join(preset_names())}).")
    if path.stat().st_size > MAX_BYTES:
        raise ModelError(f"{path} is over {MAX_BYTES:,} bytes, the limit for a model file.")
    try:
        text = path.read_text(encoding="utf-8-sig")
        content = dict(json.loads(text)) if path.suffix.lower() == ".json" else tomllib.loads(text)
    except (OSError, ValueError, TypeError, RecursionError) as error:
        raise ModelError(f"{path} cannot be read as a UTF-8 model file: {error}.") from None
    _anchor_paths(content, path.parent)
    return _validated({"name": path.stem} | content, str(path))


@cache
def _preset(name: str) -> Model:
    return _validated(tomllib.loads(preset_text(name)), f"Preset {name}")


def _anchor_paths(content: dict[str, Any], folder: Path) -> None:
    """Paths in a model file are relative to that file."""
    templates = content.get("templates")
    places = [(entry, "file") for entry in templates.values()] if isinstance(templates, dict) else []
    for table, key in (*places, (content.get("host"), "library")):
        if isinstance(table, dict) and isinstance(table.get(key), str) and table[key] != "mastar":
            table[key] = str((folder / Path(table[key]).expanduser()).resolve())


def _validated(content: dict[str, Any], where: str) -> Model:
    content = dict(content)
    try:
        base = tomllib.loads(preset_text(str(content.pop("extends")))) if "extends" in content else {}
        for key in ("iron", "balmer", "host"):
            if content.get(key) is False and key not in base:
                del content[key]
        return Model.model_validate(extended(base, content) if base else content)
    except ValidationError as error:
        raise ModelError(f"{where}: {explain(error)}") from None
    except ModelError as error:
        raise ModelError(f"{where}: extends: {error}") from None


def explain(error: ValidationError) -> str:
    """Pydantic's first findings as sentences that name the place."""
    sentences = []
    for fault in error.errors()[:MAX_FAULTS]:
        place = tuple(step for step in fault["loc"] if step != "[key]")
        message = fault["msg"].removeprefix("Value error, ")
        if fault["type"] == "extra_forbidden":
            message = f"unknown key{_hint(str(place[-1]))}"
        elif fault["type"] == "string_pattern_mismatch":
            message = f"{fault['input']!r} cannot be a name: {parts.NAME_RULE}"
        elif fault["type"] == "model_type" and fault["input"] is False:
            message = "false removes a table of the preset that is extended, and there is no such table"
        elif fault["type"] == "too_short" and any(f["loc"][:-1] == place for f in error.errors()):
            continue  # only because its entries are at fault
        sentences.append(f"{spelled(place)}: {message}." if place else f"{message}.")
    return " ".join(sentences)


def _hint(key: str) -> str:
    classes = [
        Model,
        Recipe,
        parts.Parameter,
        *parts.Part.__subclasses__(),
        *parts.Kinematic.__subclasses__(),
    ]
    keys = {key for cls in classes for key in getattr(cls, "model_fields", ())} | {"extends"}
    if key in Model.model_fields or key == "extends":
        return " here (the model's own keys go above the first [table])"
    if key in keys:
        return " here (it belongs in another table)"
    return "".join(f" (did you mean {near}?)" for near in get_close_matches(key.lower(), keys, n=1))
