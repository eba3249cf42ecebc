"""Lines and iron that lie outside the fitted family."""

import numpy as np
import pytest
from pipeline.fitting import dex, fit, fit_source

from quasarfit.simulate import Component, Source, observe


def offsets(mocks, column, **changes):
    model = {"extends": "default"} | changes
    return np.array([dex(fit(spectrum, model), truth, column) for spectrum, truth in mocks])


def test_wings_too_faint_for_a_second_gaussian_are_not_lost():
    source = Source(z=1.4, iron_uv_ew=50, broad=(Component(3500, shape="sech"),))
    mocks = [observe(source, 5, seed) for seed in range(12)]
    refined = offsets(mocks, "mgii_broad_log_l").mean()
    assert offsets(mocks, "mgii_broad_log_l", refine_shapes=False).mean() < refined - 0.01
    assert abs(refined) < 0.025


def test_refinement_yields_to_a_plainly_gaussian_line_and_is_reported():
    result, truth = fit_source(Source(z=2.2), snr=30)
    (civ,) = (row for row in result.details["parameters"] if row["line"] == "civ")
    assert civ["profile"] == "gauss_hermite"
    assert abs(civ["h4"]) < 3 * civ["h4_err"] < 0.03
    assert abs(dex(result, truth, "civ_broad_fwhm")) < 0.015


def test_a_model_fitted_as_written_keeps_its_gaussians():
    result = fit(observe(Source(z=2.2), 10, 0).spectrum, select="none")
    assert {row["profile"] for row in result.details["parameters"]} == {"gaussian"}


def test_faults_of_the_iron_template_do_not_bend_the_continuum_at_high_snr():
    sources = (
        Source(z=0.7, iron_uv_ew=70, iron_optical_ew=50, balmer=0.15, iron_scatter=0.2, iron_seed=seed)
        for seed in range(10)
    )
    mocks = [observe(source, 40, 0) for source in sources]
    rms = [np.sqrt(np.mean(offsets(mocks, "log_l3000", iron=iron) ** 2)) for iron in ({}, {"mismatch": 0})]
    assert rms[0] < min(0.03, rms[1])


def test_narrow_mgii_beside_broad_hbeta_is_not_a_broad_line():
    source = Source(z=0.55, broad=(Component(7000),), ew={"mgii_broad": 0, "mgii_narrow": 30})
    result, _ = fit_source(source)
    assert np.isnan(result["mgii_broad_fwhm"])
    assert "mgii_not_detected" in result.flags
    assert result["mbh_recipe"] == "hbeta_vp06"


@pytest.mark.parametrize(("mgii_ew", "oiii_ew", "broad"), [(40, 20, True), (8, 300, False)])
def test_slim_mgii_without_broad_hbeta_is_judged_by_oiii(mgii_ew, oiii_ew, broad):
    ew = {"mgii_broad": mgii_ew, "oiii5007": oiii_ew}
    result, _ = fit_source(Source(z=0.6, broad_scale=0, broad=(Component(1800),), ew=ew))
    assert np.isfinite(result["mgii_broad_fwhm"]) == broad
    assert np.isfinite(result["log_mbh"]) == broad


@pytest.mark.parametrize(("fwhm", "recipe"), [(4500, "hbeta_vp06"), (8000, "halpha_r13")])
def test_hbeta_gives_the_mass_only_if_its_width_agrees_with_halpha(fwhm, recipe):
    wide = dict.fromkeys(("hbeta_broad", "hgamma_broad", "hdelta_broad"), (Component(fwhm),))
    result, truth = fit_source(Source(z=0.2, profiles=wide))
    assert abs(dex(result, truth, "hbeta_broad_fwhm")) < 0.05
    assert result["mbh_recipe"] == recipe
    assert ("balmer_widths_differ" in result.flags) == (recipe == "halpha_r13")


@pytest.mark.parametrize("civ", [{"count": 1}, {"fwhm": 4000}, {"tie_fwhm": "mgii"}])
def test_a_count_or_a_width_that_the_model_lays_down_is_not_refined(civ):
    result = fit(observe(Source(z=2.2), 10, 0).spectrum, {"extends": "default", "components": {"civ": civ}})
    (row,) = (row for row in result.details["parameters"] if row["line"] == "civ")
    assert row["profile"] == "gaussian"
    assert result["civ_broad_fwhm"] == pytest.approx(row["fwhm"])
