"""Units, frames, resolution and redshift."""

from dataclasses import replace

import numpy as np
import pytest
from pipeline.fitting import C_KMS, assert_within, base, fit, fit_source, kms_between

from quasarfit.physics.air import vacuum_to_air
from quasarfit.readers import as_spectrum
from quasarfit.simulate import Component, Source, observe
from quasarfit.simulate.instrument import sdss_resolution, sdss_wave

WIDTHS = ("hbeta_broad_fwhm", "halpha_broad_fwhm", "oiii5007_fwhm")


@pytest.mark.parametrize("z", [0.1, 1, 3])
def test_one_source_has_one_luminosity_and_one_ew_at_any_redshift(z):
    wave = sdss_wave() / 1.3 * (1 + z)
    result, truth = fit_source(Source(z=z), wave=wave, resolution=2000, noise=False)
    assert_within(result, base()[1], 0.005, "log_l5100", "hbeta_broad_log_l", "oiii5007_log_l")
    assert_within(result, truth, 0.005, "hbeta_broad_flux")
    assert result["hbeta_broad_ew"] == pytest.approx(70, rel=0.015)


@pytest.mark.parametrize("scale", [1e-17, 1e6, 1e23])
def test_the_scale_of_the_flux_changes_no_width(scale):
    spectrum, _, plain = base()
    result = fit(replace(spectrum, flux=spectrum.flux * scale, ivar=spectrum.ivar / scale**2))
    assert_within(result, plain, 1e-3, *WIDTHS, "hbeta_broad_ew", "hbeta_broad_fwhm_err")
    assert result["log_l5100"] - plain["log_l5100"] == pytest.approx(np.log10(scale), abs=1e-3)


@pytest.mark.parametrize("step", [0.25, 0.8, 4.0])
def test_a_linear_grid_gives_the_widths_of_a_log_grid(step):
    result, truth = fit_source(Source(), wave=np.arange(3800, 9200, step), resolution=1500, noise=False)
    assert_within(result, truth | {"oiii5007_fwhm": 400}, 0.01, *WIDTHS, "oiii5007_log_l", "log_l5100")


def test_air_and_f_nu_give_the_result_of_vacuum_and_f_lambda():
    spectrum, _, plain = base()
    to_jansky = spectrum.wave**2 / 2.99792458e18 * 1e23
    converted = as_spectrum(
        vacuum_to_air(spectrum.wave),
        spectrum.flux * to_jansky,
        to_jansky / np.sqrt(spectrum.ivar),
        z=0.3,
        ebv=0,
        medium="air",
        flux_unit="Jy",
        resolution=sdss_resolution(spectrum.wave),
    )
    result = fit(converted)
    assert_within(result, plain, 2e-3, *WIDTHS, "log_l5100", "hbeta_broad_flux")
    assert abs(kms_between(result["z_sys"], plain["z_sys"])) < 1


def test_stars_and_gas_share_one_velocity_zero():
    result, _ = fit_source(Source(host_fraction=0.7), snr=40, noise=False)
    assert abs(kms_between(result["z_sys"], 0.3)) < 3
    for column in ("host_velocity", "oiii5007_shift", "halpha_narrow_shift", "halpha_broad_shift"):
        assert abs(result[column]) < 10, column


def test_the_row_the_parameters_and_the_curves_agree():
    _, truth, result = base()
    curves = result.curves
    observed = curves.wave_rest * (1 + result["z_sys"])
    near = np.abs(curves.wave_rest - 6564.6) < 250
    assert np.trapezoid(curves.components["broad"][near], observed[near]) == pytest.approx(
        result["halpha_broad_flux"], rel=0.005, abs=0
    )
    parts = [p for p in result.details["parameters"] if p["line"] == "hbeta" and p["kind"] == "broad"]
    assert sum(p["flux"] for p in parts) == pytest.approx(result["hbeta_broad_flux"], rel=1e-5, abs=0)
    used = curves.pixels == 0
    chi2 = np.sum(((curves.flux - curves.model) / curves.error)[used] ** 2)
    assert chi2 / used.sum() == pytest.approx(result["chi2_red"], rel=0.03)
    assert used.sum() == result["n_pixels"]
    assert_within(result, truth, 0.03, "log_mbh")


def test_broad_hbeta_holds_only_hbeta():
    source = Source(ew={"heii4687_broad": 40, "hgamma_broad": 35}, iron_optical_ew=80, narrow_scale=4)
    result, truth = fit_source(source)
    assert_within(result, truth, 0.025, "hbeta_broad_flux", "hbeta_broad_fwhm")
    assert result["hbeta_broad_sigma"] == pytest.approx(4000 / 2.355, rel=0.08)


def test_lines_at_both_ends_have_one_intrinsic_width():
    wave = np.arange(3800, 9200, 0.8)
    source = Source(narrow=(Component(150),), narrow_scale=3)
    result, _ = fit_source(source, wave=wave, resolution=np.linspace(1800, 3600, len(wave)), noise=False)
    for column in ("neiii3869_fwhm", "oii3729_fwhm", "oiii5007_fwhm", "sii6716_fwhm"):
        assert result[column] == pytest.approx(150, rel=0.03), column


@pytest.mark.parametrize("phase", [0, 0.25, 0.5])
def test_lines_narrower_than_a_pixel_keep_their_flux(phase):
    step = 210 / C_KMS
    wave = 5008.24 * 1.3 * np.exp(step * (np.arange(-760, 490) + phase))
    result, truth = fit_source(Source(narrow=(Component(60),)), wave=wave, resolution=1500, noise=False)
    assert_within(result, truth, 0.02, "oiii5007_log_l", "halpha_narrow_flux")


@pytest.mark.parametrize("z", [0.3, 1.0, 2.2])
@pytest.mark.parametrize("error_kms", [500, -3000, 3000])
def test_a_redshift_that_is_off_is_corrected(z, error_kms):
    spectrum, truth = observe(Source(z=z, iron_uv_ew=40, iron_optical_ew=30))
    result = fit(replace(spectrum, z=(1 + z) * np.exp(error_kms / C_KMS) - 1))
    assert abs(kms_between(result["z_sys"], fit(spectrum)["z_sys"])) < 20
    assert abs(result["z_sys"] - z) < 2 * result["z_sys_err"]
    assert abs(kms_between(result["z_sys"], z)) < 150
    assert ("z_corrected" in result.flags or "z_replaced" in result.flags) == (abs(error_kms) > 1000)
    line = {0.3: "hbeta", 1.0: "mgii", 2.2: "civ"}[z]
    assert abs(result[f"{line}_broad_shift"]) < 150
    assert_within(result, truth, 0.05, "log_mbh")


@pytest.mark.parametrize("z", [0.3, 1.0, 2.2])
@pytest.mark.parametrize("error_kms", [-30_000, 10_000, 30_000])
def test_a_redshift_that_is_far_off_gives_no_wrong_mass(z, error_kms):
    spectrum, truth = observe(Source(z=z, iron_uv_ew=40, iron_optical_ew=30))
    result = fit(replace(spectrum, z=(1 + z) * np.exp(error_kms / C_KMS) - 1))
    if "z_doubtful" in result.flags:
        assert np.isnan(result["log_mbh"])
        assert not result["reliable"]
    else:
        assert abs(kms_between(result["z_sys"], z)) < 150, result.flags
        assert_within(result, truth, 0.05, "log_mbh")
