"""Spectra that are already in Python, one or many, by the same rules as files."""

import os
from collections.abc import Iterator, Mapping, Sized
from dataclasses import replace
from typing import Any

import numpy as np

from quasarfit.errors import QuasarfitError, ReadError
from quasarfit.readers.assemble import assemble
from quasarfit.readers.containers import columns_of, from_arrays, from_object, set_error
from quasarfit.readers.options import ReadOptions
from quasarfit.readers.raw import Raw, degrees
from quasarfit.readers.reading import ReadFailure, read
from quasarfit.spectrum import Spectrum

_OWN_ARGUMENTS = ("flux", "error", "ivar", "mask", "id", "ra", "dec")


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
            raise ReadError(f"The file holds {len(more) + 1} spectra; use read or as_spectra.")
    item = from_arrays(obj, flux) if flux is not None else from_object(obj, chosen)
    if isinstance(item, Raw):
        _add_weights(item, error, chosen.error_kind or "sigma", ivar, mask)
        item.resolution = item.resolution if resolution is None else resolution
    elif any(value is not None for value in (error, ivar, mask, resolution)):
        raise ReadError("A finished Spectrum takes no new arrays; pass its wave and flux to as_spectrum.")
    given = {"id": None if id is None else str(id), **_position(ra, dec)}
    return assemble(replace(item, **{k: v for k, v in given.items() if v is not None}), chosen)  # type: ignore[arg-type]


def as_spectra(obj: Any, z: Any = None, **options: Any) -> Iterator[Spectrum]:
    """Many spectra, lazily. z, ebv, ra, dec and id are one value or one per spectrum.

    obj: an iterable of what `as_spectrum` takes, an (N, 3, L) array, a specutils collection or SPARCL
        results; or shared wavelengths, with an (N, L) `flux` and `error`, `ivar` or `mask` of that shape.
    """
    return map(_spectrum_or_error, spectra_or_failures(obj, z, **options))


def _spectrum_or_error(item: Spectrum | ReadFailure) -> Spectrum:
    if isinstance(item, ReadFailure):
        raise ReadError(f"Spectrum {item.id}: {item.message}")
    return item


def spectra_or_failures(obj: Any, z: Any = None, **options: Any) -> Iterator[Spectrum | ReadFailure]:
    """As `as_spectra`, but an item that cannot be used yields a failure, and the rest go on."""
    options["z"] = z
    ranks = dict.fromkeys(("z", "ebv", "ra", "dec", "id"), 1) | dict.fromkeys(
        ("flux", "error", "ivar", "mask"), 2
    )
    each = {name: options.pop(name) for name, rank in ranks.items() if np.ndim(options.get(name, 0)) == rank}
    each = {name: values if hasattr(values, "unit") else list(values) for name, values in each.items()}
    if "flux" in each:
        items = obj if np.ndim(obj) == 2 else [obj] * len(each["flux"])
    else:
        items = [obj] if options.get("flux") is not None else _items(obj, options)
    for name, values in each.items():
        if isinstance(items, Sized) and len(values) != len(items):
            raise ReadError(f"There are {len(items)} spectra, but {len(values)} values of {name}.")
    shared = {
        name: value for name, value in options.items() if name not in _OWN_ARGUMENTS and not np.ndim(value)
    }
    ReadOptions(**shared)  # a bad option stops here, and does not fail every spectrum in turn
    return _spectra(items, each, options)


def _spectra(items: Any, each: dict[str, Any], options: dict[str, Any]) -> Iterator[Spectrum | ReadFailure]:
    for i, item in enumerate(items):
        if short := [name for name, values in each.items() if i >= len(values)]:
            raise ReadError(f"There are more spectra than values of {short[0]}.")
        own = options | {name: values[i] for name, values in each.items()}
        try:
            spectra = (
                read(item, **own)
                if isinstance(item, str | os.PathLike) and not each
                else [as_spectrum(item, **own)]
            )
        except QuasarfitError as error:
            yield ReadFailure(str(i if own.get("id") is None else own["id"]), "", str(error))
        else:
            yield from (spectrum if spectrum.id else replace(spectrum, id=str(i)) for spectrum in spectra)


def _items(obj: Any, options: dict[str, Any]) -> Any:
    if isinstance(obj, str | os.PathLike):
        return read(
            obj, **{name: value for name, value in options.items() if name in ReadOptions.model_fields}
        )
    if hasattr(obj, "spectral_axis") and np.ndim(obj.flux) == 2:
        return [obj[i] for i in range(len(obj.flux))]
    if hasattr(obj, "records") and not isinstance(obj, Mapping):
        return obj.records
    is_rows = isinstance(obj, list | tuple | np.ndarray) and len(obj) and _is_numbers(obj[0])
    if is_rows or columns_of(obj) is not None or hasattr(obj, "flux") or not hasattr(obj, "__iter__"):
        return [obj]
    return obj


def _is_numbers(obj: Any) -> bool:
    if isinstance(obj, np.ndarray):
        return obj.ndim == 1 and obj.dtype.kind in "fiu"
    return isinstance(obj, list | tuple) and bool(obj) and isinstance(obj[0], int | float | np.number)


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
