"""Each profile, kind of component and tie is injected and recovered."""

import numpy as np
import pytest
from engine.reference import C_KMS, FWHM, gauss, gauss_hermite, half_maximum_width, velocity
from pipeline.fitting import fit
from pipeline.injection import (
    BLUR,
    BROAD,
    LEVEL,
    NARROW,
    PLAIN,
    POWER_LAW,
    Z,
    area,
    line,
    oiii,
    parameters,
    small_model,
    spectrum_of,
)
from pytest import approx

from quasarfit.spectrum import Spectrum

V = np.arange(-20_000.0, 20_000.0)
RATIO = {"line": "oiii4959", "to": "oiii5007", "ratio": 0.335}


@pytest.mark.parametrize(
    ("profile", "shape"),
    [
        ("gaussian", {}),
        ("lorentzian", {"lorentz": 1}),
        ("voigt", {"lorentz": 0.5}),
        ("gauss_hermite", {"h3": 0.08, "h4": 0.1}),
    ],
)
def test_each_profile(profile, shape):
    flux = POWER_LAW + line("hbeta", 70, 3000, 400, **shape) + oiii(20, 400)
    result = fit(spectrum_of(flux), small_model({"broad": BROAD | {"profile": profile}}))
    (found,) = parameters(result, "hbeta")
    assert found["profile"] == profile
    assert (area(found["flux"]), found["fwhm"]) == approx((70, 3000), rel=0.015)
    assert found["shift"] == approx(400, abs=15)
    for key in shape.keys() & found.keys():
        assert found[key] == approx(shape[key], abs=0.05 if key == "lorentz" else 0.005)
    width = half_maximum_width(V, gauss_hermite(V, 3000 / FWHM, shape.get("h3", 0), shape.get("h4", 0)))
    assert result["hbeta_broad_fwhm"] == approx(width, rel=0.015)
    assert area(result["hbeta_broad_flux"]) == approx(70, rel=0.015)


def test_a_wind_joins_the_broad_line_and_an_outflow_the_narrow_one():
    flux = POWER_LAW + line("hbeta", 70, 2500) + line("hbeta", 30, 6000, -3000)
    flux += oiii(20, 350) + oiii(12, 1200, -500)
    parts = {"wind": BROAD | {"kind": "wind"}, "outflow": NARROW | {"kind": "outflow"}}
    result = fit(spectrum_of(flux), small_model(parts, ratios=[RATIO]))
    (wind,) = parameters(result, "hbeta", "wind")
    assert (area(wind["flux"]), wind["fwhm"], wind["shift"]) == approx((30, 6000, -3000), rel=0.04)
    assert set(result.components) == {"continuum", "broad", "wind", "narrow", "outflow"}

    broad = 70 * gauss(V, 2500 / FWHM) + 30 * gauss(V + 3000, 6000 / FWHM)
    assert area(result["hbeta_broad_flux"]) == approx(100, rel=0.01)
    assert result["hbeta_broad_fwhm"] == approx(half_maximum_width(V, broad), rel=0.01)
    assert result["hbeta_broad_shift"] == approx(np.interp(50, np.cumsum(broad), V), abs=15)
    assert result["hbeta_broad_peak"] == approx(V[broad.argmax()], abs=15)
    window = np.abs(V - result["hbeta_broad_shift"]) < 2.5 * result["hbeta_broad_fwhm"]
    assert result["hbeta_broad_sigma"] == approx(np.sqrt(np.cov(V[window], aweights=broad[window])), rel=0.02)

    narrow = np.cumsum(20 * gauss(V, 350 / FWHM) + 12 * gauss(V + 500, 1200 / FWHM)) / 32
    assert result["has_outflow"]
    assert [area(result[f"oiii5007{part}_flux"]) for part in ("", "_core", "_outflow")] == approx(
        [32, 20, 12], rel=0.02
    )
    assert result["oiii5007_w80"] == approx(np.ptp(np.interp([0.1, 0.9], narrow, V)), rel=0.02)
    assert result["oiii5007_outflow_velocity"] == approx(500 + 2 * 1200 / FWHM, rel=0.02)


