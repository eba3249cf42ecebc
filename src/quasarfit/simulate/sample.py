"""What every kind of mock sample has in common."""

from abc import abstractmethod
from typing import Annotated, ClassVar

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PositiveFloat

from quasarfit.simulate.observation import Mock


def _ascending(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] > pair[1]:
        raise ValueError("the lower limit must come first")
    return pair


Range = Annotated[tuple[PositiveFloat, PositiveFloat], AfterValidator(_ascending)]
_Wave = Annotated[float, Field(ge=900, le=55_000)]
WaveRange = Annotated[tuple[_Wave, _Wave], AfterValidator(_ascending)]


class Sample(BaseModel):
    """A recipe for mocks, whose fields are its options. `size` is how many it holds, if it has an end."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
    size: ClassVar[int | None] = None

    @abstractmethod
    def draw(self, index: int, rng: np.random.Generator) -> Mock: ...


def sky_position(rng: np.random.Generator) -> tuple[float, float]:
    """Somewhere in the northern Galactic cap of SDSS."""
    return rng.uniform(130, 240), rng.uniform(0, 60)
