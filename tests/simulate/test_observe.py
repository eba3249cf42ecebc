"""The truth is checked by measuring the pixels, with no help from the generator."""

from dataclasses import replace

import numpy as np
import pytest
from astropy.cosmology import FlatLambdaCDM
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d

from quasarfit.errors import ModelError
from quasarfit.physics.constants import C_KMS, FWHM_PER_SIGMA
from quasarfit.physics.dust import extinction_per_ebv
from quasarfit.physics.tables import load_table
from quasarfit.simulate import Component, Doublet, Source, Trough, observe

BARE = Source(broad_scale=0, narrow_scale=0)


def added(source, base=BARE, **options):
    """The mock, its rest wavelengths, and the flux that it has over `base`."""
    mock = observe(source, noise=False, **options)
    flux = mock.spectrum.flux - observe(base, noise=False, **options).spectrum.flux
    return mock, mock.spectrum.wave / (1 + source.z), flux


def moments(wave, flux, centre):
    velocity, weight = C_KMS * np.log(wave / centre), flux * np.gradient(wave)
    mean = np.average(velocity, weights=weight)
    return mean, np.sqrt(np.average((velocity - mean) ** 2, weights=weight))


@pytest.mark.parametrize(
    "profile",
    [
        (Component(4000),),
        (Component(3000, 300, shape="voigt", eta=0.8),),
        (Component(5000, shape="sech", skew=-0.3),),
        (Component(2500, shape="logistic", skew=0.2),),
        (Component(6000, h3=0.08, h4=0.1),),
        (Component(3000, -3000), Component(3000, 3500, weight=0.8)),
    ],
)
def test_a_broad_line_has_its_stated_flux_and_width(profile):
    mock, rest, line = added(replace(BARE, broad=profile, ew={"hbeta_broad": 80}))
    assert np.trapezoid(line, mock.spectrum.wave) / mock.truth["hbeta_broad_flux"] == pytest.approx(
        1, rel=1e-3
    )
    velocity = np.arange(-20_000, 20_000, 2.0)
    shape = np.interp(velocity, C_KMS * np.log(rest / 4862.68), line * rest)
    assert np.ptp(velocity[shape > shape.max() / 2]) == pytest.approx(
        mock.truth["hbeta_broad_fwhm"], rel=0.006
    )
    continuum = np.interp(4862.68, rest, mock.spectrum.flux - line)
    assert np.trapezoid(line, rest) / continuum == pytest.approx(80, rel=1e-3)
    assert mock.truth["hbeta_broad_ew"] == pytest.approx(80)


@pytest.mark.parametrize("z", [0.1, 1.0, 3.0])
def test_luminosity_follows_from_the_flux_at_any_redshift(z):
    spectrum, truth = observe(replace(BARE, z=z), wave=np.linspace(4000, 6000, 2001) * (1 + z), noise=False)
    wave = 5100 * (1 + z)
    distance = FlatLambdaCDM(70, 0.3).luminosity_distance(z).to_value("cm")
    measured = 4 * np.pi * distance**2 * wave * np.interp(wave, spectrum.wave, spectrum.flux)
    assert np.log10(measured) == pytest.approx(truth["log_l5100"], abs=1e-5)
    assert truth["log_l5100"] == pytest.approx(44.5)


@pytest.mark.parametrize(("name", "centre"), [("nev3427", 3426.84), ("sii6716", 6718.29)])
@pytest.mark.parametrize("resolution", [None, 900])
def test_a_narrow_line_is_blurred_by_the_stated_resolution(name, centre, resolution):
    source = replace(BARE, narrow=(Component(150, 70),), ew={"nev3347": 0, name: 10})
    mock, rest, line = added(source, resolution=resolution)
    instrument = np.interp(centre, rest, mock.spectrum.sigma_inst_kms)
    assert moments(rest, line, centre) == pytest.approx(
        (70, np.hypot(150 / FWHM_PER_SIGMA, instrument)), rel=5e-3
    )
    assert resolution is None or instrument == pytest.approx(C_KMS / FWHM_PER_SIGMA / resolution)


def test_a_line_narrower_than_a_pixel_keeps_its_flux_and_its_outflow():
    source = replace(BARE, narrow=(Component(30),), ew={"oiii5007": 20}, outflow=Component(1000, -346, 0.5))
    mock, _, line = added(source, wave=np.arange(6000.0, 7000, 8), resolution=5000)
    core, wing = mock.truth["oiii5007_core_flux"], mock.truth["oiii5007_outflow_flux"]
    assert mock.truth["has_outflow"]
    assert wing / core == pytest.approx(0.5)
    assert 8 * line.sum() / (core + wing) == pytest.approx(1 + 1 / 2.98, rel=2e-3)


@pytest.mark.parametrize("fraction", [0.5, 1.0])
def test_the_host_has_its_share_of_the_light(fraction):
    source = replace(BARE, host_fraction=fraction)
    mock, rest, excess = added(source)
    near = np.abs(rest - 5100) < 50
    assert abs(excess[near].mean() / mock.spectrum.flux[near].mean()) < 0.005
    assert mock.truth["host_fraction_5100"] == fraction
    expected = 44.5 + np.log10(0.5) if fraction < 1 else np.nan
    assert mock.truth["log_l5100"] == pytest.approx(expected, nan_ok=True)


