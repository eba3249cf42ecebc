"""From a source to a noisy spectrum, sharing no code with the fitter's model."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from quasarfit.errors import ModelError
from quasarfit.physics.dust import extinction_per_ebv, galactic_ebv
from quasarfit.simulate import absorption, emission
from quasarfit.simulate.instrument import Instrument, instrument
from quasarfit.simulate.source import Source
from quasarfit.simulate.truth import sphere_cm2, truth
from quasarfit.spectrum import Array, Spectrum


class Mock(NamedTuple):
    spectrum: Spectrum
    truth: dict[str, Any]


def _recorded(source: Source, spectrograph: Instrument, rng: np.random.Generator) -> Array:
    """f_lambda in each pixel, before Galactic dust and noise."""
    stretch = 1 + source.z
    fine_rest = spectrograph.fine / stretch
    passed = absorption.transmission(fine_rest, source.troughs, source.doublets)
    if source.forest:
        passed *= absorption.forest(spectrograph.fine, source.z, rng)
    light = spectrograph.record(passed * emission.nucleus(source, fine_rest))
    stars = emission.stars(source, spectrograph.wave / stretch, spectrograph.sigma_kms)
    return (light + stars * spectrograph.record(passed)) / (sphere_cm2(source.z) * stretch)


def observe(
    source: Source,
    snr: float = 20.0,
    seed: int | np.random.Generator = 0,
    *,
    wave: ArrayLike | None = None,
    resolution: ArrayLike | None = None,
    noise: bool = True,
    cosmic_rays: int = 0,
) -> Mock:
    """Observe a source at a median signal-to-noise ratio of `snr` a pixel.

    wave: observed vacuum Å; by default the SDSS grid from 3800 to 9200 Å.
    resolution: lambda / FWHM, one value or one a pixel; by default that of SDSS.
    noise: False leaves the flux exact and still states the errors.
    cosmic_rays: how many single pixels are raised, unmasked, by 10 to 50 times their error.
    """
    if not 0 < snr < np.inf:
        raise ModelError(f"snr must be positive and finite, not {snr}; noise=False gives an exact spectrum")
    rng = np.random.default_rng(seed)
    spectrograph = instrument(wave, resolution)
    pixels = spectrograph.wave.copy()
    ra, dec = source.position or (None, None)
    ebv = galactic_ebv(*source.position) if source.position else 0.0
    flux = _recorded(source, spectrograph, rng) * 10 ** (-0.4 * ebv * extinction_per_ebv(pixels))
    error = spectrograph.errors(flux, snr)
    flux += noise * error * rng.standard_normal(flux.size)
    hit = rng.choice(flux.size, cosmic_rays, replace=False)
    flux[hit] += error[hit] * rng.uniform(10, 50, cosmic_rays)
    sigma = spectrograph.sigma_kms.copy()
    spectrum = Spectrum(pixels, flux, error**-2, source.z, sigma, id="mock", ra=ra, dec=dec, ebv=ebv)
    return Mock(spectrum, truth(source, float(pixels[0]), float(pixels[-1])) | {"snr": float(snr)})
