"""Models from presets and from the user's files."""

import json
import tomllib
from difflib import get_close_matches
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from quasarfit.errors import ModelError
from quasarfit.model import parts
from quasarfit.model.spec import Model

PRESETS = Path(__file__).parent / "presets"
MAX_BYTES = 1_000_000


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
        return source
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
        content = dict(json.loads(text)) if path.suffix == ".json" else tomllib.loads(text)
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


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Tables merge key by key; `name = false` removes a table or a tie; anything else replaces."""
    merged = dict(base)
    for key, value in changes.items():
        old = base.get(key)
        if isinstance(value, dict) and isinstance(old, dict):
            prior = {"prior": old["prior"]} if "prior" in old and "start" in old else {}
            merged[key] = prior | parts.complete(value, old) if "start" in old else _merged(old, value)
        elif value is False and isinstance(old, dict | str):
            del merged[key]
        else:
            merged[key] = value
    if "count" in changes and "max_count" not in changes:
        merged.pop("max_count", None)  # a count that the user asks for is the count they get
    return merged


def _validated(content: dict[str, Any], where: str) -> Model:
    content = dict(content)
    if "extends" in content:
        base = tomllib.loads(preset_text(str(content.pop("extends"))))
        if isinstance(content.get("ratios"), list):
            pairs = [(r.get("line"), r.get("to")) for r in content["ratios"] if isinstance(r, dict)]
            kept = [r for r in base.get("ratios", []) if (r["line"], r["to"]) not in pairs]
            content["ratios"] = content["ratios"] + kept
        content = _merged(base, content)
        held = [part.get("lines", []) for part in _tables(content.get("components"))]
        if isinstance(content.get("ratios"), list):  # the preset's ratios go with the components they tie
            content["ratios"] = [
                r
                for r in content["ratios"]
                if r not in base.get("ratios", []) or any(r["line"] in ls and r["to"] in ls for ls in held)
            ]
    try:
        return Model.model_validate(content)
    except ValidationError as error:
        raise ModelError(f"{where}: {explain(error)}") from None


def _tables(value: Any) -> list[dict[str, Any]]:
    return [entry for entry in value.values() if isinstance(entry, dict)] if isinstance(value, dict) else []


def explain(error: ValidationError) -> str:
    """Pydantic's findings as sentences that name the place."""
    classes = [Model, parts.Parameter, *parts.Part.__subclasses__(), *parts.Kinematic.__subclasses__()]
    keys = {key for cls in classes for key in getattr(cls, "model_fields", ())} | {"extends"}
    sentences = []
    for fault in error.errors():
        place = ".".join(str(step + 1) if isinstance(step, int) else step for step in fault["loc"])
        message = fault["msg"].removeprefix("Value error, ")
        if fault["type"] == "extra_forbidden":
            key = str(fault["loc"][-1])
            near = get_close_matches(key, keys, n=1)
            hint = "it belongs in another table" if key in keys else f"did you mean {near[0]}" if near else ""
            message = f"unknown key ({hint})" if hint else "unknown key"
        sentences.append(f"{place}: {message}." if place else f"{message}.")
    return " ".join(sentences)
