"""A spectrum that is already in Python, by the same rules as a file."""

import os
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from quasarfit.errors import ReadError
from quasarfit.readers.arrays import PLACEHOLDERS, floats, unit_of
from quasarfit.readers.assemble import assemble
from quasarfit.readers.containers import from_arrays, from_object, set_error
from quasarfit.readers.options import ReadOptions
from quasarfit.readers.raw import FACTS, Raw, degrees
from quasarfit.readers.reading import read
from quasarfit.readers.units import degrees_per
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
    options |= {name: None for name in ("z", "ebv") if _is_blank(options.get(name))}
    if flux is not None and (not hasattr(obj, "__len__") or np.ndim(obj) != 1):
        raise ReadError("With a flux, the first argument is the wavelengths. Name any option, as in z=0.3.")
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
    id = id.decode(errors="replace") if isinstance(id, bytes) else id
    given = {"id": None if id is None else str(id), **_position(ra, dec)}
    return assemble(replace(item, **{k: v for k, v in given.items() if v is not None}), chosen)  # type: ignore[arg-type]


def one_for_each(name: str, values: Any) -> Any:
    """A catalogue's column of z, ebv, ra or dec, as a list in which a gap is None. Anything else is kept."""
    if name not in FACTS or np.ndim(values) != 1:
        return values
    is_angle = name in ("ra", "dec")
    unit, gaps = (unit_of(values), PLACEHOLDERS) if is_angle else (None, (-1, *PLACEHOLDERS))
    if np.asarray(values).dtype.kind in "fiu":
        values = floats(values) * degrees_per(unit)
    return [None if _is_blank(value) or value in gaps else value for value in values]


def _is_blank(value: Any) -> bool:
    return value is np.ma.masked or (isinstance(value, Real) and value != value)


def _position(ra: Any, dec: Any) -> dict[str, float | None]:
    if (ra is None) != (dec is None):
        raise ReadError("Give both ra and dec, or neither.")
    ra, dec = (floats(x) * degrees_per(unit_of(x)) if unit_of(x) else x for x in (ra, dec))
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
