"""Spectra that are already in Python: arrays, Quantities, tables, specutils objects and SPARCL records."""

import os
from collections.abc import Iterator, Mapping, Sized
from dataclasses import replace
from typing import Any

import numpy as np

from quasarfit.errors import ReadError
from quasarfit.physics.constants import C_KMS
from quasarfit.readers import sdss, units
from quasarfit.readers.assemble import assemble, floats
from quasarfit.readers.columns import spectrum_of
from quasarfit.readers.options import ReadOptions
from quasarfit.readers.raw import Raw, degrees, number
from quasarfit.readers.reading import read
from quasarfit.readers.tables import Table, astropy_table
from quasarfit.spectrum import Spectrum

_SPARCL_FIELDS = ("wavelength", "flux", "ivar", "mask", "wave_sigma", "redshift", "ra", "dec")
_SPARCL_MARKS = ("wave_sigma", "sparcl_id", "_dr", "data_release", "specid")
_UNCERTAINTY_KINDS = {"std": "sigma", "var": "variance", "ivar": "ivar"}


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
    resolution = options.pop("resolution") if np.ndim(options.get("resolution")) else None
    if isinstance(options.get("z"), float | np.floating) and np.isnan(options["z"]):
        options["z"] = None
    chosen = ReadOptions(**options)
    if isinstance(obj, str | os.PathLike):
        obj, *more = read(obj, **options)
        if more:
            raise ReadError(f"The file holds {len(more) + 1} spectra; use read or as_spectra.")
    item = _from_arrays(obj, flux, error) if flux is not None else _from_object(obj, chosen)
    if isinstance(item, Raw):
        _add_weights(item, error if flux is None else None, ivar, mask)
        item.resolution = item.resolution if resolution is None else resolution
    elif any(value is not None for value in (error, ivar, mask, resolution)):
        raise ReadError("A finished Spectrum takes no new arrays; pass its wave and flux to as_spectrum.")
    given = {"id": None if id is None else str(id), **_position(ra, dec)}
    return assemble(replace(item, **{k: v for k, v in given.items() if v is not None}), chosen)  # type: ignore[arg-type]


def as_spectra(obj: Any, z: Any = None, **options: Any) -> Iterator[Spectrum]:
    """Many spectra, lazily, from any iterable of what `as_spectrum` takes, an (N, 3, L) array, a specutils
    collection or SPARCL results. z, ebv, ra, dec and id are one value or one per spectrum.

    Shared wavelengths go with an (N, L) `flux=`, and `error=`, `ivar=` or `mask=` of that shape.
    """
    options["z"] = z
    ranks = dict.fromkeys(("z", "ebv", "ra", "dec", "id"), 1) | dict.fromkeys(
        ("flux", "error", "ivar", "mask"), 2
    )
    each = {name: options.pop(name) for name, rank in ranks.items() if np.ndim(options.get(name)) == rank}
    each = {name: values if hasattr(values, "unit") else list(values) for name, values in each.items()}
    if "flux" in each:
        items = obj if np.ndim(obj) == 2 else [obj] * len(each["flux"])
    else:
        items = [obj] if options.get("flux") is not None else _items(obj, options)
    for name, values in each.items():
        if isinstance(items, Sized) and len(values) != len(items):
            raise ReadError(f"There are {len(items)} spectra, but {len(values)} values of {name}.")
    return _spectra(items, each, options)


def _spectra(items: Any, each: dict[str, Any], options: dict[str, Any]) -> Iterator[Spectrum]:
    for i, item in enumerate(items):
        if short := [name for name, values in each.items() if i >= len(values)]:
            raise ReadError(f"There are more spectra than values of {short[0]}.")
        own = options | {name: values[i] for name, values in each.items()}
        if isinstance(item, str | os.PathLike) and not each:
            yield from read(item, **own)
        else:
            spectrum = as_spectrum(item, **own)
            yield spectrum if spectrum.id else replace(spectrum, id=str(i))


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
    if is_rows or _columns(obj) is not None or hasattr(obj, "flux") or not hasattr(obj, "__iter__"):
        return [obj]
    return obj


def _is_numbers(obj: Any) -> bool:
    if isinstance(obj, np.ndarray):
        return obj.ndim == 1 and obj.dtype.kind in "fiu"
    return isinstance(obj, list | tuple) and bool(obj) and isinstance(obj[0], int | float | np.number)


def _unit(values: Any) -> str | None:
    return str(getattr(values, "unit", None) or "") or None


