"""Which columns of a table are the wavelength, the flux, the error and the mask."""

import re

import numpy as np

from quasarfit.errors import ReadError
from quasarfit.readers import sdss, units
from quasarfit.readers.cells import require_numbers
from quasarfit.readers.headers import fill_from_header
from quasarfit.readers.names import ERROR_KINDS, having, parse_name, squash
from quasarfit.readers.options import ReadOptions
from quasarfit.readers.raw import Raw, degrees
from quasarfit.readers.tables import Table

_FRAME_WORDS = re.compile(r"\b(in|air|vac(uum)?|rest|obs(erved)?|frame)\b|[,;]", re.I)


def _named_column(names: list[str], wanted: str, option: str) -> str:
    """The column that an option gives by name, or by position from 1."""
    for matches in (
        [name for name in names if name == wanted],
        [name for name in names if squash(wanted) in (squash(name), parse_name(name).key)],
        names[int(wanted) - 1 : int(wanted)] if wanted.isdecimal() else [],
    ):
        if matches:
            return matches[0]
    raise ReadError(f"{option} {wanted} is not among the columns ({_listing(names)}).")


def _listing(names: list[str]) -> str:
    return ", ".join(name[:30] for name in names[:12]) + (", ..." if len(names) > 12 else "")


def _only(candidates: list[str], preferences: tuple[str, ...], what: str, option: str) -> str:
    """The one candidate left after narrowing by each pattern that any of them fits."""
    for pattern in preferences:
        candidates = [name for name in candidates if re.search(pattern, parse_name(name).key)] or candidates
    if len(candidates) > 1:
        raise ReadError(f"The columns {_listing(candidates)} could each be the {what}; choose with {option}.")
    return candidates[0]


def _wave_and_flux(names: list[str], named: bool, options: ReadOptions) -> tuple[str, str]:
    wave = options.wave_column and _named_column(names, options.wave_column, "--wave-column")
    flux = options.flux_column and _named_column(names, options.flux_column, "--flux-column")
    if len(names) < 2:
        raise ReadError("The file is neither FITS nor a table with columns of wavelength and flux.")
    waves = (having(names, "wave") or having(names, "loglam")) if named else names[:1]
    fluxes = having(names, "flux") if named else names[1:2]
    if not wave and not waves and having(names, "id", "file"):
        raise ReadError("The table is a catalogue, not a spectrum. To take redshifts from it, use --meta.")
    if not (wave or waves) or not (flux or fluxes):
        missing = "flux" if wave or waves else "wavelength"
        raise ReadError(
            f"The columns ({_listing(names)}) do not say which is the {missing}; "
            "name them with --wave-column, --flux-column and --error-column."
        )
    wave = wave or _only(waves, ("^(?!.*rest)", "^(?!freq)", "^(?!.*air)"), "wavelength", "--wave-column")
    flux = flux or _only(fluxes, ("^flux$", "flux|flam", "^(?!.*counts)"), "flux", "--flux-column")
    if wave == flux:
        raise ReadError(
            f"Column {wave} cannot be both wavelength and flux; give --wave-column and --flux-column."
        )
    return wave, flux


def _error(names: list[str], named: bool, flux: str, options: ReadOptions) -> tuple[str | None, str | None]:
    """The error column among `names`, which lack the wavelength and flux, and its kind if its name says."""
    if not named:
        return next((name for name in names if int(squash(name).removeprefix("col")) == 3), None), None
    key = parse_name(flux).key
    for qualifier in (key, key.replace("flux", ""), ""):  # FLUX_CORR goes with ERR_FLUX_CORR or ERR_CORR
        keys = {name: parse_name(name).key for name in names if qualifier in parse_name(name).key}
        roles = {name: parse_name(key.replace(qualifier, "", 1)).role for name, key in keys.items()}
        for kind in ERROR_KINDS:
            matches = [name for name, role in roles.items() if role == kind]
            if matches:
                return _only(matches, ("err", "^err(or)?$"), "error", "--error-column"), kind
    if doubtful := [name for name in names if re.search("err|sig|unc|var|noise|std", name, re.I)]:
        raise ReadError(
            f"Column {doubtful[0]!r} may be the error. Name it with --error-column (and --error-kind), "
            "or give --error-column none to estimate the errors."
        )
    return None, None


