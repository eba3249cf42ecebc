"""From the command line's inputs to files, and whether a file has changed since it was fitted."""

import glob
import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from quasarfit.errors import ReadError
from quasarfit.readers.meta import load_meta
from quasarfit.readers.names import having, squash
from quasarfit.readers.options import ReadOptions
from quasarfit.readers.reading import PathLike, spectrum_ids
from quasarfit.readers.registry import is_registered
from quasarfit.readers.siblings import is_companion, sibling_files
from quasarfit.readers.source import Source
from quasarfit.readers.tables import column_names

_NEVER_SPECTRA = re.compile(
    r"(readme|licen[cs]e|notice|copying|changelog|makefile|thumbs\.db|desktop\.ini|~\$).*|notes?(\..*)?|.*~|"
    r".*\.(md|rst|html?|pdf|e?ps|png|jpe?g|gif|svg|pyc?|ipynb|sh|toml|ya?ml|jsonl?|log|lock|tmp|bak|tex|bib|"
    r"js|css|docx?|sha\d*(sum)?|md5(sum)?|lis|lst|list|reg)",
    re.I,
)

_MAYBE_CATALOGUE = re.compile(
    r"cat|meta|truth|redshift|target|spall|zall|zpix|ztile|\.([ct]sv|parquet)$", re.I
)


class Found(NamedTuple):
    path: str
    skipped: bool


def find_files(inputs: Iterable[PathLike], options: ReadOptions) -> Iterator[Found]:
    """Files in a fixed order, from names, folders (with their subfolders), globs and @lists."""
    for given in [inputs] if isinstance(inputs, str | os.PathLike) else inputs:
        name = os.fspath(given)
        if name.startswith("@") and not os.path.exists(name):
            for listed in _listed(os.path.expanduser(name[1:])):
                yield from _expand(listed, options)
        else:
            yield from _expand(os.path.expanduser(name), options)


def _listed(path: str) -> Iterator[str]:
    """A list's entries, relative to the working folder or, failing that, to the list."""
    try:
        with open(path, encoding="utf-8-sig", errors="surrogateescape") as lines:
            for line in lines:
                if "\0" in line:
                    raise ReadError(f"The list {path} is not UTF-8 text.")
                entry = os.path.expanduser(line.strip().strip('"'))
                if entry and not entry.startswith("#"):
                    beside = os.path.join(os.path.dirname(path), entry)
                    yield beside if not _matches(entry) and _matches(beside) else entry
    except OSError as error:
        raise ReadError(f"The list {path} cannot be opened: {error.strerror}.") from None


def _matches(pattern: str) -> list[str]:
    return [pattern] if os.path.lexists(pattern) else sorted(glob.glob(pattern, recursive=True))


def _expand(name: str, options: ReadOptions) -> Iterator[Found]:
    if os.path.isdir(name):
        yield from _walk(name, options, set())
    elif os.path.lexists(name) or not (matches := _matches(name)):
        yield Found(name, False)
    else:
        for path in matches:
            if not os.path.isdir(path):
                yield Found(path, _plainly_not_a_spectrum(path, options))
            elif "**" not in name:
                yield from _walk(path, options, set())


def _walk(folder: str, options: ReadOptions, seen: set[str]) -> Iterator[Found]:
    if os.path.realpath(folder) in seen:  # a link back up the tree
        return
    seen.add(os.path.realpath(folder))
    try:
        entries = sorted((entry.path, entry.is_dir()) for entry in os.scandir(folder) if entry.name[0] != ".")
    except OSError as error:
        raise ReadError(f"The folder {folder} cannot be listed: {error.strerror}.") from None
    for path, is_folder in entries:
        if is_folder:
            yield from _walk(path, options, seen)
        else:
            yield Found(path, _plainly_not_a_spectrum(path, options))


def _plainly_not_a_spectrum(path: str, options: ReadOptions) -> bool:
    name = os.path.basename(path)
    if options.meta and name == os.path.basename(options.meta) and os.path.samefile(path, options.meta):
        return True
    other = _NEVER_SPECTRA.fullmatch(name) or is_companion(path) or _is_catalogue(path, options)
    return bool(other) and not is_registered(path)


def _is_catalogue(path: str, options: ReadOptions) -> bool:
    """A table of objects: it has ids or file names, but no wavelengths. Only likely files are opened."""
    if not _MAYBE_CATALOGUE.search(os.path.basename(path)):
        return False
    try:
        with Source(path) as source:
            names = column_names(source)
            if source.is_fits and any(hdu.shape for hdu in source.fits.hdus):
                return False
    except Exception:  # it will be read, and the cause reported
        return False
    has_wave = having(names, "wave", "loglam") or squash(options.wave_column or "?") in map(squash, names)
    return bool(having(names, "file", "id")) and not has_wave


def input_fingerprint(path: PathLike, options: ReadOptions) -> str:
    """Changes with the size or time of the file or its siblings, and with its rows of the --meta table."""
    path = os.fspath(path)
    parts: list[object] = []
    for file in (path, *sibling_files(path)):
        try:
            status = os.stat(file)
            parts.append((status.st_size, status.st_mtime_ns))
        except OSError:
            parts.append(None)
    if options.meta:
        meta = load_meta(options.meta)
        parts.append(meta.describe(path, spectrum_ids(path, options) if meta.has_ids else [""]))
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]
