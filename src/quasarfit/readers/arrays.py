"""Numbers, masks and units out of any kind of array: NumPy's, astropy's, pandas' or a list."""

from typing import Any

import numpy as np

from quasarfit.errors import ReadError
from quasarfit.spectrum import Array

PLACEHOLDERS = (-999.0, -9999.0, -99999.0)  # what tables write for "no value"


def mask_of(values: Any) -> np.ndarray:
    mask = getattr(values, "mask", False)
    return np.asarray(False if callable(mask) else mask)  # in pandas, `mask` is a method


def unit_of(values: Any) -> str | None:
    return str(getattr(values, "unit", None) or "") or None


def floats(values: Any) -> Array:
    """float64, with NaN for masked elements."""
    try:
        array = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError):
        raise ReadError(f"Expected an array of numbers, got {type(values).__name__}.") from None
    return np.where(mask, np.nan, array) if (mask := mask_of(values)).any() else array
