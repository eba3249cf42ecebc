"""Which reader takes a file: each format is a cheap recogniser and a loader."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from quasarfit.errors import ReadError
from quasarfit.readers import desi, fits_tables, images, sdss
from quasarfit.readers.columns import spectrum_of
from quasarfit.readers.limits import MAX_TEXT_SPECTRUM_BYTES
from quasarfit.readers.options import ReadOptions
from quasarfit.readers.raw import Entry, Raw
from quasarfit.readers.source import Source
from quasarfit.readers.tables import load_table
from quasarfit.spectrum import Spectrum


class Format(NamedTuple):
    """`entries` is for formats that may hold many spectra, `single` for those that hold one."""

    recognise: Callable[[Source], bool]
    single: Callable[[Source, ReadOptions], Raw] | None = None
    entries: Callable[[Source, ReadOptions], list[Entry]] | None = None


def _load_table(source: Source, options: ReadOptions) -> Raw:
    return spectrum_of(load_table(source, MAX_TEXT_SPECTRUM_BYTES), options)


_FITS_FORMATS = (
    Format(sdss.is_spec, sdss.load_spec),
    Format(sdss.is_spspec, sdss.load_spspec),
    Format(desi.is_desi, entries=desi.entries),
    Format(images.is_6dfgs, images.load_6dfgs),
    Format(images.is_lamost, images.load_lamost),
    Format(lambda source: bool(fits_tables.spectrum_tables(source)), entries=fits_tables.entries),
    Format(images.has_image, entries=images.entries),
    Format(fits_tables.has_table, entries=fits_tables.entries),
)
_TABLE = Format(lambda source: not source.is_fits, _load_table)
_registered: dict[str, Format] = {}


def register_reader(
    name: str, recognise: Callable[[str], bool], load: Callable[[str], Spectrum | Iterable[Spectrum]]
) -> None:
    """Add a format, tried before the built-in ones; a second call with the same name replaces it.

    recognise(path) says whether the file is of this format. load(path) returns its spectrum or spectra,
    as made by `as_spectrum`.
    """

    def entries(source: Source, options: ReadOptions) -> list[Entry]:
        loaded = load(source.path)
        spectra = list(loaded) if isinstance(loaded, Iterable) else [loaded]
        if not all(isinstance(spectrum, Spectrum) for spectrum in spectra):
            raise ReadError(f"The reader {name!r} must return spectra made by as_spectrum.")
        return [Entry(spectrum.id, partial(spectra.__getitem__, i)) for i, spectrum in enumerate(spectra)]

    _registered[name] = Format(lambda source: recognise(source.path), entries=entries)


def is_registered(path: str) -> bool:
    """Whether a user's reader claims the file."""
    if not _registered:
        return False
    try:
        with Source(path) as source:
            return any(each.recognise(source) for each in _registered.values())
    except Exception:  # a recogniser that trips over a file does not claim it
        return False


def find_format(source: Source) -> Format:
    for candidate in (*reversed(_registered.values()), *(_FITS_FORMATS if source.is_fits else (_TABLE,))):
        if candidate.recognise(source):
            return candidate
    raise ReadError("The FITS file holds no image and no table; it may be truncated.")
