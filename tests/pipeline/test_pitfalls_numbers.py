"""Spectra for which fitters tend to give a plausible wrong number."""

from dataclasses import replace

import numpy as np
import pytest
from pipeline.fitting import assert_no_broad_line, assert_within, dex, fit, fit_source

from quasarfit.simulate import Component, Doublet, Source, Trough, observe
from quasarfit.simulate.instrument import sdss_wave
from quasarfit.spectrum import Pixel

WINGED = ("oiii4959", "oiii5007", "hbeta_narrow", "halpha_narrow", "nii6548", "nii6583", "sii6716", "sii6731")
STRONG_NARROW = {"halpha_narrow": 40, "nii6583": 45, "sii6716": 15, "sii6731": 13, "hbeta_narrow": 9}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "source",
    [
        pytest.param(Source(broad_scale=0, narrow_scale=0), id="no lines"),
        pytest.param(Source(z=2.2, broad_scale=0, narrow_scale=0), id="no UV lines"),
        pytest.param(Source(host_fraction=1, narrow_scale=0), id="passive galaxy"),
        pytest.param(Source(host_fraction=1, narrow=(Component(200),)), id="emission-line galaxy"),
    ],
)
def test_no_broad_line_and_no_mass_where_there_is_none(source, seed):
    result, _ = fit_source(source, seed=seed)
    assert_no_broad_line(result)


@pytest.mark.parametrize("z", [0.0, 0.3, 2.2])
def test_a_hot_star_gets_no_mass(z):
    spectrum, _ = observe(Source(broad_scale=0, narrow_scale=0))
    wave, rng = spectrum.wave, np.random.default_rng(1)
    flux = wave**-5 / np.expm1(1.4388e8 / (wave * 9500))
    for centre in (6564.6, 4862.7, 4341.7, 4102.9, 3971.2, 3890.2, 3836.5):
        flux *= 1 - 0.6 / (1 + ((wave - centre) / 12) ** 2)
    flux *= 1e-16 / np.median(flux)
    noisy = flux * (1 + rng.standard_normal(len(wave)) / 20)
    result = fit(replace(spectrum, flux=noisy, ivar=(20 / flux) ** 2, z=z))
    assert np.isnan(result["log_mbh"]), (result["log_mbh"], result["mbh_recipe"], result.flags)
    assert not result["reliable"]


@pytest.mark.parametrize("seed", range(3))
def test_weak_broad_halpha_is_found_under_strong_narrow_lines(seed):
    source = Source(
        broad_scale=0,
        host_fraction=0.5,
        ew=STRONG_NARROW | {"halpha_broad": 60, "hbeta_broad": 12},
        broad=(Component(1500),),
    )
    result, truth = fit_source(source, seed=seed)
    assert_within(result, truth, 0.1, "halpha_broad_flux", "halpha_broad_fwhm")
    assert_within(result, truth, 0.05, "halpha_narrow_flux")


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("fwhm", [1000, 1600])
def test_the_outflow_wings_of_a_type_2_are_not_a_broad_line(fwhm, seed):
    source = Source(
        host_fraction=1,
        ew=STRONG_NARROW | {"oiii5007": 90},
        outflow=Component(fwhm, -350, 0.6),
        outflow_lines=WINGED,
    )
    result, truth = fit_source(source, seed=seed)
    assert_no_broad_line(result)
    assert_within(result, truth, 0.1, "oiii5007_outflow_flux")


@pytest.mark.parametrize("high", [6900, 9200])
def test_narrow_helium_makes_no_broad_line(high):
    source = Source(broad_scale=0, narrow_scale=0, ew={"heii4687_narrow": 12})
    result, _ = fit_source(source, wave=sdss_wave(3800, high))
    assert_no_broad_line(result)
    assert np.isnan(result["heii4686_broad_flux"])
    assert result["heii4686_narrow_ew"] == pytest.approx(12, rel=0.1)


@pytest.mark.parametrize(("ew", "detected"), [(0, False), (10, True)])
def test_a_detection_does_not_depend_on_the_continuum_around_it(ew, detected):
    spectrum, _ = observe(Source(broad_scale=0, ew={"hbeta_broad": ew}, broad=(Component(3000),)), seed=2)
    for low, high in ((3800, 8200), (5000, 7600), (5850, 6850)):
        inside = (spectrum.wave > low) & (spectrum.wave < high)
        result = fit(replace(spectrum, ivar=spectrum.ivar * inside))
        assert (result["hbeta_broad_flux"] > 0) == detected, (low, high, result.flags)


