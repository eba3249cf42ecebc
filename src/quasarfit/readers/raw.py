"""What a reader hands over: the arrays and facts of one spectrum, just as its file gives them."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from quasarfit.spectrum import Spectrum

FACTS = ("z", "ra", "dec", "ebv")  # about the object, under the same names in Raw and Spectrum


@dataclass
class Raw:
    """None means that the file does not say.

    error_kind: "sigma", "variance" or "ivar"; None for an unnamed column.
    error_unit: that of sigma, whatever the kind; None if it is the unit of the flux.
    bad: true where a pixel is not to be used.
    resolution: a nominal resolving power, which the user's overrides; sigma_inst_kms is a measured one.
    """

    wave: Any
    flux: Any
    error: Any = None
    error_kind: str | None = None
    bad: Any = None
    wave_unit: str | None = None
    flux_unit: str | None = None
    medium: str | None = None
    error_unit: str | None = None
    per_frequency: bool = False  # named as f_nu, whatever its unit
    rest_frame: bool = False
    sigma_inst_kms: Any = None
    resolution: Any = None
    id: str = ""
    z: float | None = None
    ra: float | None = None
    dec: float | None = None
    ebv: float | None = None
    tags: Mapping[str, str] = field(default_factory=dict)  # tell apart --meta rows that share an id


class Entry(NamedTuple):
    """One spectrum of a file, not yet read, so that it can be counted, skipped, or fail alone."""

    id: str
    load: Callable[[], Raw | Spectrum]
    wanted: bool = True  # false if --target-type leaves it out


def number(value: Any) -> float | None:
    """A finite number from a header card or a cell; None for anything else."""
    try:
        result = float(value)
    except (TypeError, ValueError):
        return None
    return result if math.isfinite(result) else None


def degrees(value: Any, *, hours: bool = False) -> float | None:
    """An angle in degrees from a number or from sexagesimal text, which is in hours for RA."""
    text = str(value).strip().replace("−", "-")
    parts = re.fullmatch(r"([-+]?)(\d+)[: hd°]+(\d+)[: m'′]+(\d+\.?\d*)[s\"″]?", text)
    if not parts:
        return number(value)
    size = int(parts[2]) + int(parts[3]) / 60 + float(parts[4]) / 3600
    return size * (-1 if parts[1] == "-" else 1) * (15 if hours and not re.search("[d°]", text) else 1)
