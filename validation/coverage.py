"""How often the error bars hold the truth."""

import numpy as np

from quasarfit.simulate import mocks
from validation.tables import MEASURED, column, fit, share, show

SNR_BINS = ((3, 7), (7, 15), (15, 30))


def pulls(n, seed, foreign, errors):
    """Each quantity's absolute offset in units of its error, and the S/N of those mocks."""
    options = {"snr_range": (3, 30), "foreign": foreign}
    # A third lie at low redshift, or too few would show Hα.
    sample = [
        *mocks("survey", n - n // 3, seed, **options),
        *mocks("survey", n // 3, seed + 10, z_range=(0.03, 0.5), **options),
    ]
    spectra, truths = zip(*sample, strict=True)
    results, found = fit(spectra, errors=errors), {}
    for name in MEASURED:
        pull = np.abs(column(results, name) - column(truths, name)) / column(results, f"{name}_err")
        found[name] = pull[np.isfinite(pull)], column(truths, "snr")[np.isfinite(pull)]
    return found


def main(n=600, seed=113, methods=("fast", "mc")):
    for errors in methods:
        own, foreign = pulls(n, seed, False, errors), pulls(n, seed + 1, True, errors)
        rows = []
        for name, (pull, snr) in own.items():
            by_snr = [share(pull[(snr >= low) & (snr < high)] < 1) for low, high in SNR_BINS]
            rows.append((f"`{name}`", len(pull), share(pull < 1), *by_snr, share(foreign[name][0] < 2)))
        bins = [f"S/N {low}-{high}" for low, high in SNR_BINS]
        show(
            f"Coverage of `--errors {errors}`",
            ("Quantity", "Mocks", "In 1 sigma", *bins, "Foreign, in 2 sigma"),
            rows,
        )
