"""Fit spectra that are already in memory, once compiled: `python with_quasarfit.py IN.pickle OUT.pickle`.

IN holds (spectra, settings, repeats). OUT holds the results, and the CPU seconds of one pass over them.
"""

import pickle
import sys
import time
from pathlib import Path

from quasarfit.pipeline import fit_spectra


def main(source, target):
    spectra, settings, repeats = pickle.loads(Path(source).read_bytes())
    list(fit_spectra(spectra, settings))
    start = time.process_time()
    for _ in range(repeats):
        results = list(fit_spectra(spectra, settings))
    Path(target).write_bytes(pickle.dumps((results, (time.process_time() - start) / repeats)))


if __name__ == "__main__":
    main(*sys.argv[1:])
