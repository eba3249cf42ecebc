"""Spectra in FITS tables: any with recognisable columns, and what each archive adds to the general rules."""

from collections import ChainMap
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from quasarfit.readers import units
from quasarfit.readers.arms import join_arms
from quasarfit.readers.assemble import assemble
from quasarfit.readers.columns import spectrum_of
from quasarfit.readers.fitsfile import Hdu
from quasarfit.readers.limits import check_pixels
from quasarfit.readers.names import having, parse_name, squash
from quasarfit.readers.options import ReadOptions
from quasarfit.readers.raw import Entry, Raw
from quasarfit.readers.source import Source, stem
from quasarfit.readers.tables import Table, fits_table
from quasarfit.spectrum import Spectrum


def spectrum_tables(source: Source, options: ReadOptions | None = None) -> list[Hdu]:
    """The tables with a wavelength and a flux column."""

    def has(hdu: Hdu, given: str | None, *roles: str) -> bool:
        return bool(having(hdu.columns, *roles)) or squash(given or "") in map(squash, hdu.columns)

    wave, flux = (options.wave_column, options.flux_column) if options else (None, None)
    return [hdu for hdu in source.fits.hdus if has(hdu, wave, "wave", "loglam") and has(hdu, flux, "flux")]


def has_table(source: Source) -> bool:
    return any(hdu.is_table for hdu in source.fits.hdus)


def entries(source: Source, options: ReadOptions) -> list[Entry]:
    """One spectrum per table or, where the cells are arrays, per row. HST's rows are joined."""
    hdus = spectrum_tables(source, options) or [next(hdu for hdu in source.fits.hdus if hdu.is_table)]
    found = []
    for hdu in hdus:
        header = ChainMap[str, Any](hdu.header, source.fits.primary.header)  # type: ignore[arg-type]
        label = header.get("SOURCEID") or hdu.name or hdu.index
        name = f"{stem(source.path)}-{label}" if len(hdus) > 1 else ""
        load = partial(_load, hdu, header, options)
        if not _has_array_rows(hdu):
            check_pixels(hdu.data.get_nrows())
            found.append(Entry(name or _survey_id(header), partial(load, None)))
        elif header.get("TELESCOP") == "HST":
            found.append(Entry(name, partial(_load_segments, hdu, header, options)))
        elif hdu.data.get_nrows() == 1:
            found.append(Entry(name or _survey_id(header), partial(load, 0)))
        else:
            found += [Entry(id, partial(load, row)) for row, id in enumerate(_row_ids(hdu))]
    return found


def _has_array_rows(hdu: Hdu) -> bool:
    dtype = hdu.data.get_rec_dtype(vstorage="object")[0]
    names = having(list(dtype.names), "wave", "loglam") or dtype.names
    return all(dtype[name].shape or dtype[name].kind == "O" for name in names)


def _survey_id(header: Mapping[str, Any]) -> str:
    return str(header.get("OBSID" if header.get("TELESCOP") == "LAMOST" else "CNAME") or "")


def _row_ids(hdu: Hdu) -> list[str]:
    names = having(hdu.columns, "id")[:1]
    ids = hdu.read_columns(*names)[names[0]].tolist() if names else [""] * hdu.data.get_nrows()
    return [str(id).strip() for id in ids]


def _load(hdu: Hdu, header: Mapping[str, Any], options: ReadOptions, row: int | None) -> Raw:
    table = fits_table(hdu, rows=None if row is None else [row])
    columns = {name: values if row is None else np.ravel(values[0]) for name, values in table.columns.items()}
    upper = {name.upper(): values for name, values in columns.items()}
    pypeit = "PYPELINE" in header or bool({"OPT_WAVE", "WAVE_GRID_MID"} & upper.keys())
    telescope = str(header.get("TELESCOP"))
    if pypeit or telescope in ("JWST", "HST", "LAMOST"):  # their masks have meanings of their own
        columns = {name: values for name, values in columns.items() if parse_name(name).role != "mask"}
    raw = spectrum_of(Table(columns, table.units, header), options)

    if pypeit:
        good = upper.get("OPT_MASK", upper.get("MASK"))
        fluxed = "OPT_FLAM" in upper or header.get("FLUXED") is True
        raw.bad, raw.medium = None if good is None else good == 0, "vacuum"
        raw.flux_unit = units.SURVEY_FLAM if fluxed else raw.flux_unit
    elif telescope == "JWST":
        raw.medium, raw.wave_unit = "vacuum", raw.wave_unit or "um"
        if "DQ" in upper:
            raw.bad = upper["DQ"].astype(np.int64) & 1
        if hdu.name == "SPEC1D":  # the DAWN JWST Archive
            raw.flux_unit, raw.resolution = raw.flux_unit or "uJy", upper.get("R")
    elif telescope == "HST":
        raw.medium, raw.bad = "vacuum", _hst_bad_pixels(upper, header)
    elif telescope == "LAMOST":
        raw.medium, raw.flux_unit, raw.bad = "vacuum", units.RELATIVE, upper.get("ANDMASK")
    else:
        _apply_phase3(raw, hdu, header)
    return raw


def _apply_phase3(raw: Raw, hdu: Hdu, header: Mapping[str, Any]) -> None:
    """ESO's science data product standard, which 4MOST follows too."""
    waves = having(hdu.columns, "wave")
    ucd = str(header.get(f"TUCD{hdu.columns.index(waves[0]) + 1}") or "") if waves else ""
    if "em.wl" in ucd:
        raw.medium = "air" if "obs.atmos" in ucd else raw.medium or "vacuum"
    if header.get("FLUXCAL") == "UNCALIBRATED" or header.get("CONTNORM") is True:
        raw.flux_unit = units.RELATIVE


def _hst_bad_pixels(columns: dict[str, np.ndarray], header: Mapping[str, Any]) -> np.ndarray | None:
    if "DQ_WGT" in columns:
        return np.asarray(columns["DQ_WGT"] == 0)
    if "DQ" in columns:  # SDQFLAGS lists the serious flags
        return np.asarray(columns["DQ"].astype(np.int64) & int(header.get("SDQFLAGS") or -1))
    return None


def _load_segments(hdu: Hdu, header: Mapping[str, Any], options: ReadOptions) -> Spectrum:
    """The rows of an HST x1d table are the segments or orders of one spectrum."""
    own = options.model_copy(update={"meta": None})
    rows = [_load(hdu, header, options, row) for row in range(hdu.data.get_nrows())]
    live = [raw for raw in rows if np.any(raw.wave > 0) and np.any(raw.flux)]
    return join_arms(assemble(raw, own) for raw in live or rows)
