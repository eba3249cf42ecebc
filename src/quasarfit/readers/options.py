"""What the user says about the inputs."""

import os
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from quasarfit.errors import ModelError
from quasarfit.readers.meta import load_meta
from quasarfit.readers.units import check_flux_unit, check_wave_unit

_ERROR_KINDS = {"var": "variance", "std": "sigma", "error": "sigma"}


class ReadOptions(BaseModel):
    """`z`, `ebv` and `meta` override a file; the units and the medium apply where it is silent."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    z: float | None = Field(default=None, ge=-0.01, le=20)
    ebv: float | None = Field(default=None, ge=0, le=20)
    meta: str | None = None
    wave_unit: str | None = None
    flux_unit: str | None = None
    medium: Literal["air", "vacuum"] | None = None
    resolution: float | None = Field(default=None, ge=10, le=1e7)
    wave_column: str | None = None
    flux_column: str | None = None
    error_column: str | None = None
    error_kind: Literal["sigma", "variance", "ivar"] | None = None
    targets: tuple[str, ...] | None = None
    target_type: str | None = None

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            first = error.errors()[0]
            name = str(first["loc"][0])
            reason = first["msg"].removeprefix("Value error, ").rstrip(".")
            raise ModelError(
                f"Invalid {name} (--{name.replace('_', '-')}) {first['input']!r}: {reason}."
            ) from None
        if self.meta is not None:
            load_meta(self.meta)

    @field_validator("meta", mode="before")
    @classmethod
    def _absolute(cls, path: Any) -> Any:
        return os.path.abspath(os.path.expanduser(path)) if isinstance(path, str | os.PathLike) else path

    @field_validator("wave_column", "flux_column", "error_column", mode="before")
    @classmethod
    def _column(cls, column: Any) -> str | None:
        return None if column is None else str(column)

    @field_validator("wave_unit", mode="before")
    @classmethod
    def _wave_unit(cls, unit: Any) -> str | None:
        return None if unit is None else check_wave_unit(str(unit))

    @field_validator("flux_unit", mode="before")
    @classmethod
    def _flux_unit(cls, unit: Any) -> str | None:
        return None if unit is None else check_flux_unit(str(unit))

    @field_validator("error_kind", mode="before")
    @classmethod
    def _error_kind(cls, kind: Any) -> Any:
        return _ERROR_KINDS.get(kind.lower(), kind.lower()) if isinstance(kind, str) else kind

    @field_validator("target_type")
    @classmethod
    def _target_type(cls, kind: str | None) -> str | None:
        known = ("QSO", "GALAXY", "STAR")
        if kind is not None and kind.upper() not in known:
            raise ValueError(f"choose from {', '.join(known)}")
        return kind and kind.upper()

    @field_validator("targets", mode="before")
    @classmethod
    def _targets(cls, targets: Any) -> tuple[str, ...] | None:
        if targets is None:
            return None
        items = targets if hasattr(targets, "__iter__") and not isinstance(targets, str) else [targets]
        if any(isinstance(item, float) for item in items):
            raise ValueError("give ids as text or integers, since a float loses digits")
        return tuple(part.strip() for item in items for part in str(item).split(",") if part.strip()) or None