def test_mgii_and_l3000_have_no_trend_with_iron_or_redshift():
    offsets = {}
    for z in (0.6, 1.0, 1.9):
        for iron in (0, 60, 180):
            source = Source(z=z, iron_uv_ew=iron, iron_optical_ew=iron / 2, iron_scatter=0.2, balmer=0.15)
            result, truth = fit_source(source, noise=False)
            offsets[z, iron] = [dex(result, truth, c) for c in ("mgii_broad_fwhm", "log_l3000")]
    wrong = {
        key: np.round(pair, 3).tolist() for key, pair in offsets.items() if not max(np.abs(pair)) < 0.025
    }
    assert not wrong, f"(z, iron EW): offsets of FWHM and L3000 {wrong}"


@pytest.mark.parametrize("z", [0.3, 1.0, 2.2])
def test_a_very_broad_base_is_neither_lost_to_the_continuum_nor_fed_by_it(z):
    source = Source(z=z, broad=(Component(3000), Component(12_000, 300, 0.7)), curvature=-0.1)
    result, truth = fit_source(source)
    line, luminosity = {0.3: ("hbeta", 5100), 1.0: ("mgii", 3000), 2.2: ("civ", 1350)}[z]
    assert_within(result, truth, 0.06, f"{line}_broad_flux", f"{line}_broad_fwhm")
    assert_within(result, truth, 0.025, f"log_l{luminosity}")


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("shift", "fwhm"), [(-400, 1100), (-1100, 1500)])
def test_the_oiii_wing_stays_in_place_among_iron_and_a_red_hbeta(shift, fwhm, seed):
    source = Source(
        outflow=Component(fwhm, shift, 0.7),
        broad=(Component(3000), Component(9000, 1500, 0.6)),
        iron_optical_ew=70,
        iron_fwhm_kms=2500,
    )
    result, truth = fit_source(source, seed=seed)
    assert result["oiii5007_outflow_shift"] == pytest.approx(shift, abs=150)
    assert_within(result, truth, 0.1, "oiii5007_outflow_flux")
    assert_within(result, truth, 0.05, "oiii5007_log_l", "hbeta_broad_flux")


@pytest.mark.parametrize("seed", range(3))
def test_iron_and_a_red_hbeta_make_no_oiii_wing(seed):
    source = Source(
        broad=(Component(2000), Component(8000, 1500, 0.6)),
        iron_optical_ew=100,
        iron_fwhm_kms=1600,
        iron_scatter=0.2,
        iron_seed=seed,
    )
    result, truth = fit_source(source, seed=seed)
    assert not result["has_outflow"], result["oiii5007_outflow_flux"] / truth["oiii5007_core_flux"]
    assert_within(result, truth, 0.03, "oiii5007_log_l")


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("fraction", [0, 0.5, 0.95, 1])
def test_host_fractions_are_recovered(fraction, seed):
    result, truth = fit_source(Source(host_fraction=fraction), seed=seed)
    assert result["host_fraction_5100"] == pytest.approx(fraction, abs=0.05 if fraction else 0)
    if fraction:
        assert_within(result, truth, 0.08, "host_sigma")
    if fraction == 0.95:
        assert "host_dominated" in result.flags
        assert result["mbh_recipe"] == "halpha_r13"
        error = result["halpha_broad_log_l_err"]
        assert abs(dex(result, truth, "halpha_broad_log_l")) < 3 * error < 0.25
    if fraction == 1:
        assert np.isnan(result["log_l5100"])


@pytest.mark.parametrize("slope", [0.5, 2.0])
def test_a_red_continuum_is_fitted_and_is_no_host(slope):
    result, truth = fit_source(Source(slope=slope))
    assert result["slope"] == pytest.approx(slope, abs=0.1)
    assert result["host_fraction_5100"] == 0
    assert_within(result, truth, 0.02, "log_l5100", "hbeta_broad_fwhm")


