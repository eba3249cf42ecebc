"""Files and Python objects in, `Spectrum` out. docs/formats.md lists the formats and the rules."""

from quasarfit.readers.arms import join_arms
from quasarfit.readers.files import Found, find_files, input_fingerprint
from quasarfit.readers.objects import as_spectrum, one_for_each
from quasarfit.readers.options import ReadOptions
from quasarfit.readers.reading import ReadFailure, count_spectra, read, read_file
from quasarfit.readers.registry import register_reader

__all__ = [
    "Found",
    "ReadFailure",
    "ReadOptions",
    "as_spectrum",
    "count_spectra",
    "find_files",
    "input_fingerprint",
    "join_arms",
    "one_for_each",
    "read",
    "read_file",
    "register_reader",
]
