"""From what a file says to a `Spectrum`: the one place for units, masks and what was left unsaid."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quasarfit.errors import ReadError
from quasarfit.physics.air import air_to_vacuum
from quasarfit.physics.constants import C_KMS, FWHM_PER_SIGMA
from quasarfit.readers import units
from quasarfit.readers.arrays import PLACEHOLDERS, floats
from quasarfit.readers.limits import MIN_PIXELS, check_pixels
from quasarfit.readers.meta import load_meta
from quasarfit.readers.noise import estimated_ivar, stated_ivar
from quasarfit.readers.options import ReadOptions
from quasarfit.readers.raw import FACTS, Raw, number
from quasarfit.spectrum import Array, Spectrum

FNU_PIVOT = 5000.0  # Å at which an f_nu of unknown unit keeps its value; the same for all arms of an object
UNSTATED_FLAM_RANGE = (1e-21, 1e-11)  # a median in here can only be erg/s/cm²/Å
BELIEVABLE_FLAM_RANGE = (1e-25, 1e-7)  # outside it, a stated unit is a leftover or a mistake


def assemble(item: Raw | Spectrum, options: ReadOptions, path: str = "", alone: bool = True) -> Spectrum:
    """`alone` says that the file holds no other spectrum."""
    known: dict[str, Any] = {name: number(getattr(item, name)) for name in FACTS}
    if known["z"] is not None and known["z"] < -0.01:  # surveys write -1 or -9999 for "none"
        known["z"] = None
    if options.meta:
        tags = item.tags if isinstance(item, Raw) else {}
        known |= load_meta(options.meta).values(path, item.id, alone, tags)
    known |= {name: value for name in ("z", "ebv") if (value := getattr(options, name)) is not None}
    ra, dec = known["ra"], known["dec"]
    if ra is None or dec is None or not (-360 <= ra <= 360 and -90 <= dec <= 90):
        known["ra"] = known["dec"] = None
    with np.errstate(all="ignore"):  # NaN, infinite and zero values become masked pixels
        if isinstance(item, Spectrum):
            return _completed(replace(item, **known), options)
        return _from_raw(replace(item, **known), options)


def _completed(spectrum: Spectrum, options: ReadOptions) -> Spectrum:
    """A finished spectrum, with what it left unsaid taken from the options."""
    if not (options.medium or options.flux_unit or options.resolution):
        return spectrum
    raw = Raw(spectrum.wave, spectrum.flux, spectrum.ivar, "ivar", wave_unit=units.ANGSTROM)
    raw.medium = None if "vacuum_assumed" in spectrum.flags else "vacuum"
    raw.flux_unit = units.FLAM
    if "flux_uncalibrated" in spectrum.flags:
        raw.flux_unit = None if options.flux_unit else units.RELATIVE
    if spectrum.from_fnu:  # back to the file's own numbers, which are what a flux unit describes
        scale = (spectrum.wave / FNU_PIVOT) ** 2
        raw.flux, raw.error, raw.per_frequency = spectrum.flux * scale, spectrum.ivar / scale**2, True
    raw.sigma_inst_kms = spectrum.sigma_inst_kms
    new = _from_raw(raw, options)
    facts = {name: getattr(spectrum, name) for name in ("id", "file", *FACTS)}
    return replace(new, flags=spectrum.flags - {"vacuum_assumed", "flux_uncalibrated"} | new.flags, **facts)


def _from_raw(raw: Raw, options: ReadOptions) -> Spectrum:
    flags = set()
    wave, order = _wavelengths(raw, options)
    medium = raw.medium or options.medium
    if medium is None:
        flags.add("vacuum_assumed")
    elif medium == "air":
        wave = air_to_vacuum(wave)

    def column(values: Any, name: str) -> Array:
        array = floats(values)
        if array.shape != np.shape(raw.wave):
            raise ReadError(
                f"The {name} has shape {array.shape}, but the wavelength has {np.shape(raw.wave)}."
            )
        return array[order]

    flux = column(raw.flux, "flux")
    flux[np.isin(flux, PLACEHOLDERS)] = np.nan
    good = np.isfinite(flux)
    if raw.bad is not None:
        good &= column(raw.bad, "mask") == 0
    error = None if raw.error is None else column(raw.error, "error")
    if error is None or (raw.error_kind != "ivar" and not np.any(error > 0)):
        flags.add("errors_estimated")
        ivar = estimated_ivar(flux, good)
    else:
        kind = raw.error_kind or options.error_kind
        if raw.error_unit and (flux_unit := raw.flux_unit or options.flux_unit):
            error *= units.flux_ratio(raw.error_unit, flux_unit) ** units.ERROR_POWERS[kind or "sigma"]
        ivar = stated_ivar(flux, error, kind, good)
    good &= np.isfinite(ivar) & (ivar > 0)

    scale = _flux_scale(raw, options, wave, np.where(good, flux, 0.0))
    if scale is None:
        flags.add("flux_uncalibrated")
        scale = (wave / FNU_PIVOT) ** -2.0 if raw.per_frequency else np.ones_like(wave)
    flux, ivar = flux * scale, ivar / scale**2

    sigma = None if raw.sigma_inst_kms is None else _filled(column(raw.sigma_inst_kms, "resolution"), wave)
    power = options.resolution or raw.resolution
    if sigma is None and power is not None:
        power = column(power, "resolution") if np.ndim(power) else np.full(wave.shape, float(power))
        sigma = _filled(C_KMS / FWHM_PER_SIGMA / power, wave)
    return Spectrum(
        wave=wave,
        flux=np.where(np.isfinite(flux), flux, 0.0),
        ivar=np.where(good & np.isfinite(ivar), ivar, 0.0),
        z=_redshift(raw),
        sigma_inst_kms=sigma,
        id=raw.id,
        ra=raw.ra,
        dec=raw.dec,
        ebv=raw.ebv,
        flags=frozenset(flags),
        from_fnu=raw.per_frequency and "flux_uncalibrated" in flags,
    )


def _redshift(raw: Raw) -> float | None:
    if raw.rest_frame and raw.z:
        raise ReadError(
            f"The wavelength column is named as rest-frame, but the redshift is {raw.z:g}. Give --z 0 to fit "
            "it in the rest frame, or name it with --wave-column if its values are really observed ones."
        )
    return 0.0 if raw.rest_frame else raw.z


def _wavelengths(raw: Raw, options: ReadOptions) -> tuple[Array, NDArray[np.intp]]:
    """Ascending wavelengths in Å, and the pixels that they belong to."""
    values = floats(raw.wave)
    if values.ndim != 1:
        raise ReadError(f"Expected one row of wavelengths, got an array of shape {values.shape}.")
    check_pixels(values.size)
    order = np.flatnonzero(np.isfinite(values) & (values > 0))
    if order.size < MIN_PIXELS:
        raise ReadError(f"Only {order.size} pixels have a wavelength: too few for a spectrum.")
    stated = raw.wave_unit if raw.wave_unit and units.is_wave_unit(raw.wave_unit) else None
    unit = stated or options.wave_unit
    wave = units.to_angstrom(values[order], unit or units.ANGSTROM)
    low, high = wave.min(), wave.max()
    span = f"The wavelengths run from {values[order].min():.6g} to {values[order].max():.6g}"
    if unit is None and not (low >= 500 and 1100 <= high <= 3e5 and high / (1 + (raw.z or 0)) > 950):
        raise ReadError(f"{span}, which does not look like Å. Give --wave-unit (nm, um, Angstrom or loglam).")
    if not (high >= 300 and high <= 1e6):
        remedy = "Correct the unit in the file" if stated else "Check --wave-unit"
        raise ReadError(f"{span} {unit}, which is not ultraviolet, optical or infrared. {remedy}.")
    if np.all(np.diff(wave) > 0):
        return wave, order
    unique, first = np.unique(wave, return_index=True)
    if unique.size < 0.8 * wave.size:
        raise ReadError(
            "Many wavelengths occur twice or more: they were rounded when saved, the table holds several "
            "spectra, or another column is the wavelength (--wave-column)."
        )
    return unique, order[first]


def _flux_scale(raw: Raw, options: ReadOptions, wave: Array, flux: Array) -> Array | None:
    """Per pixel, the factor to erg/s/cm²/Å; None for an unknown or relative unit."""

    def factor(unit: str, limits: tuple[float, float]) -> Array | None:
        scale = None if units.is_relative(unit) else units.flux_scale(unit)
        if scale is None:
            return None
        result = scale.factor * wave**scale.power
        sizes = np.abs(flux * result)[flux != 0]
        return result if sizes.size == 0 or limits[0] <= np.median(sizes) <= limits[1] else None

    if raw.flux_unit and re.search(r"mag\b", raw.flux_unit, re.I):
        raise ReadError(f"The flux is in {raw.flux_unit}; convert magnitudes to a flux density first.")
    if options.flux_unit and units.is_relative(options.flux_unit):
        return None
    if raw.flux_unit and (stated := factor(raw.flux_unit, BELIEVABLE_FLAM_RANGE)) is not None:
        return stated
    if raw.flux_unit and units.is_relative(raw.flux_unit):
        return None
    if options.flux_unit is None:
        is_other = raw.per_frequency or (raw.flux_unit and not units.could_be_flam(raw.flux_unit))
        return None if is_other else factor(units.FLAM, UNSTATED_FLAM_RANGE)
    if (given := factor(options.flux_unit, BELIEVABLE_FLAM_RANGE)) is None:
        raise ReadError(
            f"A typical flux of {np.median(np.abs(flux[flux != 0])):.3g} in units of {options.flux_unit} is "
            "impossible for an AGN. Check --flux-unit."
        )
    return given


def _filled(sigma: Array, wave: Array) -> Array | None:
    """The resolution, with pixels that lack one bridged by their neighbours."""
    known = np.isfinite(sigma) & (sigma > 0)
    if not known.any():
        return None
    return sigma if known.all() else np.interp(wave, wave[known], sigma[known])
