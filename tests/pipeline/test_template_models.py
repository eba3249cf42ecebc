"""Iron, Balmer emission, stars and the user's own templates are injected and recovered.

Each new set of templates is a solver to compile, so several features share a test.
"""

from dataclasses import replace

import numpy as np
import pytest
from engine.reference import C_KMS, FWHM, convolved_table, gauss, velocity
from model.libraries import AGES, population, write_miles, write_ppxf
from pipeline.fitting import assert_within, fit, fit_source
from pipeline.injection import (
    BLUR,
    LEVEL,
    PLAIN,
    POWER_LAW,
    REST,
    area,
    gaussian_model,
    parameters,
    small_model,
    spectrum_of,
)
from pytest import approx

from quasarfit.model import load_model
from quasarfit.physics.tables import load_table
from quasarfit.simulate import Source, observe
from quasarfit.simulate.lines import LINES


def window_area(flux, low, high):
    inside = (low < REST) & (high > REST)
    return np.trapezoid(flux[inside], REST[inside])


def iron_of(name, fwhm, shift, strength):
    """The table convolved directly, with `strength` times the flux of Hβ in 4434-4684 Å."""
    table = load_table(f"iron_{name}")
    sigma = np.hypot(np.sqrt(fwhm**2 - float(table["fwhm_kms"]) ** 2) / FWHM, BLUR)
    iron = convolved_table(table["wave"].astype(float), table["flux"], REST, shift, sigma) / REST
    return iron * 70 * strength / window_area(iron, 4434, 4684)


def assert_iron(result, iron, fwhm, strength):
    assert result["iron_fwhm"] == approx(fwhm, rel=0.03)
    assert result["iron_optical_strength"] == approx(strength, rel=0.03)
    assert result.components["iron"] / LEVEL == approx(iron, abs=0.025 * iron.max())


@pytest.mark.parametrize("name", ["bg92", "park22"])
def test_optical_iron(name):
    iron = iron_of(name, 2500, 400, 0.8)
    model = gaussian_model(iron={"optical": name, "flexibility": 0.02}, balmer={})
    assert_iron(fit(spectrum_of(PLAIN + iron), model), iron, 2500, 0.8)


def test_flexible_iron_follows_its_multiplets_and_can_be_tied_to_a_line():
    iron = iron_of("bg92", 4000, 0, 0.5) * np.interp(REST, [4700, 5100], [1, 1.4])
    keys = {"flexibility": 0.3, "tie_fwhm": "broad", "tie_velocity": "broad"}
    result = fit(spectrum_of(PLAIN + iron), gaussian_model(iron=keys, balmer={}))
    assert result["iron_fwhm"] == approx(parameters(result, "hbeta")[0]["fwhm"], rel=1e-6)
    for window in ((4434, 4684), (5150, 5400)):
        found = window_area(result.components["iron"] / LEVEL, *window)
        assert found == approx(window_area(iron, *window), rel=0.04)


def test_atomic_iron_with_unequal_groups_on_a_mix_of_power_laws():
    table, rng = load_table("iron_atomic"), np.random.default_rng(0)
    group = np.unique(table["group"], return_inverse=True)[1]
    strength = table["strength"] * (rng.uniform(0.3, 1, 17) / np.bincount(group, table["strength"]))[group]
    iron = gauss(velocity(REST[:, None], table["wave"]) + 200, np.hypot(1200 / FWHM, BLUR)) @ strength / REST
    iron *= 42 / window_area(iron, 4434, 4684)
    continuum = 0.6 * (REST / 5100) ** -2.8 + 0.4 * (REST / 5100) ** -0.2
    model = gaussian_model(iron={"uv": "none", "optical": "atomic"}, continuum={"kind": "powerlaw_mix"})
    result = fit(spectrum_of(PLAIN - POWER_LAW + continuum + iron), model)
    assert_iron(result, iron, 1200, 42 / 70)
    assert result.components["continuum"] / LEVEL == approx(continuum, rel=0.007)


def test_uv_iron_and_balmer_emission():
    source = Source(z=1.0, iron_uv_ew=80, iron_optical_ew=40, iron_fwhm_kms=3500, balmer=0.25)
    result, truth = fit_source(source, snr=60)
    planck = [
        w**-5 / np.expm1(1.438777e8 / (w * 15_000)) * -np.expm1(-((w / 3647) ** 3)) for w in (3000, 3647)
    ]
    expected = 0.25 * planck[0] / planck[1] * (3647 / 3000) ** -1.5
    assert result["balmer_ratio_3000"] == approx(expected, rel=0.1)
    assert result["iron_fwhm"] == approx(3500, rel=0.06)
    assert result["iron_uv_strength"] == approx(80 / 42 * (2450 / 2798.75) ** -1.5, rel=0.06)
    assert_within(result, truth, 0.01, "log_l3000", "mgii_broad_fwhm")


@pytest.mark.parametrize("sigma", [100, 190, 280])
def test_the_stellar_dispersion_is_unbiased(sigma):
    result, _ = fit_source(Source(host_fraction=0.7, host_sigma_kms=sigma), snr=60, noise=False)
    assert result["host_sigma"] == approx(sigma, abs=4)


