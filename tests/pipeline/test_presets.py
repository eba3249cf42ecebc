"""The presets for SHEAP's samples and for galaxies recover mocks of their own kind."""

import numpy as np
import pytest
from pipeline.fitting import assert_no_broad_line, assert_within, fit
from pytest import approx

from quasarfit.model import load_model
from quasarfit.simulate import Component, Source, observe

TABLE_2 = {  # of SHEAP's paper, in km/s: the least and the greatest FWHM, and the greatest shift
    "broad": (1500, 10_000, 3000),
    "narrow": (100, 500, 500),
    "outflow": (500, 1500, 500),
    "host": (100, 1000, 2896),
    "iron": (100, 7000, 3000),
    "balmer": (100, 11_000, 500),
}


@pytest.mark.parametrize("name", ["sheap-civ", "sheap-mgii", "sheap-hbeta", "sheap-halpha"])
def test_the_limits_are_those_of_the_paper(name):
    for key, part in load_model(name).kinematics.items():
        low, high, shift = TABLE_2[key]
        assert (part.fwhm.min, part.fwhm.max) == (low, high), key
        assert (part.velocity.min, part.velocity.max) == (-shift, shift), key


def test_a_blueshifted_civ():
    source = Source(z=2.2, profiles={"civ_broad": (Component(4000, -1200),)}, forest=False)
    spectrum, truth = observe(source, 30)
    result = fit(spectrum, "sheap-civ")
    assert_within(result, truth, 0.03, "log_l1350", "civ_broad_fwhm", "civ_broad_log_l")
    assert result["civ_blueshift"] == approx(1200, abs=100)


def test_mgii_over_iron_and_balmer_emission():
    spectrum, truth = observe(Source(z=0.9, iron_uv_ew=50, iron_optical_ew=30, balmer=0.15), 30)
    assert_within(
        fit(spectrum, "sheap-mgii"), truth, 0.03, "log_l3000", "mgii_broad_fwhm", "mgii_broad_log_l"
    )


def test_hbeta_beside_an_outflow_and_over_a_host():
    source = Source(z=0.55, iron_optical_ew=30, host_fraction=0.4, outflow=Component(1100, -300, 0.6))
    spectrum, truth = observe(source, 30)
    result = fit(spectrum, "sheap-hbeta")
    assert_within(result, truth, 0.03, "log_l5100", "hbeta_broad_fwhm", "hbeta_broad_log_l", "oiii5007_log_l")
    assert_within(result, truth, 0.1, "oiii5007_outflow_flux")


def test_the_red_wing_of_a_wide_halpha_is_not_taken_for_helium():
    peaks = (Component(5000, -2000), Component(5000, 3200, 0.6))
    source = Source(
        z=0.2, host_fraction=0.3, broad=(Component(6000, -2000),), profiles={"halpha_broad": peaks}
    )
    spectrum, truth = observe(source, 30)
    result = fit(spectrum, "sheap-halpha")
    assert_within(result, truth, 0.03, "halpha_broad_fwhm", "halpha_broad_log_l")


def test_a_galaxy_has_stars_and_narrow_lines_only():
    spectrum, truth = observe(
        Source(z=0.1, host_fraction=1, host_sigma_kms=180, narrow=(Component(250),)), 30
    )
    result = fit(spectrum, "galaxy")
    assert {name for name, curve in result.components.items() if curve.any()} == {"host", "narrow"}
    assert_within(result, truth, 0.03, "host_sigma", "oiii5007_log_l", "halpha_narrow_flux")
    assert_no_broad_line(result)
    assert np.isnan(result["log_l5100"])
