"""The quality flags: what each means, and whether it makes a row unreliable."""

from collections.abc import Iterable
from typing import NamedTuple


class Flag(NamedTuple):
    meaning: str
    unreliable: bool = False


FLAGS: dict[str, Flag] = {
    "flux_uncalibrated": Flag("The flux unit is unknown: fluxes, luminosities and masses are withheld."),
    "vacuum_assumed": Flag("The file does not say air or vacuum. Air would move z_sys by 83 km/s."),
    "errors_estimated": Flag("The file has no errors; they were estimated from the pixel scatter."),
    "resolution_unknown": Flag("The resolution is unknown: widths include the instrument's."),
    "not_dereddened": Flag("There is no position and no E(B-V): Galactic dust is not corrected."),
}


def is_reliable(names: Iterable[str]) -> bool:
    return not any(FLAGS[name].unreliable for name in names)
