"""The scale on which each column is compared, and the statistics of its offsets."""

import re
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from quasarfit.readers.arrays import PLACEHOLDERS
from quasarfit.spectrum import Array

if TYPE_CHECKING:
    from quasarfit.schema import Column

NMAD_FACTOR = 1.4826  # makes the median absolute deviation of a Gaussian its sigma

LOGARITHMIC = re.compile(r"(^|_)log_")
# Quantities that can be negative, or for which 0 is a measurement: they have no logarithm.
SIGNED = re.compile(
    r"(^|_)(z|ebv|slope|curvature|shift|blueshift|peak|velocity|vmin|vmax|h3|h4|metallicity|fraction|bi|ai|misfit)(_|$)"
)
# Logarithms of a luminosity or a mass, where other catalogues write 0 or -1 for "not measured".
LOGARITHM_ABOVE_ZERO = re.compile(r"(^|_)log_(l|mbh)")


class Agreement(NamedTuple):
    """Offsets are run minus table, in `unit`. The shares are from 0 to 1, and NaN unless the unit is dex."""

    column: str
    n: int
    median_offset: float
    nmad: float
    within_03: float
    within_01: float
    unit: str


class Pair(NamedTuple):
    """One column's values for the objects that have both, on the scale on which they are subtracted."""

    column: str
    label: str
    unit: str
    ours: Array
    theirs: Array
    snr: Array

    @property
    def offsets(self) -> Array:
        return self.ours - self.theirs


def pair_values(column: "Column", ours: np.ndarray, theirs: Array, snr: np.ndarray) -> Pair:
    name, ours = column.name, ours.astype(np.float64)
    keep = np.isfinite(ours) & np.isfinite(theirs) & ~np.isin(theirs, PLACEHOLDERS)
    if LOGARITHMIC.search(name):
        keep &= theirs > (0 if LOGARITHM_ABOVE_ZERO.search(name) else -99)
        return Pair(name, name, "dex", ours[keep], theirs[keep], snr[keep])
    label = f"{name} ({column.unit})" if column.unit else name
    if SIGNED.search(name):
        return Pair(name, label, column.unit, ours[keep], theirs[keep], snr[keep])
    keep &= (ours > 0) & (theirs > 0)
    return Pair(name, f"log {label}", "dex", np.log10(ours[keep]), np.log10(theirs[keep]), snr[keep])


def agreement(pair: Pair) -> Agreement:
    offsets = pair.offsets
    if not offsets.size:
        return Agreement(pair.column, 0, np.nan, np.nan, np.nan, np.nan, pair.unit)
    median = float(np.median(offsets))
    nmad = NMAD_FACTOR * float(np.median(np.abs(offsets - median)))
    wide, tight = (
        float(np.mean(np.abs(offsets) <= dex)) if pair.unit == "dex" else np.nan for dex in (0.3, 0.1)
    )
    return Agreement(pair.column, offsets.size, median, nmad, wide, tight, pair.unit)
