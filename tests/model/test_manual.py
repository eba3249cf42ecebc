"""docs/models.md stays true to the code."""

import re
import tomllib
from pathlib import Path

import pytest

from quasarfit import model
from quasarfit.model.lines import LINES
from quasarfit.schema import columns
from quasarfit.settings import make_settings

PAGE = (Path(__file__).parents[2] / "docs" / "models.md").read_text(encoding="utf-8")
EXAMPLES = re.findall(r"```toml\n(.*?)```", PAGE, re.S)


@pytest.mark.parametrize("text", EXAMPLES, ids=range(len(EXAMPLES)))
def test_each_example_is_a_valid_model(text):
    assert columns(make_settings(tomllib.loads(text)))


def test_every_preset_key_and_line_is_listed():
    parts = [model.Model, model.Continuum, model.Component, model.Iron, model.Balmer, model.Host]
    parts += [model.Template, model.Ratio, model.Measure, model.Parameter]
    names = {*model.preset_names(), *(key for part in parts for key in part.model_fields)}
    assert [name for name in names if not re.search(rf"\b{name}\b", PAGE)] == []
    listed = {name: float(wave) for name, wave in re.findall(r"`(\w+)` \| (\d{4,5}\.\d\d) \|", PAGE)}
    assert listed == {name: line.wave for name, line in LINES.items()}