def test_the_bundled_stars_give_their_age_metallicity_and_light():
    result, _ = fit_source(Source(host_fraction=0.7, host_mix=((9.0, 0.0, 1.0),)), snr=60)
    assert result["host_log_age"] == approx(np.log10(9e9), abs=0.2)
    assert result["host_metallicity"] == approx(0, abs=0.15)
    assert result["star_continuum_ratio_5100"] == approx(0.7 / 0.3, rel=0.15)
    assert result["host_log_l5100"] == approx(44.5 + np.log10(0.7), abs=0.02)


def test_starlight_tilted_by_dust_keeps_its_share_and_its_colour():
    stars = observe(Source(host_fraction=1, narrow_scale=0), noise=False).spectrum
    nucleus = observe(Source(), 100, 0).spectrum
    dusty = 2 * stars.flux * (stars.wave / (5100 * (1 + stars.z))) ** 0.6
    result = fit(replace(nucleus, flux=nucleus.flux + dusty))
    assert result["host_fraction_5100"] == approx(2 / 3, abs=0.03)
    assert np.median(np.abs(result.components["host"] / dusty - 1)) < 0.04


def test_the_continuum_of_equivalent_widths_is_chosen_and_recorded():
    spectrum, _ = observe(Source(host_fraction=0.5, iron_optical_ew=60), snr=60)
    for choice, parts in (("agn", ()), ("agn+host", ("host",)), ("total", ("host", "iron", "balmer"))):
        result = fit(spectrum, load_model({"extends": "default", "measure": {"ew_continuum": choice}}))
        near = np.abs(result.curves.wave_rest - LINES["oiii5007"].wave) < 15
        level = sum(
            result.components[part][near].mean() for part in ("continuum", *parts) if part != "balmer"
        )
        assert result["ew_continuum"] == choice
        assert result["oiii5007_ew"] == approx(result["oiii5007_flux"] / level / 1.3, rel=0.015)


@pytest.mark.parametrize("write", [write_miles, write_ppxf])
def test_a_users_stellar_library_in_air_under_veron_iron(write, tmp_path):
    wave = np.geomspace(3900, 7100, 6000)
    mix = 0.25 * population(wave, 1.0, -0.4) + 0.75 * population(wave, 10.0, 0.2)
    native = 2.51 / REST * C_KMS / FWHM
    stars = convolved_table(wave, mix, REST, 150, np.sqrt(220**2 + BLUR**2 - native**2), 0.08, 0) / REST
    host = {"library": write(tmp_path), "members": 2 * len(AGES) - 2, "hermite": 0.2}
    iron = iron_of("veron04", 2500, 400, 0.8)
    result = fit(
        spectrum_of(PLAIN + 2 * stars + iron), gaussian_model(host=host, iron={"optical": "veron04"})
    )
    assert_iron(result, iron, 2500, 0.8)
    assert result["host_velocity"] == approx(150, abs=8)
    assert result["host_sigma"] == approx(220, rel=0.03)
    assert result["host_fraction_5100"] == approx(2 / 3, abs=0.015)
    assert result["host_log_age"] == approx(9.75, abs=0.03)
    assert result["host_metallicity"] == approx(0.05, abs=0.03)
    assert result["chi2_red"] < 1.1


def test_a_users_template_on_a_linear_continuum_is_moved_broadened_and_read_again_when_edited(tmp_path):
    wave, file = np.arange(5200.0, 6400), tmp_path / "mine.txt"
    templates, continuum = {"mine": {"file": file, "native_fwhm": 900}}, 1 - (REST - 5100) / 3000
    model = load_model(gaussian_model(templates=templates, continuum={"kind": "linear"}))
    for centres in ([5400, 5750, 6100], [5500, 5900]):
        offsets = velocity(wave[:, None], np.array(centres))
        np.savetxt(file, np.column_stack([wave, 1e-15 * gauss(offsets, 900 / FWHM).sum(axis=1) / wave]))
        mine = gauss(velocity(REST[:, None], np.array(centres)) + 600, np.hypot(2200 / FWHM, BLUR)).sum(
            axis=1
        )
        mine *= 25 * C_KMS / REST
        result = fit(spectrum_of(PLAIN - POWER_LAW + continuum + mine), model)
        assert result.components["continuum"] / LEVEL == approx(continuum, rel=0.003)
        assert result.components["mine"] / LEVEL == approx(mine, abs=0.012 * mine.max())
        assert area(result["hbeta_broad_flux"]) == approx(70, rel=0.005)


def test_parts_switched_off_are_absent_even_where_the_data_want_them():
    spectrum, _ = observe(Source(host_fraction=0.3, iron_optical_ew=60, balmer=0.2))
    keys = {key: {"enabled": False} for key in ("iron", "balmer", "host")}
    inside = (spectrum.wave > 1.3 * 3500) & (spectrum.wave < 1.3 * 5500)
    result = fit(replace(spectrum, ivar=spectrum.ivar * inside), small_model(**keys))
    assert set(result.components) == {"continuum", "broad", "narrow"}
    for column in ("iron_fwhm", "iron_optical_strength", "host_fraction_5100", "balmer_ratio_3000"):
        assert np.isnan(result[column]), column
