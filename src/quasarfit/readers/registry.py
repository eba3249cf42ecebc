"""Which reader takes a file: each format is a cheap recogniser and a loader."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from quasarfit.errors import ReadError
from quasarfit.readers import sdss
from quasarfit.readers.options import ReadOptions
from quasarfit.readers.raw import Entry, Raw
from quasarfit.readers.source import Source
from quasarfit.spectrum import Spectrum


class Format(NamedTuple):
    """`entries` is for formats that may hold many spectra, `single` for those that hold one."""

    recognise: Callable[[Source], bool]
    single: Callable[[Source, ReadOptions], Raw] | None = None
    entries: Callable[[Source, ReadOptions], list[Entry]] | None = None


_FITS_FORMATS = (
    Format(sdss.is_spec, sdss.load_spec),
    Format(sdss.is_spspec, sdss.load_spspec),
)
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


def find_format(source: Source) -> Format:
    for candidate in (*reversed(_registered.values()), *(_FITS_FORMATS if source.is_fits else ())):
        if candidate.recognise(source):
            return candidate
    raise ReadError("The file is in no known format.")