def _flux_unit(table: Table, name: str) -> str | None:
    unit, key = table.unit(name), parse_name(name).key
    if unit and unit.lower() == "cgs" and "nu" in key:
        return "fnu"
    if unit is None and re.search("counts|^rel|norm", key):
        return units.RELATIVE
    return unit


def _error_values(table: Table, name: str, kind: str | None) -> np.ndarray:
    values = require_numbers(table.columns[name], name)
    if kind is None and np.sum(values < 0) > np.sum(values > 0) / 4:
        raise ReadError(
            f"Column {name} has many negative values, so it is not an error; give --error-column."
        )
    return values


def _flags(column: np.ndarray, name: str) -> np.ndarray:
    if column.dtype.kind in "UT" and set(np.strings.lower(column).tolist()) <= {"true", "false", "t", "f"}:
        return np.strings.startswith(np.strings.lower(column), "t").astype(np.int64)
    return np.nan_to_num(require_numbers(column, name)).astype(np.int64)


def _bad_pixels(table: Table, names: list[str]) -> np.ndarray | None:
    masks = [_flags(table.columns[name], name) == 0 for name in having(names, "good")]
    for name in having(names, "mask"):
        flags = _flags(table.columns[name], name)
        if parse_name(name).key == "andmask":
            flags &= sdss.BAD_BITS
        elif np.mean(flags == 1) > 0.8:
            raise ReadError(
                f"Column {name!r} flags most pixels as bad. If 1 means a good pixel there, rename it 'good'."
            )
        masks.append(flags != 0)
    return np.any(masks, axis=0) if masks else None


def _constant(table: Table, role: str) -> float | None:
    """A fact about the object, repeated down a column or given in its first cell."""
    for name in having(list(table.columns), role):
        values = {degrees(value, hours=role == "ra") for value in set(np.ravel(table.columns[name]).tolist())}
        if len(values := values - {None}) == 1:
            return values.pop()
    return None


def spectrum_of(table: Table, options: ReadOptions) -> Raw:
    """The spectrum in a table with one row per pixel."""
    names = list(table.columns)
    named = table.named and not all(re.fullmatch(r"col\d+", name, re.I) for name in names)
    wave, flux = _wave_and_flux(names, named, options)
    others = [name for name in names if np.shape(table.columns[name]) == np.shape(table.columns[wave])]
    others = [name for name in others if name not in (wave, flux)]
    if options.error_column is None:
        error, kind = _error(others, named, flux, options)
    elif options.error_column.lower() == "none":
        error = kind = None
    else:
        error = _named_column(names, options.error_column, "--error-column")
        kind = options.error_kind or (role if (role := parse_name(error).role) in ERROR_KINDS else None)

    wave_name = parse_name(wave)
    said = f"{wave_name.key} {wave_name.unit or ''}".lower()
    raw = Raw(
        wave=require_numbers(table.columns[wave], wave),
        flux=require_numbers(table.columns[flux], flux),
        error=None if error is None else _error_values(table, error, kind),
        error_kind=kind,
        error_unit=table.unit(error) if error and kind == "sigma" else None,
        bad=_bad_pixels(table, [name for name in others if name != error]),
        wave_unit=units.LOGLAM if wave_name.role == "loglam" else table.unit(wave),
        flux_unit=_flux_unit(table, flux),
        per_frequency=bool(re.search("nu|ν", parse_name(flux).key)),
        medium="air" if re.search("air|awav", said) else "vacuum" if "vac" in said else None,
        rest_frame="rest" in said and not options.wave_column,
        z=_constant(table, "z"),
        ra=_constant(table, "ra"),
        dec=_constant(table, "dec"),
        ebv=_constant(table, "ebv"),
    )
    for name in others:
        if squash(name) == "wdisp":
            raw.sigma_inst_kms = require_numbers(table.columns[name], name) * sdss.PIXEL_KMS
    if raw.wave_unit and wave_name.unit:  # as in "wavelength (Å, air)"
        raw.wave_unit = _FRAME_WORDS.sub("", raw.wave_unit).strip()
    return fill_from_header(raw, table.header)
