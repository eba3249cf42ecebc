"""What arrays, Quantities, tables, specutils objects and SPARCL records say about a spectrum."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from quasarfit.errors import ReadError
from quasarfit.physics.constants import C_KMS
from quasarfit.readers import sdss, units
from quasarfit.readers.arrays import floats, unit_of
from quasarfit.readers.columns import spectrum_of
from quasarfit.readers.options import ReadOptions
from quasarfit.readers.raw import Raw, number
from quasarfit.readers.tables import Table, astropy_table, named_arrays
from quasarfit.spectrum import Spectrum

_SPARCL_FIELDS = ("wavelength", "flux", "ivar", "mask", "wave_sigma", "redshift", "ra", "dec")
_SPARCL_MARKS = ("wave_sigma", "sparcl_id", "_dr", "data_release", "specid")
_UNCERTAINTY_KINDS = {"std": "sigma", "var": "variance", "ivar": "ivar"}


def from_arrays(wave: Any, flux: Any, error: Any = None) -> Raw:
    raw = Raw(floats(wave), floats(flux), wave_unit=unit_of(wave), flux_unit=unit_of(flux))
    if error is not None:
        set_error(raw, error, None)
    return raw


def set_error(raw: Raw, values: Any, kind: str | None) -> None:
    """Errors may be one number for all pixels, and may have another unit than the flux."""
    raw.error, raw.error_kind = floats(values), kind
    if raw.error.ndim == 0:
        raw.error = np.full(np.shape(raw.flux), raw.error)
    if unit_of(values):
        raw.error_unit = str(values.unit ** (1 / units.ERROR_POWERS[kind or "sigma"]))


def _columns_of(obj: Any) -> Table | None:
    if hasattr(obj, "colnames"):
        return astropy_table(obj)
    if isinstance(obj, Mapping) or hasattr(obj, "iloc"):
        names = list(obj.keys())
    else:
        names = list(getattr(getattr(obj, "dtype", None), "names", None) or ())
    return named_arrays({str(name): obj[name] for name in names}, {}) if names else None


def from_object(obj: Any, options: ReadOptions) -> Raw | Spectrum:
    if isinstance(obj, Spectrum):
        return obj
    if hasattr(obj, "spectral_axis"):
        return _from_specutils(obj)
    record = obj if isinstance(obj, Mapping) else getattr(obj, "__dict__", {})
    if "wavelength" in record and "flux" in record and any(mark in record for mark in _SPARCL_MARKS):
        return _from_sparcl(record)
    if (table := _columns_of(obj)) is not None:
        return spectrum_of(table, options)
    if isinstance(obj, list | tuple) and len(obj) in (2, 3) and all(np.ndim(row) == 1 for row in obj):
        return from_arrays(*obj)
    array = floats(obj)
    if array.ndim != 2 or min(array.shape) not in (2, 3):
        raise ReadError(f"Expected rows of wavelength, flux and error, got an array of shape {array.shape}.")
    return from_arrays(*(array if len(array) <= 3 else array.T))


def _from_specutils(spectrum: Any) -> Raw:
    if np.ndim(spectrum.flux) != 1:
        raise ReadError(f"The specutils object has flux of shape {spectrum.flux.shape}; take one row of it.")
    raw = from_arrays(spectrum.spectral_axis, spectrum.flux)
    if (uncertainty := spectrum.uncertainty) is not None:
        set_error(raw, uncertainty.quantity, _UNCERTAINTY_KINDS.get(uncertainty.uncertainty_type))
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
