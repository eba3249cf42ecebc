"""The model as validated plain data: its description, the presets, the line list and the templates."""

from quasarfit.model.files import load_model, preset_names, preset_text
from quasarfit.model.parts import (
    Balmer,
    Component,
    Continuum,
    Host,
    Iron,
    Measure,
    Parameter,
    Ratio,
    Template,
)
from quasarfit.model.spec import Model

__all__ = [
    "Balmer",
    "Component",
    "Continuum",
    "Host",
    "Iron",
    "Measure",
    "Model",
    "Parameter",
    "Ratio",
    "Template",
    "load_model",
    "preset_names",
    "preset_text",
]
