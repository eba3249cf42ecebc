"""Chi-square against log-cosh, on clean mocks and on mocks with cosmic rays, sky residuals and absorption."""

from dataclasses import replace

import numpy as np

from quasarfit.simulate import mocks
from validation.tables import MEASURED, column, dex, fit, nmad, share, show


def damaged(spectrum, rng):
    flux, error = spectrum.flux.copy(), np.where(spectrum.ivar > 0, spectrum.ivar, np.inf) ** -0.5
    flux[rng.choice(len(flux), 15)] += rng.uniform(8, 60, 15) * np.median(error)
    sky = rng.choice(np.flatnonzero(spectrum.wave > 7300), 60)
    flux[sky] += 6 * error[sky] * rng.standard_normal(60)
    for centre in rng.choice(len(flux), 12):
        flux *= 1 - rng.uniform(0.3, 0.9) * np.exp(-0.5 * ((np.arange(len(flux)) - centre) / 1.6) ** 2)
    return replace(spectrum, flux=flux)


def main(n=200, seed=106):
    spectra, truths = zip(*mocks("survey", n, seed), strict=True)
    rng = np.random.default_rng(seed)
    samples = {"clean": spectra, "damaged": [damaged(spectrum, rng) for spectrum in spectra]}
    rows = []
    for loss, clip in (("chi2", True), ("logcosh", True), ("chi2", False), ("logcosh", False)):
        cells = []
        for sample in samples.values():
            results = fit(sample, model={"extends": "default", "loss": loss, "clip": clip}, errors="none")
            offsets = np.concatenate(
                [dex(name, column(results, name), column(truths, name)) for name in MEASURED]
            )
            offsets = offsets[np.isfinite(offsets)]
            cells += [f"{nmad(offsets):.4f}", share(np.abs(offsets) < 0.1)]
        rows.append((f"`{loss}`", "yes" if clip else "no", *cells))
    header = [f"{name}: {figure}" for name in samples for figure in ("NMAD", "within 0.1 dex")]
    show("The loss", ("Loss", "Clipping", *header), rows)