@pytest.mark.parametrize("z", [0.3, 1.0, 2.2])
@pytest.mark.parametrize("fwhm", [900, 15_000])
def test_extreme_broad_lines_are_measured_or_flagged(fwhm, z):
    result, truth = fit_source(Source(z=z, broad=(Component(fwhm),), narrow=(Component(250),)))
    for line in {0.3: ("halpha", "hbeta"), 1.0: ("mgii",), 2.2: ("civ",)}[z]:
        if f"{line}_at_bound" not in result.flags:
            assert_within(result, truth, 0.06, f"{line}_broad_fwhm", f"{line}_broad_flux")


@pytest.mark.parametrize("fwhm", [80, 900])
def test_extreme_narrow_lines_are_measured_or_flagged(fwhm):
    result, truth = fit_source(Source(narrow=(Component(fwhm),)))
    if "narrow_at_bound" not in result.flags:
        assert result["oiii5007_fwhm"] == pytest.approx(fwhm, rel=0.1)
    assert_within(result, truth, 0.03, "oiii5007_log_l", "hbeta_broad_fwhm")
    assert result["n_clipped"] <= 2


def test_cosmic_rays_are_left_out_and_the_peaks_of_lines_are_not():
    source = Source(narrow=(Component(150),), narrow_scale=4)
    clean, truth = observe(source, seed=3)
    hit, _ = observe(source, seed=3, cosmic_rays=25)
    result = fit(hit)
    struck, clipped = hit.flux != clean.flux, result.curves.pixels == Pixel.CLIPPED
    assert clipped[struck].mean() >= 0.9
    assert not clipped[~struck & (np.abs(result.curves.wave_rest - 5008.24) < 4)].any()
    assert_within(result, truth, 0.02, "oiii5007_log_l", "hbeta_broad_fwhm", "halpha_broad_fwhm")


@pytest.mark.parametrize(
    ("z", "line", "blueshifts"), [(2.2, "civ", (0,)), (2.2, "civ", (800, 2300)), (1.0, "mgii", (300,))]
)
def test_narrow_absorbers_leave_the_width_alone(z, line, blueshifts):
    doublets = tuple(Doublet(blueshift, ion=line) for blueshift in blueshifts)
    result, truth = fit_source(Source(z=z, doublets=doublets))
    assert_within(result, truth, 0.03, f"{line}_broad_fwhm", f"{line}_broad_flux")
    assert "bal" not in result.flags


@pytest.mark.parametrize(
    "trough",
    [Trough(6000, 4000), Trough(9000, 5000), Trough(15_000, 8000, 0.5), Trough(12_000, 12_000, 0.9)],
    ids=str,
)
def test_a_broad_trough_is_measured_and_leaves_civ_alone(trough):
    result, truth = fit_source(Source(z=2.2, troughs=(trough,)), snr=10)
    assert "bal" in result.flags
    assert result["civ_bi"] == pytest.approx(truth["civ_bi"], rel=0.2)
    assert result["civ_ai"] == pytest.approx(truth["civ_ai"], rel=0.2)
    assert result["civ_trough_vmin"] < trough.blueshift_kms < result["civ_trough_vmax"]
    assert_within(result, truth, 0.06, "civ_broad_fwhm", "log_l1350")


@pytest.mark.parametrize("trough", [Trough(2000, 3000, 0.8), Trough(1500, 7000, 0.9)], ids=str)
def test_civ_under_a_trough_is_right_or_withheld(trough):
    result, truth = fit_source(Source(z=2.2, troughs=(trough,)))
    if "civ_not_covered" in result.flags:
        assert np.isnan(result["civ_broad_fwhm"])
    else:
        assert_within(result, truth, 0.06, "civ_broad_fwhm")


@pytest.mark.parametrize("seed", range(4))
def test_an_unabsorbed_quasar_has_no_trough(seed):
    result, _ = fit_source(Source(z=2.2, broad=(Component(4000, shape="voigt"),)), snr=10, seed=seed)
    assert result["civ_bi"] == 0
    assert "bal" not in result.flags


@pytest.mark.parametrize("trough", [Trough(3000, 9000, 0.7), Trough(500, 5000, 0.6)], ids=str)
def test_absorption_on_the_blue_flank_leaves_no_narrow_red_civ(trough):
    result, _ = fit_source(Source(z=2.2, troughs=(trough,)))
    assert "civ_not_covered" in result.flags
    assert result["mbh_recipe"].startswith("mgii")
