"""Single-epoch black-hole masses and bolometric corrections."""

from math import log10

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel, ConfigDict

BOLOMETRIC = {1350: 3.81, 3000: 5.15, 5100: 9.26}  # L_bol / (lambda L_lambda), Richards et al. 2006
LOG_L_EDD_PER_MSUN = log10(1.26e38)  # erg/s, for ionised hydrogen


class Recipe(BaseModel):
    """log(M / Msun) = a + b (log L - log_l0) + c log(FWHM / 1000 km/s).

    line: the broad line whose FWHM is used, such as "hbeta".
    luminosity: the catalogue column that holds log L, such as "log_l5100" or "halpha_broad_log_l".
    blueshift_corrected: divide the FWHM by 0.41 x + 0.62 for a blueshift of x thousand km/s, as
        Coatman et al. 2017 do for C IV. The mass is NaN unless x > 0.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    name: str
    line: str
    luminosity: str
    log_l0: float
    a: float
    b: float
    c: float
    citation: str
    blueshift_corrected: bool = False

    def log_mass(
        self, log_l: ArrayLike, fwhm_kms: ArrayLike, blueshift_kms: ArrayLike | None = None
    ) -> NDArray[np.float64]:
        """Arguments broadcast; the blueshift is positive to the blue. A width not above 0 gives NaN."""
        width = np.asarray(fwhm_kms, dtype=np.float64) / 1000
        if self.blueshift_corrected:
            x = np.asarray(np.nan if blueshift_kms is None else blueshift_kms, dtype=np.float64) / 1000
            width = width / np.where(x > 0, 0.41 * x + 0.62, np.nan)
        log_width = np.log10(np.where(width > 0, width, np.nan))
        return self.a + self.b * np.subtract(log_l, self.log_l0) + self.c * log_width


_VP06 = "Vestergaard & Peterson 2006"
_VO09 = "Vestergaard & Osmer 2009"
_PUBLISHED = (  # in the order of Recipe's fields
    ("hbeta_vp06", "hbeta", "log_l5100", 44, 6.91, 0.50, 2, _VP06),
    ("civ_vp06", "civ", "log_l1350", 44, 6.66, 0.53, 2, _VP06),
    ("civ_vp06_1450", "civ", "log_l1450", 44, 6.66, 0.53, 2, _VP06),
    ("mgii_vo09", "mgii", "log_l3000", 44, 6.86, 0.50, 2, _VO09),
    ("mgii_vo09_1350", "mgii", "log_l1350", 44, 6.72, 0.50, 2, _VO09),
    ("mgii_vo09_2100", "mgii", "log_l2100", 44, 6.79, 0.50, 2, _VO09),
    ("mgii_vo09_5100", "mgii", "log_l5100", 44, 6.96, 0.50, 2, _VO09),
    ("mgii_s11", "mgii", "log_l3000", 44, 6.74, 0.62, 2, "Shen et al. 2011"),
    ("halpha_gh05", "halpha", "halpha_broad_log_l", 42, log10(2.0e6), 0.55, 2.06, "Greene & Ho 2005"),
    ("hbeta_gh05", "hbeta", "hbeta_broad_log_l", 42, log10(3.6e6), 0.56, 2, "Greene & Ho 2005"),
    ("halpha_r13", "halpha", "halpha_broad_log_l", 42, 6.57, 0.47, 2.06, "Reines et al. 2013"),
    ("civ_c17", "civ", "log_l1350", 44, 6.71, 0.53, 2, "Coatman et al. 2017", True),
)
RECIPES: dict[str, Recipe] = {
    str(row[0]): Recipe.model_validate(dict(zip(Recipe.model_fields, row, strict=False)))
    for row in _PUBLISHED
}