@pytest.mark.parametrize(("systemic_kms", "expected"), [(150, 50), (1500, 80), (5000, 100)])
def test_three_copies_and_the_part_near_systemic(systemic_kms, expected):
    copies = [(50, 2000, 0), (30, 9000, 800), (20, 1800, -3000)]
    flux = POWER_LAW + oiii(20, 400) + sum(line("hbeta", *copy) for copy in copies)
    model = small_model({"broad": BROAD | {"count": 3}}, measure={"systemic_kms": systemic_kms})
    result = fit(spectrum_of(flux), model)
    found = sorted(
        ((area(p["flux"]), p["fwhm"], p["shift"]) for p in parameters(result, "hbeta")), reverse=True
    )
    assert result["n_broad"] == 3
    assert np.array(found)[:, :2] == approx(np.array(copies)[:, :2], rel=0.05)
    assert area(result["hbeta_broad_systemic_flux"]) == approx(expected, rel=0.02)


@pytest.mark.parametrize(("select", "expected"), [("auto", 2), ("none", 1)])
def test_max_count_is_used_only_when_selecting(select, expected):
    flux = PLAIN + line("hbeta", 30, 11_000)
    result = fit(spectrum_of(flux, 40), small_model({"broad": BROAD | {"max_count": 3}}), select=select)
    assert result["n_broad"] == expected


@pytest.mark.parametrize(
    ("key", "tied", "own"), [("tie_velocity", "shift", "fwhm"), ("tie_fwhm", "fwhm", "shift")]
)
def test_a_tie_binds_one_parameter_and_leaves_the_other_free(key, tied, own):
    injected = {"fwhm": 4000, "shift": 0} | {own: {"fwhm": 2500, "shift": -900}[own]}
    helium = {"kind": "broad", "lines": ["hei5876"], key: "broad"}
    result = fit(spectrum_of(PLAIN + line("hei5876", 15, **injected)), small_model({"helium": helium}))
    (found,), (leader,) = parameters(result, "hei5876"), parameters(result, "hbeta")
    assert found[tied] == leader[tied]
    assert found[own] == approx(injected[own], rel=0.02)
    assert area(found["flux"]) == approx(15, rel=0.02)


def test_a_follower_resembles_its_leader_until_its_own_data_say_otherwise():
    def width(strength, **follows):
        helium = {"kind": "broad", "lines": ["hei5876"]} | follows
        spectrum = spectrum_of(PLAIN + line("hei5876", strength, 2000), 20)
        return parameters(fit(spectrum, small_model({"helium": helium})), "hei5876")[0]["fwhm"]

    assert width(3, follows="broad") > 1.15 * width(3)
    assert width(60, follows="broad") == approx(2000, rel=0.03)


def test_weakness_holds_down_a_line_that_the_data_hardly_show():
    def helium(snr, **weakness):
        parts = {"helium": {"kind": "broad", "lines": ["hei5876"], "fwhm": 4000, "velocity": 0} | weakness}
        result = fit(spectrum_of(PLAIN + line("hei5876", 15, 4000), snr), small_model(parts))
        return area(parameters(result, "hei5876")[0]["flux"])

    assert helium(10, weakness=0.02) < 0.8 * helium(10)
    assert helium(200, weakness=0.02) == approx(15, rel=0.02)


def test_a_ratio_is_exact_and_one_with_scatter_yields_to_the_data():
    def ratio(ratios, snr):
        flux = POWER_LAW + line("hbeta", 70, 4000) + oiii(20, 400, ratio=0.5)
        result = fit(spectrum_of(flux, snr), small_model(ratios=ratios))
        return result["oiii4959_flux"] / result["oiii5007_flux"]

    assert ratio([], 200) == approx(0.5, abs=0.005)
    assert ratio([RATIO], 200) == approx(0.335, rel=1e-6)
    assert ratio([RATIO | {"scatter": 0.1}], 200) == approx(0.5, abs=0.01)
    assert 0.335 < ratio([RATIO | {"scatter": 0.02}], 4) < ratio([], 4) - 0.02


