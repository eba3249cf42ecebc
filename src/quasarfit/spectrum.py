"""The one spectrum type that every reader returns and every stage accepts."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


class Pixel(IntEnum):
    """Whether a pixel was fitted, and if not, why."""

    USED = 0
    BAD = 1  # masked in the file
    EXCLUDED = 2  # outside the model's range, in one of its masks, or in the Lyman-alpha forest
    CLIPPED = 3  # a spike or a narrow absorption line
    TROUGH = 4  # broad absorption


@dataclass(frozen=True, eq=False)
class Spectrum:
    """An observed spectrum on its own pixels. `quasarfit.read` and `quasarfit.as_spectrum` make one.

    wave: observed vacuum wavelength in Å, finite and strictly ascending.
    flux: finite f_lambda, not dereddened, in erg/s/cm²/Å unless flagged `flux_uncalibrated`.
    ivar: finite inverse variance of flux; 0 marks a pixel that is not to be used.
    sigma_inst_kms: Gaussian sigma of the instrument at each pixel, the pixel's own width included.
    ebv: Galactic E(B-V), used as it stands; None looks it up at ra, dec (degrees, ICRS).
    flags: names from `quasarfit.flags.FLAGS` for what the file left unsaid.
    from_fnu: the uncalibrated flux was given as f_nu, so a `flux_unit` given later refers to that.
    """

    wave: Array
    flux: Array
    ivar: Array
    z: float | None = None
    sigma_inst_kms: Array | None = None
    id: str = ""
    file: str = ""
    ra: float | None = None
    dec: float | None = None
    ebv: float | None = None
    flags: frozenset[str] = frozenset()
    from_fnu: bool = False
