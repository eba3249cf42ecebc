"""A catalogue in the layout of the DR16Q quasar properties (Wu & Shen 2022, arXiv:2209.03987).

Names, order and units follow the description of its first extension, at
github.com/QiaoyaWu/sdss4_dr16q_tutorial. A column that we do not measure is left out.
"""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from quasarfit.catalog.rows import Block, Catalog
from quasarfit.model.lines import LINES
from quasarfit.physics.constants import C_KMS
from quasarfit.schema import Column

FLUX_UNIT = 1e-17  # erg/s/cm²
SDSS_ID = re.compile(r"(\d{1,6})-(\d{5})-(\d{1,4})(~[\d~]+)?")
SDSS_COLUMNS = ("PLATE", "MJD", "FIBERID")
LEADING = {"RA": "ra", "DEC": "dec", "OBJID": "id", "Z_FIT": "z", "Z_SYS": "z_sys", "Z_SYS_ERR": "z_sys_err"}
LEADING |= {"EBV": "ebv", "SN_MEDIAN_ALL": "snr"}
LUMINOSITIES = {f"LOGL{wave}": f"log_l{wave}" for wave in (1350, 1700, 2500, 3000, 5100)}
DERIVED = {
    "LOGLBOL": "log_lbol",
    "LOGMBH_HB": "log_mbh_hbeta_vp06",
    "LOGMBH_MGII": "log_mbh_mgii_s11",
    "LOGMBH_CIV": "log_mbh_civ_vp06",
    "LOGMBH": "log_mbh",
    "LOGLEDD_RATIO": "log_edd_ratio",
}
PROFILES = {
    "HALPHA_BR": "halpha_broad",
    "NII6585": "nii6583",
    "SII6718": "sii6716",
    "HBETA_BR": "hbeta_broad",
    "HEII4687_BR": "heii4686_broad",
    "OIII5007": "oiii5007",
    "OIII5007C": "oiii5007_core",
    "NEV3426": "nev3426",
    "MGII_BR": "mgii_broad",
    "CIII_BR": "ciii_broad",
    "SIIII1892": "siiii_broad",
    "ALIII1857": "aliii_broad",
    "NIII1750": "niii1750_broad",
    "CIV": "civ_broad",
    "HEII1640_BR": "heii1640_broad",
    "OI1304": "oi1304_broad",
    "LYA": "lya_broad",
    "NV1240": "nv_broad",
}
VECTOR = ("peak", "shift", "flux", "log_l", "fwhm", "ew")
VECTOR_MEANING = "peak and 50% flux wavelength (A), flux (1e-17 erg/s/cm2), log L, FWHM (km/s), rest EW (A)"


class Dr16q:
    """`catalog` under Wu & Shen's names. `own_waves` holds rest wavelengths that its model changed."""

    def __init__(self, catalog: Catalog, own_waves: dict[str, float]) -> None:
        self._catalog = catalog
        self._waves = {name: line.wave for name, line in LINES.items()} | own_waves
        ours = {column.name: column for column in catalog.columns}
        leading, derived = LEADING | _with_errors(LUMINOSITIES), _with_errors(DERIVED)
        self._renamed = {new: old for new, old in (leading | derived).items() if old in ours}
        self._profiles = {
            name + end: (prefix, end.lower())
            for end in ("", "_ERR")
            for name, prefix in PROFILES.items()
            if f"{prefix}_flux" in ours
        }

        def renamed(names: dict[str, str]) -> Iterator[Column]:
            for column, new in ((ours[old], new) for new, old in names.items() if old in ours):
                yield column._replace(name=new, dtype=column.dtype.replace("float32", "float64"))

        self.columns = (
            *(Column(name, "int32", "", f"SDSS {name}; 0 for another survey") for name in SDSS_COLUMNS),
            *renamed(leading),
            *(
                Column(name, "6f8", "", f"{prefix}{', errors of' if end else ':'} {VECTOR_MEANING}")
                for name, (prefix, end) in self._profiles.items()
            ),
            *renamed(derived),
        )

    def blocks(self, names: Sequence[str] | None = None) -> Iterator[Block]:
        for block in self._catalog.blocks():
            matches = map(SDSS_ID.fullmatch, block["id"])
            numbers = np.array([match.groups()[:3] if match else (0, 0, 0) for match in matches], np.int32)
            theirs = dict(zip(SDSS_COLUMNS, numbers.T, strict=True))
            theirs |= {new: block[old] for new, old in self._renamed.items()}
            theirs |= {name: self._vector(block, *profile) for name, profile in self._profiles.items()}
            yield {name: theirs[name] for name in names or [column.name for column in self.columns]}

    def _vector(self, block: Block, prefix: str, end: str) -> np.ndarray:
        """Our velocities are from z_sys; these wavelengths are in the rest frame of the redshift given."""
        unmeasured = np.full(len(block["z"]), np.nan)
        vector = np.stack(
            [block.get(f"{prefix}_{name}{end}", unmeasured) for name in VECTOR], axis=1, dtype=float
        )
        frame = np.nan_to_num((1 + block["z_sys"]) / (1 + block["z"]), nan=1.0)
        centre = self._waves[prefix.partition("_")[0]] * frame[:, None]
        ln_ratio = vector[:, :2] / C_KMS
        vector[:, :2] = centre * (ln_ratio if end else np.exp(ln_ratio))
        vector[:, 2] /= FLUX_UNIT
        return vector


def _with_errors(names: dict[str, str]) -> dict[str, str]:
    return {new + end: old + end.lower() for new, old in names.items() for end in ("", "_ERR")}
