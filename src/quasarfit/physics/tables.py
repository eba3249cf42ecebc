"""The bundled tables, which scripts/build_tables.py writes and NOTICE credits."""

from functools import cache
from pathlib import Path

import numpy as np

DATA = Path(__file__).parent.parent / "data"


@cache
def load_table(name: str) -> dict[str, np.ndarray]:
    """The arrays of data/NAME.npz, read once and read-only."""
    with np.load(DATA / f"{name}.npz") as file:
        arrays = dict(file)
    for array in arrays.values():
        array.flags.writeable = False
    return arrays