def test_ratios_chain_and_act_only_in_the_component_named():
    flux = PLAIN + line("halpha", 210, 4000) + line("hgamma", 35, 4000)
    flux += line("halpha", 50, 400) + line("hbeta", 10, 400)
    parts = {
        "broad": BROAD | {"lines": ["hbeta", "halpha", "hgamma"]},
        "narrow": NARROW | {"lines": ["oiii5007", "oiii4959", "halpha", "hbeta"]},
    }
    ratios = [
        {"line": "hgamma", "to": "hbeta", "ratio": 0.5},
        {"line": "hbeta", "to": "halpha", "ratio": 1 / 3, "component": "broad"},
    ]
    result = fit(spectrum_of(flux), small_model(parts, ratios=ratios))
    assert result["hgamma_broad_flux"] / result["halpha_broad_flux"] == approx(1 / 6, rel=1e-6)
    assert area(result["halpha_broad_flux"]) == approx(210, rel=0.005)
    assert result["hbeta_narrow_flux"] / result["halpha_narrow_flux"] == approx(0.2, rel=0.02)


def test_a_number_fixes_a_parameter_and_a_bound_is_kept_and_flagged():
    model = small_model(
        {"broad": BROAD | {"fwhm": {"max": 3000}}, "narrow": NARROW | {"fwhm": 450, "velocity": 0}}
    )
    result = fit(spectrum_of(PLAIN, 30), model)
    assert (result["oiii5007_fwhm"], result["hbeta_broad_fwhm"]) == approx((450, 3000), rel=2e-3)
    assert "hbeta_at_bound" in result.flags
    assert "narrow_at_bound" not in result.flags
    assert not result["reliable"]


def test_a_line_of_the_users_own_is_fitted_and_a_dropped_one_is_absent():
    flux = PLAIN + line("fex6374", 4, 400)
    narrow = NARROW | {"lines": ["oiii5007", "oiii4959", "fex6374"]}
    model = small_model({"narrow": narrow}, lines={"fex6374": 6376.27}, drop_lines=["oiii4959"])
    result = fit(spectrum_of(flux), model)
    assert area(result["fex6374_narrow_flux"]) == approx(4, rel=0.04)
    assert "oiii4959_flux" not in result.columns
    assert not parameters(result, "oiii4959")


def test_a_component_switched_off_is_absent():
    flux = PLAIN + oiii(12, 1200, -500)
    result = fit(spectrum_of(flux, 30), small_model({"outflow": NARROW | {"kind": "outflow", "count": 0}}))
    assert not result["has_outflow"]
    assert "outflow" not in result.components
    assert np.isnan(result["oiii5007_outflow_flux"])


def test_the_default_model_measures_the_paschen_lines():
    rest = np.geomspace(9000, 20_000, 2500)
    flux = (rest / 12_000) ** -1.5
    for centre, strength in ((12_821.59, 100), (18_756.13, 110), (10_941.09, 55)):
        flux += strength * gauss(velocity(rest, centre), np.hypot(3000 / FWHM, BLUR)) * C_KMS / rest
    flux += np.random.default_rng(0).standard_normal(len(rest)) / 100
    ivar, blur = np.full(len(rest), (100 / LEVEL) ** 2), np.full(len(rest), BLUR)
    result = fit(Spectrum(rest * (1 + Z), LEVEL * flux, ivar, Z, blur, ebv=0.0))
    assert area(result["pabeta_broad_flux"]) == approx(100, rel=0.03)
    assert area(result["paalpha_broad_flux"]) == approx(110, rel=0.03)
    assert result["pabeta_broad_fwhm"] == approx(3000, rel=0.03)
