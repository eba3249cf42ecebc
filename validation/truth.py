"""Recovery of known values from mocks whose line shapes and iron lie outside the fitted family."""

import numpy as np

from quasarfit.simulate import mocks
from validation.tables import MEASURED, column, dex, fit, show_agreement


def main(n=600, seed=101, **options):
    spectra, truths = zip(*mocks("survey", n, seed), strict=True)
    results = fit(spectra, **options)
    offsets = {}
    for name in MEASURED:
        true = column(truths, name)
        offsets[name] = dex(name, column(results, name), true)[np.isfinite(true)]
    show_agreement(f"{n} mocks of S/N 5 to 30", offsets, 0.1)
    return results, truths
