"""Everything that decides a result, apart from the spectrum."""

from os import PathLike
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from quasarfit.errors import ModelError
from quasarfit.model import Model, load_model
from quasarfit.model.files import explain
from quasarfit.prepare.families import families


class Settings(BaseModel):
    """`select` and `fc` are the model's own when None."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    model: Model
    select: Literal["auto", "wavelet", "none"] | None = None
    errors: Literal["fast", "mc", "none"] = "fast"
    draws: int = Field(50, ge=2, le=10_000)
    cold_draws: bool = False
    keep_draws: bool = False
    seed: int = Field(0, ge=0)
    dust_law: Literal["f99", "ccm89"] = "f99"
    h0: float = Field(70.0, ge=10, le=200)
    om: float = Field(0.3, ge=0, le=1)
    fc: float | None = Field(None, gt=0)

    @property
    def selection(self) -> str:
        return self.select or self.model.select


def make_settings(
    model: "str | PathLike[str] | Model | dict[str, Any]" = "default", **fields: Any
) -> Settings:
    try:
        settings = Settings(model=load_model(model), **fields)
    except ValidationError as error:
        raise ModelError(f"Option {explain(error)}") from None
    if (settings.keep_draws or settings.cold_draws) and settings.errors != "mc":
        raise ModelError("Draws are made only with --errors mc.")
    if settings.selection == "wavelet" and not any(p.max_count for p in settings.model.components.values()):
        raise ModelError(
            f"--select wavelet has nothing to choose in the model {settings.model.name}: give a broad or an "
            "outflow component a max_count, or use --model amaru."
        )
    host = settings.model.host
    if settings.model.files or host.library != "mastar" or host.min_age_gyr > 1:
        families(settings.model)  # unusable templates stop the run here, not once for each spectrum
    return settings
