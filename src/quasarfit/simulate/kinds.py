"""Seeded samples of mocks, by name."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import ValidationError

from quasarfit.errors import ModelError
from quasarfit.simulate.amaru import Paper, Selection
from quasarfit.simulate.observation import Mock
from quasarfit.simulate.sample import Sample
from quasarfit.simulate.survey import Survey

KINDS: dict[str, type[Sample]] = {"survey": Survey, "paper": Paper, "selection": Selection}


def _sample(kind: str, options: dict[str, Any]) -> Sample:
    if kind not in KINDS:
        raise ModelError(f"the kind of mock must be one of {', '.join(KINDS)}, not {kind!r}")
    known = KINDS[kind].model_fields
    if unknown := sorted(options.keys() - known.keys()):
        raise ModelError(f"{kind} mocks have no option {unknown[0]}; they take {', '.join(known) or 'none'}")
    try:
        return KINDS[kind](**options)
    except ValidationError as error:
        first = error.errors()[0]
        raise ModelError(f"{first['loc'][0]} = {options[str(first['loc'][0])]}: {first['msg']}") from None


def _named(mock: Mock, name: str) -> Mock:
    return Mock(replace(mock.spectrum, id=name, file=f"{name}.fits"), mock.truth)


def mocks(kind: str = "survey", n: int = 100, seed: int = 0, **options: Any) -> Iterator[Mock]:
    """The first `n` mocks of a kind, made one by one. Each depends only on the seed and its own index."""
    sample = _sample(kind, options)
    if n < 1 or seed < 0:
        raise ModelError(f"mocks need n of 1 or more and a seed of 0 or more, not n = {n}, seed = {seed}")
    return (
        _named(sample.draw(index, np.random.default_rng([seed, index])), f"mock-{index:06d}")
        for index in range(min(n, sample.size or n))
    )
