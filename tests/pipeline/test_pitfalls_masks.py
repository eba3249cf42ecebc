"""Coverage, masks and misstated errors."""

from dataclasses import replace

import numpy as np
import pytest
from pipeline.fitting import assert_within, base, fit, fit_source, numbers

from quasarfit.pipeline import fit_spectra
from quasarfit.readers import as_spectrum
from quasarfit.settings import make_settings
from quasarfit.simulate import Source, observe
from quasarfit.simulate.instrument import sdss_wave


def masked(spectrum, low, high):
    rest = spectrum.wave / (1 + spectrum.z)
    return replace(spectrum, ivar=np.where((rest > low) & (rest < high), 0, spectrum.ivar))


def assert_not_measured(result, line):
    for quantity in ("flux", "fwhm", "ew", "log_l", "fwhm_err"):
        assert np.isnan(result[f"{line}_broad_{quantity}"]), quantity
    assert f"{line}_not_covered" in result.flags


@pytest.mark.parametrize("last_rest", [4600, 4800])
def test_a_line_off_the_edge_is_not_measured_and_gives_no_mass(last_rest):
    result, _ = fit_source(Source(), wave=sdss_wave(3900, 1.3 * last_rest))
    assert_not_measured(result, "hbeta")
    assert np.isnan(result["log_mbh"])
    assert np.isnan(result["oiii5007_flux"])
    assert not result["reliable"]


def test_a_masked_line_is_not_measured_and_the_mass_comes_from_another():
    spectrum, truth, _ = base()
    result = fit(masked(spectrum, 4760, 4950))
    assert_not_measured(result, "hbeta")
    assert np.isnan(result["hbeta_narrow_flux"])
    assert np.isnan(result["log_mbh_hbeta_vp06"])
    assert result["mbh_recipe"].startswith("halpha")
    assert_within(result, truth, 0.02, "halpha_broad_fwhm", "log_l5100")


@pytest.mark.parametrize(("z", "line", "centre"), [(0.3, "hbeta", 4862.7), (1.0, "mgii", 2798.8)])
@pytest.mark.parametrize("seed", range(2))
def test_a_half_covered_line_is_flagged_and_has_an_honest_error(z, line, centre, seed):
    whole, truth = fit_source(Source(z=z), seed=seed)
    result, _ = fit_source(Source(z=z), seed=seed, wave=sdss_wave(3800, (1 + z) * centre * 1.001))
    assert f"{line}_partial" in result.flags, result.flags
    for column in (f"{line}_broad_fwhm", f"{line}_broad_flux"):
        assert abs(result[column] - truth[column]) < 3 * result[f"{column}_err"]
        assert result[f"{column}_err"] > 1.4 * whole[f"{column}_err"]


def test_what_a_masked_pixel_holds_changes_nothing():
    spectrum = masked(base()[0], 4870, 4876)
    plain = fit(spectrum)
    result = fit(replace(spectrum, flux=np.where(spectrum.ivar > 0, spectrum.flux, 1e30)))
    assert numbers(result) == numbers(plain)
    assert plain["n_pixels"] + plain["n_clipped"] == np.count_nonzero(spectrum.ivar)
    assert plain["chi2_red"] == pytest.approx(1, abs=0.06)


def test_nan_padding_an_infinite_flux_and_a_zero_error_are_masks():
    spectrum = base()[0]
    flux, error, bad = spectrum.flux.copy(), spectrum.ivar**-0.5, [700, 2200, 2210]
    options = {
        "z": 0.3,
        "ebv": 0,
        "resolution": 2000,
        "medium": "vacuum",
        "flux_unit": "erg/(s cm2 Angstrom)",
    }
    plain = fit(as_spectrum(spectrum.wave, flux, error, mask=np.isin(np.arange(len(flux)), bad), **options))
    flux[700], error[2200], flux[2210] = np.inf, 0, np.nan
    padded = [np.pad(array, (30, 200), constant_values=np.nan) for array in (spectrum.wave, flux, error)]
    assert numbers(fit(as_spectrum(*padded, **options))) == pytest.approx(numbers(plain), rel=1e-6, abs=0)


def test_a_dead_arm_leaves_the_other_arm_measured():
    spectrum, truth, _ = base()
    result = fit(masked(spectrum, 0, 4500))
    assert_within(result, truth, 0.03, "hbeta_broad_fwhm", "halpha_broad_fwhm", "log_l5100")
    assert np.isnan(result["log_l3000"])
    assert np.isnan(result["oii3729_flux"])


def test_an_arm_of_zeros_that_is_not_masked_gives_no_wrong_mass():
    spectrum, truth, _ = base()
    result = fit(replace(spectrum, flux=np.where(spectrum.wave < 5800, 0, spectrum.flux)))
    if result["reliable"]:
        assert_within(result, truth, 0.05, "log_mbh", "log_l5100")


def test_dead_spectra_leave_the_other_rows_as_they_were():
    spectrum, _, plain = base()
    dead = [
        replace(spectrum, ivar=0 * spectrum.ivar),
        replace(spectrum, z=None),
        replace(spectrum, flux=0 * spectrum.flux),
        replace(spectrum, flux=-spectrum.flux),
    ]
    *rows, last = fit_spectra([*dead, spectrum], make_settings())
    assert [row["status"] for row in rows[:2]] == ["failed", "failed"]
    assert "usable" in rows[0]["message"]
    assert "redshift" in rows[1]["message"]
    assert all(np.isnan(row["log_mbh"]) and not row["reliable"] for row in rows)
    assert last.values == plain.values


def test_a_line_with_no_flux_has_no_width():
    result, truth = fit_source(
        Source(ew={"hbeta_broad": 0, "hgamma_broad": 0, "hdelta_broad": 0, "oiii5007": 0})
    )
    for column in (
        "hbeta_broad_fwhm",
        "hbeta_broad_shift",
        "hbeta_broad_flux",
        "oiii5007_fwhm",
        "oiii5007_w80",
    ):
        assert np.isnan(result[column]), column
    assert "hbeta_not_detected" in result.flags
    assert 0 < result["hbeta_broad_flux_upper"] < 0.05 * truth["halpha_broad_flux"]
    assert not any(value == 0 for name, value in result.values.items() if name.endswith(("_flux", "_fwhm")))


@pytest.mark.parametrize("factor", [1 / 3, 3])
def test_misstated_errors_are_noticed_and_change_neither_the_fit_nor_its_errors(factor):
    spectrum, _, plain = base()
    result = fit(replace(spectrum, ivar=spectrum.ivar / factor**2))
    assert "errors_misstated" in result.flags
    assert "errors_misstated" not in plain.flags
    assert result["noise_scale"] == pytest.approx(1 / factor, rel=0.06)
    assert (result["n_broad"], result["has_outflow"], result["has_host"]) == (1, False, False)
    assert_within(result, plain, 0.005, "hbeta_broad_fwhm", "log_l5100")
    assert_within(result, plain, 0.05, "hbeta_broad_fwhm_err")


def test_a_negative_spectrum_is_a_row_without_a_mass():
    spectrum, _ = observe(Source(z=2.2))
    result = fit(replace(spectrum, flux=-spectrum.flux))
    assert np.isnan(result["log_mbh"])
    assert not result["reliable"]
