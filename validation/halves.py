"""Whether the odd and the even pixels of real spectra differ as their errors predict."""

from dataclasses import replace

import numpy as np

from quasarfit.spectrum import Pixel
from validation.tables import MEASURED, column, fit, sdss, show

BLOCK = 20  # pixels, about a line's core


def half(spectrum, parity):
    return replace(spectrum, ivar=spectrum.ivar * (np.arange(len(spectrum.ivar)) % 2 == parity))


def independence(result):
    """How far the noise of the two halves differs, over what independent pixels would give.

    Resampling correlates neighbouring pixels, so the halves share part of their noise.
    """
    if result["status"] != "ok":
        return np.nan
    curves, used = result.curves, result.curves.pixels == Pixel.USED
    residual = np.where(used, (curves.flux - curves.model) / curves.error, 0) / result["noise_scale"]
    index = np.arange(len(residual))
    differences = np.add.reduceat(residual * (-1) ** index, index[::BLOCK])
    return np.sqrt(differences @ differences / used.sum())


def main():
    spectra = sdss("agn")
    even, odd = (fit(half(spectrum, parity) for spectrum in spectra) for parity in (0, 1))
    expected = np.array([independence(result) for result in fit(spectra, errors="none")])
    pulls = {}
    for name in MEASURED:
        error = np.hypot(column(even, f"{name}_err"), column(odd, f"{name}_err"))
        pull = np.abs(column(even, name) - column(odd, name)) / error
        pulls[f"`{name}`"] = np.stack([pull, pull / expected])[:, np.isfinite(pull)]
    pulls["all"] = np.concatenate(list(pulls.values()), axis=1)
    rows = [
        (
            name,
            p.shape[1],
            *(f"{x:.2f}" for one in p for x in (np.percentile(one, 68.27), np.mean(one**2) ** 0.5)),
        )
        for name, p in pulls.items()
    ]
    header = ("Quantity", "Pairs", "As if independent: 68%", "rms", "With the shared noise: 68%", "rms")
    show(
        f"Odd against even pixels, whose noise differs by a median {np.nanmedian(expected):.2f}", header, rows
    )
