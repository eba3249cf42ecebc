"""The outcome of fitting one spectrum, as plain data."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from quasarfit.spectrum import Pixel as Pixel

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Value = float | int | bool | str


@dataclass(frozen=True, eq=False)
class Curves:
    """Data and model on the spectrum's pixels.

    wave_rest: vacuum Å, in the frame of `z_sys`.
    flux, error, components: observed f_lambda, dereddened, in erg/s/cm²/Å (or the file's own unit when
        flagged `flux_uncalibrated`). The error of a BAD pixel is NaN.
    pixels: a `Pixel` code for each.
    components: those of continuum, host, iron, balmer, broad, wind, narrow, outflow and the user's own
        templates that are present. They add up to the model.
    first_model: with `select="wavelet"`, the fit that the wavelet step judged.
    """

    wave_rest: NDArray[np.floating]
    flux: NDArray[np.floating]
    error: NDArray[np.floating]
    pixels: NDArray[np.uint8]
    components: dict[str, NDArray]
    first_model: NDArray[np.floating] | None = None

    @property
    def model(self) -> NDArray[np.floating]:
        return sum(self.components.values(), np.zeros_like(self.flux))


@dataclass(frozen=True, eq=False)
class Result:
    """One catalogue row, with what is needed to draw and explain it.

    values: column name to value. Numbers that were not measured are left out and read as NaN.
    columns: every column name of the model's catalogue.
    curves: None when the fit failed.
    details: JSON-ready lists, each of which may be absent:
        lines: {name, label, wave, kind ("broad" or "narrow"), main, detected} for each fitted line.
        parameters: {line, component, kind, profile, flux, fwhm, shift, ...} for each line component,
            with `_err` twins; None where not measured.
        evidence: {question, gain, threshold, accepted} for each decision of the selection.
        troughs: {line, wave_min, wave_max, v_min, v_max}.
        misfit_regions: {wave_min, wave_max, scale_kms, significance}.
        wavelet: with `select="wavelet"`, a mapping of deviations, recommendation and scores.
    draws: column name to its value in each Monte Carlo draw, when they were kept.
    """

    values: dict[str, Value]
    columns: frozenset[str] = frozenset()
    curves: Curves | None = None
    details: dict[str, Any] = field(default_factory=dict)
    draws: dict[str, NDArray] | None = None

    def __getitem__(self, column: str) -> Any:
        if column in self.values:
            return self.values[column]
        if column in self.columns:
            return float("nan")
        raise KeyError(f"There is no column {column!r}; `result.columns` lists them.")

    def __contains__(self, column: object) -> bool:
        return column in self.values or column in self.columns

    @property
    def flags(self) -> list[str]:
        return [name for name in str(self.values.get("flags", "")).split(",") if name]

    @property
    def components(self) -> dict[str, NDArray]:
        """The model's parts on `curves.wave_rest`; empty when the fit failed."""
        return self.curves.components if self.curves else {}

    def plot(self, file: Any = None, **options: Any) -> "Figure":
        """Draw the fit, and save it when `file` is given (PNG, PDF or SVG)."""
        from quasarfit.report.figure import plot

        return plot(self, file, **options)

    def __repr__(self) -> str:
        from quasarfit.report.summary import summary_text

        return summary_text(self)

    def _repr_html_(self) -> str:
        from quasarfit.report.summary import summary_html

        return summary_html(self)


def failed_result(message: str, *, id: str = "", file: str = "", **values: Value) -> Result:
    """The row of a spectrum that could not be read or fitted."""
    row = {"id": id, "file": file, "status": "failed", "message": message, "flags": "", "reliable": False}
    return Result(row | values)  # type: ignore[arg-type]
