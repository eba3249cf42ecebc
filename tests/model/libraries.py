"""A made-up stellar library, saved as MILES and pPXF save theirs: in air, at 2.51 Å FWHM."""

import numpy as np
from astropy.io import fits

AGES, METALS = (0.05, 1.0, 10.0), (-0.4, 0.2)
AIR = 3540.5 + 0.9 * np.arange(4300)
VACUUM = AIR * (1 + 2.735182e-4 + 131.4182 / AIR**2 + 2.76249e8 / AIR**4)  # Morton 1991
SIGMA = 2.51 / 2.3548  # Å


def population(wave, age, metal):
    """f_lambda at vacuum wavelengths, about 1 at 5100 Å; each population has absorption lines of its own."""
    rng = np.random.default_rng([round(100 * age), round(100 * metal) + 100])
    centres = np.concatenate([rng.uniform(3600, 5000, 70), rng.uniform(5200, 7400, 30)])
    lines = np.exp(-0.5 * ((wave[:, None] - centres) / SIGMA) ** 2) @ rng.uniform(0.2, 0.7, 100)
    return (wave / 5100) ** (np.log10(age) - 0.5) * (1 - lines)


def write_miles(folder):
    folder = folder / "models"
    folder.mkdir()
    for age in AGES:
        for metal in METALS:
            name = f"Eun1.30Z{'m' if metal < 0 else 'p'}{abs(metal):.2f}T{age:07.4f}_iPp0.00_baseFe.fits"
            header = fits.Header({"CRVAL1": AIR[0], "CDELT1": 0.9, "CRPIX1": 1})
            fits.writeto(folder / name, (population(VACUUM, age, metal) * 1e-4 / age).astype("f4"), header)
    return folder


def write_ppxf(folder, name="spectra_emiles_9.0.npz", **changes):
    templates = np.array([[population(VACUUM, age, metal) / age for metal in METALS] for age in AGES])
    arrays = {"templates": np.moveaxis(templates, 2, 0), "masses": np.ones(templates.shape[:2])}
    arrays |= {"ages": AGES, "metals": METALS, "lam": AIR, "fwhm": np.full(len(AIR), 2.51)}
    np.savez(folder / name, **arrays | changes)
    return folder / name
