"""Files that belong to a spectrum beside them: DESI's redshifts, and IRAF-style error spectra."""

import os
import re

_DESI = re.compile(r"(?:coadd|spectra)(-.*\.fits)(?:\.gz)?")
_DESI_PRODUCTS = re.compile(
    r"(redrock|zbest|rrdetails|rrmodel|emline|qso_qn|qso_mgii|hpixexp|zmtl|tile-qa)-.*"
)
_ERROR_SUFFIXES = {"_f": "_e", "_F": "_E", "_flux": "_err"}
_FITS = r"(\.fits?(?:\.gz)?)"


def _existing(folder: str, names: list[str]) -> str | None:
    return next((path for name in names if os.path.isfile(path := os.path.join(folder, name))), None)


def redrock_file(path: str) -> str | None:
    folder, name = os.path.split(path)
    parts = _DESI.fullmatch(name)
    if not parts:
        return None
    return _existing(folder, [f"{kind}{parts[1]}{gz}" for kind in ("redrock", "zbest") for gz in ("", ".gz")])


def _swapped(path: str, suffixes: dict[str, str]) -> str | None:
    folder, name = os.path.split(path)
    parts = re.fullmatch(f"(.+)({'|'.join(suffixes)}){_FITS}", name)
    return _existing(folder, [parts[1] + suffixes[parts[2]] + parts[3]]) if parts else None


def error_file(path: str) -> str | None:
    return _swapped(path, _ERROR_SUFFIXES)


def flux_file(path: str) -> str | None:
    """The spectrum whose errors this file holds."""
    return _swapped(path, {error: flux for flux, error in _ERROR_SUFFIXES.items()})


def sibling_files(path: str) -> list[str]:
    return [file for file in (redrock_file(path), error_file(path)) if file]


def is_companion(path: str) -> bool:
    return bool(_DESI_PRODUCTS.fullmatch(os.path.basename(path)) or flux_file(path))
