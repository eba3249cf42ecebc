"""A spectrum that is already in Python, by the same rules as a file."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from quasarfit.errors import ReadError
from quasarfit.readers.assemble import assemble
from quasarfit.readers.containers import from_arrays, from_object, set_error
from quasarfit.readers.options import ReadOptions
from quasarfit.readers.raw import Raw, degrees
from quasarfit.readers.reading import read
from quasarfit.spectrum import Spectrum


def as_spectrum(
    obj: Any,
    flux: Any = None,
    error: Any = None,
    *,
    ivar: Any = None,
    mask: Any = None,
    id: Any = None,
    ra: Any = None,
    dec: Any = None,
    **options: Any,
) -> Spectrum:
    """One spectrum, by the same rules as a file.

    obj: wavelengths, given with `flux` and 1-sigma `error` or `ivar` (arrays or Quantities); or, alone, a
        (2 or 3, L) array, a table or dict of columns, a specutils spectrum, a SPARCL record, or a path.
    mask: true where a pixel is bad.
    options: z, ebv, resolution (R; one value or one per pixel), wave_unit, flux_unit, medium, and the other
        fields of `ReadOptions`.
    """
    resolution = options.pop("resolution") if np.ndim(options.get("resolution", 0)) else None
    for name in ("z", "ebv"):  # a gap in a catalogue's column
        if options.get(name) is np.ma.masked or options.get(name) != options.get(name):
            options[name] = None
    chosen = ReadOptions(**options)
    if isinstance(obj, str | os.PathLike):
        obj, *more = read(obj, **options)
        if more:
            raise ReadError(f"The file holds {len(more) + 1} spectra; use read.")
    item = from_arrays(obj, flux) if flux is not None else from_object(obj, chosen)
    if isinstance(item, Raw):
        _add_weights(item, error, chosen.error_kind or "sigma", ivar, mask)
        item.resolution = item.resolution if resolution is None else resolution
    elif any(value is not None for value in (error, ivar, mask, resolution)):
        raise ReadError("A finished Spectrum takes no new arrays; pass its wave and flux to as_spectrum.")
    given = {"id": None if id is None else str(id), **_position(ra, dec)}
    return assemble(replace(item, **{k: v for k, v in given.items() if v is not None}), chosen)  # type: ignore[arg-type]


def _position(ra: Any, dec: Any) -> dict[str, float | None]:
    if (ra is None) != (dec is None):
        raise ReadError("Give both ra and dec, or neither.")
    ra, dec = (angle.to_value("deg") if hasattr(angle, "to_value") else angle for angle in (ra, dec))
    return {"ra": degrees(ra, hours=True), "dec": degrees(dec)}


def _add_weights(raw: Raw, error: Any, kind: str, ivar: Any, mask: Any) -> None:
    if error is not None and ivar is not None:
        raise ReadError("Give error or ivar, not both.")
    if ivar is not None:
        set_error(raw, ivar, "ivar")
    elif error is not None:
        set_error(raw, error, kind)
    if mask is not None:
        raw.bad = mask if raw.bad is None else np.logical_or(raw.bad, mask)