def test_stars_are_blurred_by_their_dispersion_and_the_instrument_but_not_twice():
    source = replace(BARE, host_fraction=1, host_sigma_kms=100, host_mix=((9, 0, 1),))
    spectrum = observe(source, resolution=2000, noise=False).spectrum
    table = load_table("host_mastar")
    (population,) = table["flux"][(table["age_gyr"] == 9) & (table["metallicity"] == 0)]
    near = np.abs(spectrum.wave / 1.3 - 5200) < 100
    known = (C_KMS / FWHM_PER_SIGMA / 2000) ** 2 - np.interp(5200, table["wave"], table["sigma_kms"]) ** 2
    misfit = {}
    for sigma in range(80, 121, 2):
        blurred = gaussian_filter1d(population, np.sqrt(sigma**2 + known) / 69.03)
        ratio = spectrum.flux[near] / CubicSpline(table["wave"], blurred)(spectrum.wave[near] / 1.3)
        misfit[sigma] = ratio.std() / ratio.mean()
    assert min(misfit, key=misfit.get) == 100


def test_iron_has_its_equivalent_width_and_its_scatter():
    source = replace(BARE, iron_optical_ew=40, iron_fwhm_kms=1200)
    mock, rest, iron = added(source)
    band = (rest > 4434) & (rest < 4684)
    continuum = np.interp(4559, rest, mock.spectrum.flux - iron)
    assert np.trapezoid(iron[band], rest[band]) / continuum == pytest.approx(40, rel=0.01)
    ratio = (added(replace(source, iron_scatter=0.2))[2] / iron.clip(1e-30))[iron > 0.05 * iron.max()]
    assert 0.13 < ratio.std() / ratio.mean() < 0.27


def test_the_balmer_series_joins_its_continuum():
    mock, rest, balmer = added(replace(BARE, balmer=0.2))
    edge = np.abs(rest - 3647) < 25
    assert balmer[edge] / (mock.spectrum.flux - balmer)[edge] == pytest.approx(0.2, rel=0.04)


def test_galactic_dust_is_that_of_the_position():
    dusty = observe(Source(position=(100, 40)), noise=False).spectrum
    assert dusty.ebv == pytest.approx(0.1074, abs=0.001)
    restored = dusty.flux * 10 ** (0.4 * dusty.ebv * extinction_per_ebv(dusty.wave))
    assert restored / observe(Source(), noise=False).spectrum.flux == pytest.approx(1)


def test_noise_matches_the_errors_and_cosmic_rays_stand_out():
    exact = observe(Source(), 7, noise=False).spectrum
    assert np.median(exact.flux * np.sqrt(exact.ivar)) == pytest.approx(7)
    pulls = (observe(Source(), 7, seed=1, cosmic_rays=5).spectrum.flux - exact.flux) * np.sqrt(exact.ivar)
    assert np.sum(pulls > 6) == 5
    assert pulls[pulls < 6].std() == pytest.approx(1, abs=0.04)


def test_trough_indices_match_the_pixels():
    clear = Source(z=2.2)
    mock, rest, change = added(replace(clear, troughs=(Trough(9000, 5000, 0.7),)), clear)
    deficit = 1 - mock.spectrum.flux / (mock.spectrum.flux - change) / 0.9
    blueshift = C_KMS * np.log(1549.06 / rest)
    inside = (deficit > 0) & (blueshift > 0) & (blueshift < 25_000)
    assert 69.03 * deficit[inside].sum() == pytest.approx(mock.truth["civ_ai"], rel=0.01)
    deep = inside & (blueshift > blueshift[inside].min() + 2000)
    assert 69.03 * deficit[deep].sum() == pytest.approx(mock.truth["civ_bi"], rel=0.03)


def test_a_doublet_makes_two_dips_and_no_index():
    clear = Source(z=2.2)
    mock, rest, change = added(replace(clear, doublets=(Doublet(0),)), clear)
    blue, between, red = np.interp([1548.2, 1549.5, 1550.78], rest, change / (mock.spectrum.flux - change))
    assert blue < red < -0.3 < between
    assert mock.truth["civ_bi"] == mock.truth["civ_ai"] == 0


def test_the_forest_has_the_known_opacity_and_spares_the_red():
    clear = replace(BARE, z=3.4, forest=False)
    mock, rest, change = added(replace(clear, forest=True), clear)
    passed = mock.spectrum.flux / (mock.spectrum.flux - change)
    expected = np.exp(-0.0018 * (mock.spectrum.wave / 1215.67) ** 3.92)
    assert passed[rest < 1210].mean() == pytest.approx(expected[rest < 1210].mean(), abs=0.04)
    assert passed[rest > 1220] == pytest.approx(1)


def test_what_is_absent_or_off_the_edge_has_no_value():
    truth = observe(Source(z=0.39, ew={"hbeta_broad": 0})).truth
    for name in (
        "halpha_broad_fwhm",
        "hbeta_broad_fwhm",
        "hbeta_broad_flux",
        "log_l1350",
        "civ_bi",
        "log_mbh",
    ):
        assert np.isnan(truth[name])
    assert truth["host_fraction_5100"] == 0


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Source(ew={"hbeta": 1}), "no line is called hbeta"),
        (lambda: Source(host_fraction=2), "host_fraction"),
        (lambda: Component(1000, shape="box"), "shape must be"),
        (lambda: Component(0), "fwhm_kms"),
        (lambda: observe(Source(), snr=0), "snr"),
        (lambda: observe(Source(), wave=[5000, 4000]), "ascending"),
        (lambda: observe(Source(), resolution=[1, 2]), "resolution"),
    ],
)
def test_bad_parameters_are_named(make, words):
    with pytest.raises(ModelError, match=words):
        make()
