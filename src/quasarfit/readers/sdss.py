"""SDSS spec and spec-lite files of every release, SDSS-V included, and DR7 spSpec files."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from quasarfit.physics.constants import C_KMS
from quasarfit.readers import units
from quasarfit.readers.limits import check_pixels
from quasarfit.readers.options import ReadOptions
from quasarfit.readers.raw import Raw
from quasarfit.readers.source import Source

PIXEL_KMS = C_KMS * np.log(10) * 1e-4
# SPPIXMASK: FULLREJECT, BRIGHTSKY, NODATA, COMBINEREJ. The other bits are advisory.
BAD_BITS = 1 << 18 | 1 << 22 | 1 << 24 | 1 << 25
_ID_PARTS = ("PLATE", "MJD", "FIBERID", "FIELD", "CATALOGID")
_FACTS = ("Z", "PLUG_RA", "PLUG_DEC", "FIBER_RA", "FIBER_DEC", *_ID_PARTS)


def _survey_id(facts: Mapping[str, Any]) -> str:
    try:
        if "FIELD" in facts and int(facts.get("CATALOGID", 0)) > 0:
            return f"{int(facts['FIELD'])}-{int(facts['MJD'])}-{int(facts['CATALOGID'])}"
        plate = facts.get("PLATE") or facts["PLATEID"]
        return f"{int(plate):04d}-{int(facts['MJD'])}-{int(facts['FIBERID']):04d}"
    except (KeyError, TypeError, ValueError):
        return ""


def is_spec(source: Source) -> bool:
    coadd = source.fits.get(1)
    return coadd is not None and {"FLUX", "LOGLAM", "IVAR", "AND_MASK"} <= set(coadd.columns)


def load_spec(source: Source, options: ReadOptions) -> Raw:
    coadd, summary = source.fits.get(1), source.fits.get(2)
    assert coadd is not None
    check_pixels(coadd.data.get_nrows())
    pixels = coadd.read_columns("FLUX", "LOGLAM", "IVAR", "AND_MASK", "WDISP")
    pixels = {name: values.ravel() for name, values in pixels.items()}
    facts = summary.first_row(*_FACTS) if summary else {}
    if not (_survey_id(facts) and facts.keys() & {"PLUG_RA", "FIBER_RA"}):
        header = source.fits.primary.header
        facts = {name: header[name] for name in (*_FACTS, "PLATEID") if name in header} | facts
    return Raw(
        wave=pixels["LOGLAM"],
        flux=pixels["FLUX"],
        error=pixels["IVAR"],
        error_kind="ivar",
        bad=pixels["AND_MASK"].astype(np.int64) & BAD_BITS,
        wave_unit=units.LOGLAM,
        flux_unit=units.SURVEY_FLAM,
        medium="vacuum",
        sigma_inst_kms=pixels["WDISP"] * PIXEL_KMS if "WDISP" in pixels else None,
        id=_survey_id(facts),
        z=facts.get("Z"),
        ra=facts.get("PLUG_RA", facts.get("FIBER_RA")),  # RA and DEC are the telescope's pointing
        dec=facts.get("PLUG_DEC", facts.get("FIBER_DEC")),
    )


def is_spspec(source: Source) -> bool:
    primary = source.fits.primary
    return (
        len(primary.shape) == 2
        and primary.shape[0] >= 4
        and {"COEFF0", "PLATEID", "RAOBJ"} <= primary.header.keys()
    )


def load_spspec(source: Source, options: ReadOptions) -> Raw:
    primary, last = source.fits.primary, source.fits.get(6)
    check_pixels(primary.shape[1])
    header, rows = primary.header, primary.data[:4, :]
    # The image's mask is the OR of the exposures, so the AND mask of the last table is used where it exists.
    extra = last.read_columns("ANDMASK", "DISPERSION") if last else {}
    return Raw(
        wave=header["COEFF0"] + header["COEFF1"] * np.arange(rows.shape[1]),
        flux=rows[0],
        error=rows[2],
        error_kind="sigma",
        bad=extra.get("ANDMASK", rows[3]).astype(np.int64) & BAD_BITS,
        wave_unit=units.LOGLAM,
        flux_unit=units.SURVEY_FLAM,
        medium="vacuum",
        sigma_inst_kms=extra["DISPERSION"] * PIXEL_KMS if "DISPERSION" in extra else None,
        id=_survey_id(header),
        z=header.get("Z"),
        ra=header.get("RAOBJ"),
        dec=header.get("DECOBJ"),
    )
