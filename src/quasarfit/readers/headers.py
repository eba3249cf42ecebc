"""The facts that headers of any origin give under well-known keywords."""

from collections.abc import Mapping
from typing import Any

from quasarfit.readers.raw import Raw, degrees, number

# The object's own position comes before the telescope's.
_POSITIONS = (
    ("SRCRA", "SRCDEC"),
    ("PLUG_RA", "PLUG_DEC"),
    ("RA_OBJ", "DEC_OBJ"),
    ("RA_TARG", "DEC_TARG"),
    ("TARG_RA", "TARG_DEC"),
    ("RA", "DEC"),
    ("OBSRA", "OBSDEC"),
    ("OBJCTRA", "OBJCTDEC"),
)


def _first_number(header: Mapping[str, Any], *keys: str) -> float | None:
    return next((value for key in keys if (value := number(header.get(key))) is not None), None)


def _medium(header: Mapping[str, Any]) -> str | None:
    if isinstance(vacuum := header.get("VACUUM"), bool):
        return "vacuum" if vacuum else "air"
    said = str(header.get("AIRORVAC") or header.get("MEDIUM")).lower()
    return {"air": "air", "vac": "vacuum", "vacuum": "vacuum"}.get(said)


def fill_from_header(raw: Raw, header: Mapping[str, Any]) -> Raw:
    """Fill in what the spectrum's own columns left unknown."""
    for ra_key, dec_key in _POSITIONS:
        if raw.ra is None or raw.dec is None or raw.ra == raw.dec == 0:
            raw.ra, raw.dec = degrees(header.get(ra_key), hours=True), degrees(header.get(dec_key))
    if raw.z is None:
        raw.z = _first_number(header, "Z", "REDSHIFT")
    if raw.resolution is None and (_first_number(header, "SPEC_RES") or 0) >= 10:
        raw.resolution = float(header["SPEC_RES"])
    raw.medium = raw.medium or _medium(header)
    raw.flux_unit = raw.flux_unit or str(header.get("BUNIT") or "") or None
    return raw