def _position(ra: Any, dec: Any) -> dict[str, float | None]:
    if (ra is None) != (dec is None):
        raise ReadError("Give both ra and dec, or neither.")
    ra, dec = (angle.to_value("deg") if hasattr(angle, "to_value") else angle for angle in (ra, dec))
    return {"ra": degrees(ra, hours=True), "dec": degrees(dec)}


def _from_arrays(wave: Any, flux: Any, error: Any = None) -> Raw:
    raw = Raw(floats(wave), floats(flux), wave_unit=_unit(wave), flux_unit=_unit(flux))
    _add_weights(raw, error, None, None)
    return raw


def _add_weights(raw: Raw, error: Any, ivar: Any, mask: Any) -> None:
    if ivar is not None:
        if raw.error is not None and raw.error_kind is None:
            raise ReadError("Give error or ivar, not both.")
        _set_error(raw, ivar, "ivar")
    elif error is not None:
        _set_error(raw, error, None)
    if mask is not None:
        raw.bad = mask if raw.bad is None else np.logical_or(raw.bad, mask)


def _set_error(raw: Raw, values: Any, kind: str | None) -> None:
    """Errors may be one number for all pixels, and may have another unit than the flux."""
    raw.error, raw.error_kind = floats(values), kind
    if raw.error.ndim == 0:
        raw.error = np.full(np.shape(raw.flux), raw.error)
    if _unit(values) and raw.flux_unit:
        power = {"ivar": -2, "variance": 2}.get(kind or "", 1)
        raw.error = raw.error * units.flux_ratio(str(values.unit ** (1 / power)), raw.flux_unit) ** power


def _columns(obj: Any) -> Table | None:
    if hasattr(obj, "colnames"):
        return astropy_table(obj)
    if isinstance(obj, Mapping) or hasattr(obj, "iloc"):
        names = list(obj.keys())
    else:
        names = list(getattr(getattr(obj, "dtype", None), "names", None) or ())
    if not names:
        return None
    columns = {str(name): np.atleast_1d(np.asarray(obj[name])) for name in names}
    return Table(columns, {str(name): unit for name in names if (unit := _unit(obj[name]))}, {})


def _from_object(obj: Any, options: ReadOptions) -> Raw | Spectrum:
    if isinstance(obj, Spectrum):
        return obj
    if hasattr(obj, "spectral_axis"):
        return _from_specutils(obj)
    record = obj if isinstance(obj, Mapping) else getattr(obj, "__dict__", {})
    if "wavelength" in record and "flux" in record and any(mark in record for mark in _SPARCL_MARKS):
        return _from_sparcl(record)
    if (table := _columns(obj)) is not None:
        return spectrum_of(table, options)
    if isinstance(obj, list | tuple) and len(obj) in (2, 3) and all(np.ndim(row) == 1 for row in obj):
        return _from_arrays(*obj)
    array = floats(obj)
    if array.ndim != 2 or min(array.shape) not in (2, 3):
        raise ReadError(f"Expected rows of wavelength, flux and error, got an array of shape {array.shape}.")
    return _from_arrays(*(array if len(array) <= 3 else array.T))


def _from_specutils(spectrum: Any) -> Raw:
    if np.ndim(spectrum.flux) != 1:
        raise ReadError(f"The specutils object has flux of shape {spectrum.flux.shape}; use as_spectra.")
    raw = _from_arrays(spectrum.spectral_axis, spectrum.flux)
    if (uncertainty := spectrum.uncertainty) is not None:
        _set_error(raw, uncertainty.quantity, _UNCERTAINTY_KINDS.get(uncertainty.uncertainty_type))
    raw.bad = spectrum.mask
    raw.z = number(spectrum.redshift) or None  # specutils says 0 when none was given
    return raw


def _from_sparcl(record: Mapping[str, Any]) -> Raw:
    wave, flux, ivar, mask, wave_sigma, z, ra, dec = (record.get(name) for name in _SPARCL_FIELDS)
    raw = Raw(floats(wave), flux, ivar, "ivar", mask, units.ANGSTROM, units.SURVEY_FLAM, medium="vacuum")
    release = str(record.get("data_release") or record.get("_dr") or "").upper()
    if "SDSS" in release or "BOSS" in release:  # the unit of their wave_sigma is not documented
        raw.bad = None if mask is None else np.asarray(mask, dtype=np.int64) & sdss.BAD_BITS
    elif wave_sigma is not None:
        raw.sigma_inst_kms = C_KMS * floats(wave_sigma) / raw.wave
    raw.id = str(record.get("targetid") or record.get("specid") or record.get("sparcl_id") or "")
    raw.z, raw.ra, raw.dec = z, ra, dec
    return raw
