"""Reading one file: counting its spectra, and turning every fault into a sentence."""

import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from quasarfit.errors import ReadError
from quasarfit.readers.assemble import assemble
from quasarfit.readers.options import ReadOptions
from quasarfit.readers.raw import Entry
from quasarfit.readers.registry import find_format
from quasarfit.readers.source import Source, cause_of, stem
from quasarfit.spectrum import Spectrum

PathLike = str | os.PathLike[str]


class ReadFailure(NamedTuple):
    id: str
    file: str
    message: str


def _entries(source: Source, options: ReadOptions) -> tuple[list[Entry], bool]:
    """The chosen spectra, each with an id, and whether the file holds just one."""
    found = find_format(source)
    if found.single:
        raw = found.single(source, options)
        entries = [Entry(raw.id, lambda: raw)]
    else:
        assert found.entries
        entries = found.entries(source, options)
    alone, name = len(entries) == 1, stem(source.path)
    entries = [
        entry._replace(id=entry.id or (name if alone else f"{name}-{i + 1}"))
        for i, entry in enumerate(entries)
        if entry.wanted
    ]
    if options.targets:
        wanted = set(options.targets)
        entries = [entry for entry in entries if entry.id in wanted]
    return entries, alone


def spectrum_ids(path: PathLike, options: ReadOptions) -> list[str]:
    """The ids of a file's spectra; its stem if it cannot be read."""
    try:
        with Source(path) as source:
            if not source.is_fits and find_format(source).single:
                return [stem(source.path)]
            return [entry.id for entry in _entries(source, options)[0]]
    except Exception:  # read_file reports the cause
        return [stem(os.fspath(path))]


def count_spectra(path: PathLike, options: ReadOptions) -> int:
    """How many items `read_file` yields. An unreadable file counts as one: its failure."""
    try:
        with Source(path) as source:
            if not options.targets and find_format(source).single:
                return 1
            return len(_entries(source, options)[0])
    except Exception:  # read_file reports the cause
        return 1


def read_file(
    path: PathLike, options: ReadOptions, start: int = 0, stop: int | None = None
) -> Iterator[Spectrum | ReadFailure]:
    """Spectra start..stop of a file, which is opened once. Bad input yields a failure and never raises."""
    path = os.fspath(path)
    name = os.path.basename(path)
    try:
        with Source(path) as source:
            entries, alone = _entries(source, options)
            for entry in entries[start:stop]:
                item: Spectrum | ReadFailure
                try:
                    item = replace(
                        assemble(replace(entry.load(), id=entry.id), options, path, alone), file=name
                    )
                except Exception as error:
                    item = ReadFailure(entry.id, name, cause_of(error))
                yield item
    except Exception as error:
        yield from [ReadFailure(stem(path), name, cause_of(error))][start:stop]


def read(path: PathLike, **options: Any) -> list[Spectrum]:
    """Every spectrum in a file. The options are the fields of `ReadOptions`; bad input raises ReadError."""
    spectra = []
    for item in read_file(os.path.expanduser(path), ReadOptions(**options)):
        if isinstance(item, ReadFailure):
            raise ReadError(f"{item.file}: {item.message}")
        spectra.append(item)
    return spectra
