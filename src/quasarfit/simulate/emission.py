"""What a source emits, as L_lambda in erg/s/Å at rest wavelengths."""

import numpy as np

from quasarfit.physics.balmer import BALMER_EDGE, balmer_continuum
from quasarfit.physics.constants import C_KMS
from quasarfit.physics.tables import load_table
from quasarfit.simulate.lines import LINES
from quasarfit.simulate.profiles import Component, Profile, add_profile, density
from quasarfit.simulate.source import Source
from quasarfit.spectrum import Array

_STEP_KMS = 50.0  # of the grid on which iron and the Balmer series are broadened
_GRID = 900.0 * np.exp(_STEP_KMS / C_KMS * np.arange(13_500))
_MULTIPLET_KMS = 6000.0  # a typical multiplet's extent: 100 Å at Hβ


def nucleus(source: Source, wave_rest: Array) -> Array:
    """Everything but the stars, on an ascending grid fine enough for the narrowest line."""
    blends = np.interp(wave_rest, _GRID, _iron(source) + _balmer(source), left=0, right=0)
    return source.continuum(wave_rest) + _lines(source, wave_rest) + blends


def _lines(source: Source, wave_rest: Array) -> Array:
    velocity = C_KMS * np.log(wave_rest)
    per_kms = np.zeros(wave_rest.size)
    for name, line in LINES.items():
        offset = velocity - C_KMS * np.log(line.wave)
        add_profile(per_kms, offset, source.profile(name), source.luminosity(name))
        if source.outflow and name in source.outflow_lines:
            add_profile(per_kms, offset, (source.outflow,), source.outflow_luminosity(name))
    return per_kms * C_KMS / wave_rest


def _broadened(spectrum: Array, profile: Profile) -> Array:
    size = 2**14  # leaves more empty grid than any profile reaches
    kernel = density(profile, _STEP_KMS * np.arange(-size / 2, size / 2, dtype=np.float64))
    transfer = np.fft.rfft(np.fft.ifftshift(kernel / kernel.sum()))
    return np.fft.irfft(np.fft.rfft(spectrum * _GRID, size) * transfer)[: _GRID.size] / _GRID


def _multiplet_factors(source: Source) -> Array:
    rng = np.random.default_rng(source.iron_seed)
    multiplet = (np.arange(_GRID.size) * _STEP_KMS / _MULTIPLET_KMS + rng.random()).astype(int)
    return rng.normal(1, source.iron_scatter, multiplet[-1] + 1).clip(0)[multiplet]


def _iron(source: Source) -> Array:
    total = np.zeros(_GRID.size)
    for name, ew, (low, high) in (
        ("vw01", source.iron_uv_ew, (2250, 2650)),
        (source.iron_template, source.iron_optical_ew, (4434, 4684)),
    ):
        if ew:
            table = load_table(f"iron_{name}")
            flux = np.interp(_GRID, table["wave"], table["flux"], left=0, right=0)
            flux *= _multiplet_factors(source)
            extra = np.sqrt(max(source.iron_fwhm_kms**2 - table["fwhm_kms"] ** 2, (2 * _STEP_KMS) ** 2))
            flux = _broadened(flux, (Component(extra, source.iron_shift_kms),))
            band = slice(*np.searchsorted(_GRID, (low, high)))
            total += flux * ew * source.continuum((low + high) / 2) / np.trapezoid(flux[band], _GRID[band])
    return total


def _balmer(source: Source) -> Array:
    """The continuum, and the lines from H8 up, scaled so that their pile-up meets it without a step."""
    if not source.balmer:
        return np.zeros(_GRID.size)
    table = load_table("balmer_lines")
    n, wave, ratio = (table[key][table["n"] >= 8] for key in ("n", "wave", "ratio"))
    red_end, blue_end = BALMER_EDGE / (1 - 4 / (n[-1] + np.array([-0.5, 0.5])) ** 2)
    flux = balmer_continuum(np.minimum(_GRID, BALMER_EDGE), source.balmer_temperature, source.balmer_tau)
    flux *= (0.5 + C_KMS / _STEP_KMS * np.log(blue_end / _GRID)).clip(0, 1)
    heights = ratio / ratio[-1] * (red_end - blue_end) / (wave * _STEP_KMS / C_KMS)
    share, pixel = np.modf(C_KMS / _STEP_KMS * np.log(wave / _GRID[0]))
    np.add.at(flux, pixel.astype(int), heights * (1 - share))
    np.add.at(flux, pixel.astype(int) + 1, heights * share)
    return source.balmer * source.continuum(BALMER_EDGE) * _broadened(flux, source.profile("hbeta_broad"))


def stars(source: Source, wave_rest: Array, sigma_inst_kms: Array) -> Array:
    """The host as the instrument sees it.

    The library is already as blurred as a spectrograph, so only the rest of the blur is added, in one step.
    """
    if not source.host_fraction:
        return np.zeros(wave_rest.size)
    table = load_table("host_mastar")
    wave, mix = table["wave"], np.zeros(table["wave"].size)
    for age, metallicity, light in source.host_mix:
        distance = np.hypot(np.log10(table["age_gyr"] / age), table["metallicity"] - metallicity)
        mix += light * table["flux"][distance.argmin()]
    mix *= source.host_fraction * source.undiluted(5100.0) / sum(row[2] for row in source.host_mix)

    step = C_KMS * np.log(wave[1] / wave[0])
    native = np.interp(wave_rest, wave, table["sigma_kms"])
    sigma = np.sqrt(((source.host_sigma_kms**2 + sigma_inst_kms**2 - native**2) / step**2).clip(0.25))
    centre = C_KMS / step * np.log(wave_rest / wave[0])
    half = int(4 * sigma.max()) + 1
    pixels = np.rint(centre).astype(int)[:, None] + np.arange(-half, half + 1)
    weights = np.exp(-0.5 * ((pixels - centre[:, None]) / sigma[:, None]) ** 2)
    return np.vecdot(weights, mix.take(pixels, mode="clip")) / weights.sum(axis=1)
