import numpy as np
import pytest

from quasarfit.result import Curves, Pixel
from quasarfit.runs.curves import decode_curves, encode_curves


def mock(scale, dtype, snr=10):
    random = np.random.default_rng(0)
    wave = 10 ** (3.4 + 1e-4 * np.arange(4000))
    parts = {"continuum": (wave / 3000) ** -1.5}
    for name, width in {
        "host": 30,
        "iron": 20,
        "balmer": 300,
        "broad": 40,
        "narrow": 3,
        "outflow": 8,
    }.items():
        centres = random.uniform(wave[0], wave[-1], 12)
        parts[name] = 0.3 * np.exp(-0.5 * ((wave[:, None] - centres) / width) ** 2).sum(axis=1)
    error = (1 + 0.05 * random.normal(size=wave.size)) / snr
    flux = sum(parts.values()) + error * random.normal(size=wave.size)
    pixels = np.zeros(wave.size, np.uint8)
    pixels[100:120], error[100:120], flux[105] = Pixel.BAD, np.nan, 1e6
    scaled = {name: (scale * part).astype(dtype) for name, part in parts.items()}
    flux, error = (scale * flux).astype(dtype), (scale * error).astype(dtype)
    return Curves(wave, flux, error, pixels, scaled, first_model=scaled["continuum"])


@pytest.mark.parametrize(
    ("scale", "dtype", "snr"), [(1e-17, "f4", 10), (1e-21, "f4", 0.5), (1e30, "f8", 1000)]
)
def test_stored_curves_differ_by_far_less_than_the_noise(scale, dtype, snr):
    curves = mock(scale, dtype, snr)
    back = decode_curves(encode_curves(curves))
    sigma = np.nanmin(curves.error)
    np.testing.assert_allclose(back.wave_rest, curves.wave_rest, rtol=1.1e-7)
    np.testing.assert_allclose(back.error, curves.error, rtol=1.1e-3)
    np.testing.assert_allclose(back.flux, curves.flux, rtol=0, atol=sigma / 60)
    np.testing.assert_allclose(back.model, curves.model, rtol=0, atol=sigma / 10)
    np.testing.assert_allclose(back.first_model, curves.first_model, rtol=0, atol=sigma / 60)
    assert list(back.components) == list(curves.components) and (back.pixels == curves.pixels).all()


def test_a_spectrum_takes_about_25_kb():
    assert sum(len(curve["data"]) for curve in encode_curves(mock(1e-17, "f8"))) < 25_000


def test_curves_of_zeros_and_gaps():
    ones = np.ones(5)
    back = decode_curves(encode_curves(Curves(ones, 0 * ones, np.nan * ones, np.ones(5, np.uint8), {})))
    assert not back.flux.any() and np.isnan(back.error).all() and back.first_model is None
