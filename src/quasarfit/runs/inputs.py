"""What `quasarfit.fit` was given: one spectrum, or many."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from quasarfit.errors import ReadError
from quasarfit.readers import ReadFailure, ReadOptions, as_spectrum, find_files, read_file
from quasarfit.runs.folder import is_output
from quasarfit.spectrum import Spectrum

# The options that may hold an entry for each spectrum, and their number of dimensions when they do.
PER_SPECTRUM = dict.fromkeys(["z", "ebv", "ra", "dec", "id"], 1)
PER_SPECTRUM |= dict.fromkeys(["flux", "error", "ivar", "mask"], 2)


def is_path(item: Any) -> bool:
    return isinstance(item, str | os.PathLike)


def is_one(obj: Any, options: Mapping[str, Any]) -> bool:
    if "flux" in options:
        return np.ndim(options["flux"]) < 2
    if isinstance(obj, Mapping) or hasattr(obj, "columns"):
        return True
    if is_path(obj) or hasattr(obj, "records"):  # the latter is SPARCL's answer to a query
        return False
    if isinstance(obj, np.ndarray):
        return obj.dtype.names is not None or (obj.ndim < 3 and obj.dtype.kind not in "OUS")
    if hasattr(obj, "flux"):
        return np.ndim(obj.flux) == 1
    if isinstance(obj, list | tuple):  # (wave, flux, error), or many spectra?
        return bool(obj) and _is_numbers(obj[0])
    return not isinstance(obj, Iterable)


def _is_numbers(obj: Any) -> bool:
    if isinstance(obj, np.ndarray):
        return obj.ndim == 1 and obj.dtype.kind in "fiu"
    return isinstance(obj, list | tuple) and bool(obj) and isinstance(obj[0], int | float | np.number)


def one(obj: Any, options: Mapping[str, Any]) -> Spectrum:
    return obj if isinstance(obj, Spectrum) and not options else as_spectrum(obj, **options)


def many(obj: Any, options: Mapping[str, Any]) -> Iterator[Spectrum | ReadFailure]:
    """A member that cannot be read becomes a failure, and the rest go on."""
    if "flux" in options:
        members = obj if np.ndim(obj) == 2 else [obj] * len(options["flux"])
    elif hasattr(obj, "spectral_axis"):
        members = [obj[row] for row in range(len(obj.flux))]
    else:
        members = [obj] if is_path(obj) else list(getattr(obj, "records", obj))
    each = {
        name: list(options[name]) for name, n in PER_SPECTRUM.items() if np.ndim(options.get(name, 0)) == n
    }
    for name, values in each.items():
        if len(values) != len(members):
            raise ReadError(f"There are {len(members)} spectra, but {len(values)} values of {name}.")
    for number, member in enumerate(members):
        own = {**options, **{name: values[number] for name, values in each.items()}}
        if is_path(member):
            yield from _read_path(member, own)
            continue
        try:
            yield one(member, own)
        except ReadError as error:
            yield ReadFailure(str(own.get("id", "")), "", str(error))


def _read_path(path: Any, options: Mapping[str, Any]) -> Iterator[Spectrum | ReadFailure]:
    chosen = ReadOptions(**options)
    for found in find_files([path], chosen):
        if not found.skipped and not is_output(found.path):
            yield from read_file(found.path, chosen)
