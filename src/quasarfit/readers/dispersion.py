"""The wavelength axis of a FITS image, from its header."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from quasarfit.errors import ReadError
from quasarfit.readers.raw import Raw, number


def _step(header: Mapping[str, Any]) -> float:
    """CD1_1 wins over CDELT1, which IRAF leaves behind unchanged when it resamples. 0 if there is neither."""
    return number(header.get("CD1_1")) or (number(header.get("CDELT1")) or 0) * float(header.get("PC1_1", 1))


def has_dispersion(header: Mapping[str, Any]) -> bool:
    return number(header.get("CRVAL1")) is not None and _step(header) != 0


def apply_dispersion(raw: Raw, header: Mapping[str, Any]) -> Raw:
    """Set the wavelengths, their unit and, if the axis type says, their medium."""
    kind = str(header.get("CTYPE1") or "").upper()
    attributes = str(header.get("WAT1_001") or "")
    is_multispec = kind.startswith("MULTISPE") or "multispec" in attributes
    if is_multispec or re.fullmatch(r"(WAVE|AWAV)-(?!LOG|WAV)\w{3}", kind):
        raise ReadError(
            f"The wavelength solution is of type {kind or 'MULTISPE'}, which is not linear or logarithmic. "
            "Resample it (dispcor or scombine in IRAF), or save the spectrum as a table."
        )
    if not has_dispersion(header) or kind.startswith(("PIXEL", "RA-", "DEC-")) or header.get("DC-FLAG") == -1:
        raise ReadError("The image has no wavelength calibration (CRVAL1 with CD1_1 or CDELT1).")
    start = float(header["CRVAL1"])
    offset = (np.arange(1, raw.flux.size + 1) - float(header.get("CRPIX1", 1))) * _step(header)
    stated = re.search(r"units=(\S+)", attributes)
    raw.wave_unit = str(header.get("CUNIT1") or (stated[1] if stated else "")) or None
    holds_log10 = "LOGLAM" in kind or (kind.endswith("-LOG") and 3 < start < 5 and not raw.wave_unit)
    if header.get("DC-FLAG") == 1 or holds_log10:
        raw.wave = 10 ** (start + offset)
    elif kind.endswith("-LOG"):  # Greisen et al. 2006, eq. 5
        raw.wave = start * np.exp(offset / start)
    else:
        raw.wave = start + offset
    raw.medium = raw.medium or {"AWAV": "air", "WAVE": "vacuum"}.get(kind.partition("-")[0])
    return raw
