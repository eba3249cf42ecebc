"""Spectra stored as FITS images: IRAF and other one-dimensional ones, GAMA, 6dFGS and older LAMOST."""

import os
import re
from collections import ChainMap
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from quasarfit.errors import ReadError
from quasarfit.readers import units
from quasarfit.readers.dispersion import apply_dispersion, has_dispersion
from quasarfit.readers.fitsfile import Hdu
from quasarfit.readers.headers import fill_from_header
from quasarfit.readers.limits import check_pixels
from quasarfit.readers.names import ERROR_KINDS, parse_name
from quasarfit.readers.options import ReadOptions
from quasarfit.readers.raw import Entry, Raw
from quasarfit.readers.siblings import error_file, flux_file
from quasarfit.readers.source import Source, cause_of

_MAX_ROWS = 8  # of flux, error, sky and so on; more make a two-dimensional spectrum


def _role(name: str) -> str | None:
    return "variance" if name.upper() == "STAT" else parse_name(name).role


def _science(source: Source) -> Hdu | None:
    images = [hdu for hdu in source.fits.hdus if hdu.shape]
    named = [hdu for hdu in images if hdu.name in ("SCI", "DATA") or _role(hdu.name) == "flux"]
    return next(iter(named or images), None)


def _rows(hdu: Hdu) -> np.ndarray:
    check_pixels(hdu.shape[-1])
    return np.asarray(hdu.data.read()).reshape(-1, hdu.shape[-1])


def is_6dfgs(source: Source) -> bool:
    return source.fits.find("SPECTRUM VR") is not None


def load_6dfgs(source: Source, options: ReadOptions) -> Raw:
    """The spliced V and R spectrum: rows of counts, variance and sky."""
    hdu = source.fits.find("SPECTRUM VR")
    assert hdu is not None
    rows = _rows(hdu)
    raw = Raw(None, rows[0], rows[1], "variance", flux_unit=units.RELATIVE, id=hdu.header.get("TARGET") or "")
    return fill_from_header(apply_dispersion(raw, hdu.header), hdu.header)


def is_lamost(source: Source) -> bool:
    primary = source.fits.primary
    return primary.shape[:-1] == (5,) and primary.header.get("TELESCOP") == "LAMOST"


def load_lamost(source: Source, options: ReadOptions) -> Raw:
    header = source.fits.primary.header
    flux, ivar, wave, and_mask, _ = _rows(source.fits.primary)
    raw = Raw(wave, flux, ivar, "ivar", and_mask, flux_unit=units.RELATIVE, medium="vacuum")
    raw.id = str(header.get("OBSID") or "")
    if not np.median(wave) > 1000:  # the earliest releases keep a continuum-subtracted flux in that row
        apply_dispersion(raw, header)
    return fill_from_header(raw, header)


def has_image(source: Source) -> bool:
    return _science(source) is not None


def entries(source: Source, options: ReadOptions) -> list[Entry]:
    """One spectrum, or one per aperture of an IRAF equispec file."""
    hdu = _science(source)
    assert hdu is not None
    header = ChainMap[str, Any](hdu.header, source.fits.primary.header)  # type: ignore[arg-type]
    if spectrum := flux_file(source.path):
        raise ReadError(f"The file holds the errors of {os.path.basename(spectrum)}, and is read with it.")
    bands, apertures, length = (1, 1, *hdu.shape)[-3:]
    size = " × ".join(map(str, hdu.shape[::-1]))
    if len(hdu.shape) > 2 and (bands > _MAX_ROWS or np.prod(hdu.shape[:-3]) > 1):
        raise ReadError(f"The file is a data cube ({size}). Extract one-dimensional spectra from it first.")
    check_pixels(length)
    if apertures > 1 and "equispec" in str(header.get("WAT0_001")) and "APNUM2" in header:
        return [Entry("", partial(_load, source, hdu, header, aperture)) for aperture in range(apertures)]
    if apertures > _MAX_ROWS or (bands > 1 and apertures > 1):
        raise ReadError(f"The file is an image ({size}), not a one-dimensional spectrum. Extract one first.")
    id = str(header.get("SPECID") or "") if header.get("ORIGIN") == "GAMA" else ""
    return [Entry(id, partial(_load, source, hdu, header, None))]


def _load(source: Source, hdu: Hdu, header: Mapping[str, Any], aperture: int | None) -> Raw:
    if aperture is None:
        rows = _rows(hdu)
    else:
        region = (slice(None), slice(aperture, aperture + 1), slice(None))
        rows = hdu.data[region[-len(hdu.shape) :]].reshape(-1, hdu.shape[-1])
    planes = _row_roles(rows, header, banded=len(hdu.shape) > 2)
    if aperture is None and len(rows) == 1:
        for other in source.fits.hdus:
            if other is not hdu and other.shape == hdu.shape and (role := _role(other.name)):
                planes.setdefault(role, _rows(other)[0])
    kind = next((kind for kind in ("sigma", "ivar", "variance", "error") if kind in planes), None)
    raw = Raw(planes.get("wave"), planes["flux"], planes.get(kind or ""), bad=planes.get("mask"))
    raw.error_kind = kind if kind in ERROR_KINDS else None
    if kind is None and (sibling := error_file(source.path)):
        raw.error, raw.error_kind = _sibling_errors(sibling, hdu.shape)[aperture or 0], "sigma"
    if "loglam" in planes:
        raw.wave, raw.wave_unit = planes["loglam"], units.LOGLAM
    if raw.wave is None:
        apply_dispersion(raw, header)
    if header.get("ORIGIN") == "GAMA":
        raw.flux_unit = units.SURVEY_FLAM
    return fill_from_header(raw, header)


def _row_roles(rows: np.ndarray, header: Mapping[str, Any], banded: bool) -> dict[str, np.ndarray]:
    """The rows of an image by role, from the labels in its header or else from its layout."""
    planes: dict[str, np.ndarray] = {}
    for i, row in enumerate(rows if len(rows) > 1 else (), start=1):
        label = str(header.get(f"BANDID{i}") or header.get(f"ROW{i}") or header.get(f"ARRAY{i}") or "")
        if role := _role(label) or _role(re.split(r" - |[:,]", label)[0]):
            planes.setdefault(role, row)
    if "flux" in planes:
        return planes
    if len(rows) == 1 or (banded and has_dispersion(header)):
        return {"flux": rows[0]} | ({"sigma": rows[3]} if len(rows) == 4 else {})
    steps = np.diff(rows[0])
    if np.all(steps > 0) or np.all(steps < 0):
        return dict(zip(("wave", "flux", "error"), rows, strict=False))
    raise ReadError(
        f"The image has {len(rows)} rows, and its header does not say which is the flux. Label them with "
        "the keywords ROW1 = 'flux', ROW2 = 'error' and so on, or save the spectrum as a table."
    )


def _sibling_errors(path: str, shape: tuple[int, ...]) -> np.ndarray:
    try:
        with Source(path) as source:
            if source.fits.primary.shape != shape:
                raise ReadError("It has another length than the spectrum.")
            return _rows(source.fits.primary)
    except Exception as error:
        raise ReadError(
            f"The error file {os.path.basename(path)} cannot be used. {cause_of(error)}"
        ) from None
