"""Whether the odd and the even pixels of real spectra differ as their errors predict."""

from dataclasses import replace

import numpy as np

from validation.tables import MEASURED, column, fit, sdss, show


def half(spectrum, parity):
    return replace(spectrum, ivar=spectrum.ivar * (np.arange(len(spectrum.ivar)) % 2 == parity))


def main():
    spectra = sdss("agn")
    even, odd = (fit(half(spectrum, parity) for spectrum in spectra) for parity in (0, 1))
    pulls = {}
    for name in MEASURED:
        error = np.hypot(column(even, f"{name}_err"), column(odd, f"{name}_err"))
        pull = np.abs(column(even, name) - column(odd, name)) / error
        pulls[f"`{name}`"] = pull[np.isfinite(pull)]
    pulls["all"] = np.concatenate(list(pulls.values()))
    rows = [
        (name, len(p), f"{np.percentile(p, 68.27):.2f}", f"{np.mean(p**2) ** 0.5:.2f}")
        for name, p in pulls.items()
    ]
    show(
        "Odd against even pixels",
        ("Quantity", "Pairs", "Difference over its error: 68th percentile", "rms"),
        rows,
    )
