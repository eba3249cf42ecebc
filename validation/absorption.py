"""What broad troughs and narrow doublets do to C IV, and how well the balnicity index comes back."""

import numpy as np

from quasarfit.simulate import Component, Doublet, Source, Trough, mocks, observe
from validation.tables import column, fit, share, show

SNR = 10


def sources(rng):
    """One quasar: clean, with a trough, and with two doublets."""
    fwhm = rng.uniform(3000, 7000)
    profile = (Component(fwhm * 0.8, -200, 0.6), Component(fwhm * 2, -700, 0.4))
    common = {"z": rng.uniform(1.9, 3.0), "profiles": {"civ_broad": profile}}
    trough = Trough(rng.uniform(4000, 18_000), fwhm_kms=rng.uniform(2500, 8000), depth=rng.uniform(0.35, 0.9))
    doublets = (Doublet(rng.uniform(-500, 2500)), Doublet(rng.uniform(2500, 8000)))
    return Source(**common), Source(**common, troughs=(trough,)), Source(**common, doublets=doublets)


def main(n=150, seed=104):
    rng = np.random.default_rng(seed)
    trios = [[observe(source, SNR, seed + i) for source in sources(rng)] for i in range(n)]
    clean, troughed, doubled = (fit((trio[k].spectrum for trio in trios), errors="none") for k in range(3))
    rows = []
    for label, results in (("a trough", troughed), ("two doublets", doubled)):
        moved = np.abs(np.log10(column(results, "civ_broad_fwhm") / column(clean, "civ_broad_fwhm")))
        kept = moved[np.isfinite(moved)]
        median, most = np.percentile(kept, [50, 90])
        text = f"median {median:.3f} dex, 90% under {most:.3f}; {n - len(kept)} withheld"
        rows.append((f"C IV FWHM moved by {label}", text))
    true = column([trio[1].truth for trio in trios], "civ_bi")
    off = np.abs(column(troughed, "civ_bi")[true > 1000] / true[true > 1000] - 1)
    rows.append(
        (
            f"BI over 1000 km/s ({len(off)} mocks)",
            f"median error {np.median(off):.0%}; {share(off < 0.2)} within 20%",
        )
    )
    plain = fit((mock.spectrum for mock in mocks("survey", 2 * n, seed, z_range=(1.7, 3.5))), errors="none")
    rows.append((f"Unabsorbed survey mocks with BI > 0 (of {2 * n})", share(column(plain, "civ_bi") > 0)))
    show(f"Absorption, {n} quasars at S/N {SNR}", ("Check", "Result"), rows)
    return trios, clean, troughed, doubled, plain
