"""Spectra that are already in Python: arrays, Quantities, tables, specutils objects and SPARCL records."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from quasarfit.readers.assemble import assemble, floats
from quasarfit.readers.options import ReadOptions
from quasarfit.readers.raw import Raw
from quasarfit.spectrum import Spectrum


def as_spectrum(
    obj: Any,
    flux: Any = None,
    error: Any = None,
    *,
    z: Any = None,
    id: Any = None,
    ra: Any = None,
    dec: Any = None,
    ivar: Any = None,
    mask: Any = None,
    **options: Any,
) -> Spectrum:
    """One spectrum from wavelengths, flux and 1-sigma errors, or from a (3, L) array."""
    if isinstance(obj, Spectrum):
        return assemble(obj, ReadOptions(z=z, **options))
    if flux is None:
        obj, flux, error = floats(obj)
    raw = Raw(
        obj,
        flux,
        error if ivar is None else ivar,
        "sigma" if ivar is None else "ivar",
        mask,
        id="" if id is None else str(id),
        ra=ra,
        dec=dec,
    )
    return assemble(raw, ReadOptions(z=z, **options))


def as_spectra(obj: Any, z: Any = None, **options: Any) -> Iterator[Spectrum]:
    """Many spectra; z is one value or one per spectrum."""
    for i, item in enumerate(obj):
        yield as_spectrum(item, z=z[i] if np.ndim(z) else z, **options)
