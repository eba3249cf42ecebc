"""Each continuum, mask, loss and measuring option is injected and recovered.

The linear continuum and the mix of power laws share their solvers with templates, and are tested with them.
"""

from dataclasses import replace

import numpy as np
import pytest
from astropy.cosmology import FlatLambdaCDM
from pipeline.fitting import fit
from pipeline.injection import LEVEL, PLAIN, POWER_LAW, REST, Z, area, small_model, spectrum_of
from pytest import approx

from quasarfit.physics.dust import smc_per_ebv
from quasarfit.result import Pixel

LINES = PLAIN - POWER_LAW
X = np.log(REST / 5100)


def log_l(continuum, wave, h0=70, om=0.3):
    distance = FlatLambdaCDM(h0, om).luminosity_distance(Z).to_value("cm")
    return np.log10(4 * np.pi * distance**2 * wave * (1 + Z) * LEVEL * np.interp(wave, REST, continuum))


@pytest.mark.parametrize(
    ("keys", "continuum", "expected"),
    [
        ({}, np.exp(0.7 * X), {"slope": 0.7}),
        ({"slope": -2.2}, np.exp(-2.2 * X), {"slope": -2.2}),
        ({"kind": "broken"}, np.exp(-1.8 * X + 1.2 * np.maximum(X - np.log(5600 / 5100), 0)), {}),
        ({"curvature": [1, 1]}, np.exp(-1.5 * X + 0.8 * X**2 - X**3), {}),
        (
            {"slope": -1.5, "reddening": {"min": 0, "max": 1}},
            POWER_LAW * 10 ** (-0.4 * 0.25 * (smc_per_ebv(REST) - smc_per_ebv(5100.0))),
            {"intrinsic_ebv": 0.25},
        ),
    ],
    ids=["power law", "fixed slope", "broken", "curved", "reddened"],
)
def test_each_continuum(keys, continuum, expected):
    result = fit(spectrum_of(continuum + LINES), small_model(continuum=keys))
    assert result.components["continuum"] / LEVEL == approx(continuum, rel=0.007)
    assert result["log_l5100"] == approx(log_l(continuum, 5100), abs=0.001)
    assert result["hbeta_broad_ew"] == approx(70 / np.interp(4862.68, REST, continuum), rel=0.006)
    assert result["chi2_red"] < 1.1
    assert {name: result[name] for name in expected} == approx(expected, abs=0.005)


def test_lines_alone_need_no_continuum_and_have_no_luminosity_of_one():
    result = fit(spectrum_of(LINES), small_model(continuum={"kind": "none"}))
    assert (area(result["hbeta_broad_flux"]), result["hbeta_broad_fwhm"]) == approx((70, 4000), rel=0.005)
    for column in ("log_l5100", "slope", "hbeta_broad_ew", "log_lbol"):
        assert np.isnan(result[column]), column
    assert result["mbh_recipe"] == "hbeta_gh05"


@pytest.mark.parametrize(
    ("keys", "low", "high"),
    [
        ({"masks": [[5500, 5600], [5590, 5700]]}, 5500, 5700),
        ({"observed_masks": [[5500 * (1 + Z), 5700 * (1 + Z)]]}, 5500, 5700),
        ({"range": [3000, 5500]}, 5500, 8000),
    ],
)
def test_masks_and_the_range_keep_pixels_out_of_the_fit(keys, low, high):
    outside = (low < REST) & (high > REST)
    result = fit(spectrum_of(PLAIN + 5 * outside), small_model(**keys))
    assert np.array_equal(result.curves.pixels == Pixel.EXCLUDED, outside)
    assert result["n_pixels"] == np.count_nonzero(~outside)
    assert result["slope"] == approx(-1.5, abs=0.01)
    assert result["chi2_red"] < 1.1


def test_logcosh_resists_damage_that_pulls_chi_square():
    clean = spectrum_of(PLAIN, 30)
    damage = np.where((np.abs(REST - 4900) < 30) & (np.arange(len(REST)) % 4 == 0), 1.5 * LEVEL, 0)

    def moved(loss):
        before, after = (
            fit(replace(clean, flux=clean.flux + extra), small_model(loss=loss)) for extra in (0, damage)
        )
        assert before["hbeta_broad_fwhm"] == approx(4000, rel=0.02)
        return abs(after["hbeta_broad_fwhm"] / before["hbeta_broad_fwhm"] - 1)

    assert moved("logcosh") < 0.03
    assert moved("chi2") > 0.15


def test_extra_luminosities_a_recipe_of_the_users_and_the_cosmology():
    recipe = {"name": "mine", "line": "hbeta", "luminosity": "log_l4200", "citation": "Me 2030"}
    recipe |= {"log_l0": 44, "a": 7.0, "b": 0.6, "c": 1.8}
    model = small_model(measure={"luminosities": [4200, 6200, 9000], "recipes": [recipe]})
    result = fit(spectrum_of(PLAIN), model, h0=67.4, om=0.315)
    expected = {wave: log_l(POWER_LAW, wave, 67.4, 0.315) for wave in (4200, 5100, 6200)}
    assert {wave: result[f"log_l{wave}"] for wave in expected} == approx(expected, abs=0.001)
    assert np.isnan(result["log_l9000"])
    assert result["log_mbh_mine"] == approx(7 + 0.6 * (expected[4200] - 44) + 1.8 * np.log10(4), abs=0.005)
    assert result["log_mbh_mine_err"] == approx(result["log_mbh_err"], rel=0.2)
    mass = 6.91 + 0.5 * (expected[5100] - 44) + 2 * np.log10(4)
    assert result["log_mbh"] == approx(mass, abs=0.005)
    assert result["log_edd_ratio"] == approx(expected[5100] + np.log10(9.26 / 1.26e38) - mass, abs=0.005)
