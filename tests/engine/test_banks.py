"""Templates read from their banks, against a direct convolution of their tables."""

import numpy as np
import pytest
from engine.reference import C_KMS, FWHM, convolved_table

from quasarfit.engine.columns import template_values
from quasarfit.engine.problem import Axis
from quasarfit.model import load_model
from quasarfit.model.stars import load_library
from quasarfit.physics.tables import load_table
from quasarfit.prepare.families import families

BLUR = 60.0


def from_bank(family, wave, shift, sigma, h3=0.0, h4=0.0):
    axis = Axis(C_KMS * np.log(wave / 3000), np.full(len(wave), BLUR**2), None, None, ())
    return template_values(np, family.bank, axis, np.array([shift, np.log(sigma), h3, h4, 0]), bool(h3 or h4))


def assert_proportional(found, expected, tolerance):
    scaled = expected * (found @ expected) / (expected @ expected)
    assert np.abs(found - scaled).max() < tolerance * scaled.max()


@pytest.mark.parametrize(("shift", "fwhm"), [(0, 1500), (-730, 2600), (1200, 9000)])
@pytest.mark.parametrize("name", ["vw01", "bg92", "park22", "veron04"])
def test_iron(name, shift, fwhm):
    iron = {"uv": "vw01", "optical": "none"} if name == "vw01" else {"uv": "none", "optical": name}
    (family,), table = families(load_model({"iron": iron})), load_table(f"iron_{name}")
    wave = np.linspace(2200, 3000, 300) if name == "vw01" else np.linspace(4300, 5400, 300)
    sigma = np.sqrt((fwhm**2 - float(table["fwhm_kms"]) ** 2) / FWHM**2 + BLUR**2)
    expected = convolved_table(table["wave"].astype(float), table["flux"], wave, shift, sigma)
    assert_proportional(from_bank(family, wave, shift, fwhm / FWHM)[0], expected, 0.01)


def test_a_template_is_never_narrower_than_it_comes():
    (family,) = families(load_model({"iron": {}}))
    wave = np.linspace(4300, 5400, 300)
    assert np.array_equal(from_bank(family, wave, 0, 50), from_bank(family, wave, 0, 200))


@pytest.mark.parametrize("fwhm", [700, 4000])
def test_each_group_of_atomic_iron_is_the_sum_of_its_lines(fwhm):
    (family,) = families(load_model({"iron": {"uv": "none", "optical": "atomic"}}))
    table, wave = load_table("iron_atomic"), np.geomspace(3500, 11_500, 3000)
    found = from_bank(family, wave, 250, fwhm / FWHM)
    assert (len(table["wave"]), len(found)) == (283, 17)
    offset = C_KMS * np.log(wave[:, None] / table["wave"]) - 250
    lines = np.exp(-0.5 * offset**2 / ((fwhm / FWHM) ** 2 + BLUR**2)) * table["strength"]
    for values, group in zip(found, np.unique(table["group"]), strict=True):
        assert_proportional(values, lines[:, table["group"] == group].sum(axis=1), 0.015)


@pytest.mark.parametrize(("temperature", "tau"), [(15_000, 1.0), (8000, 0.2)])
def test_the_balmer_continuum_is_grandis_and_joins_its_lines(temperature, tau):
    (family,) = families(load_model({"balmer": {"temperature": temperature, "tau": tau}}))
    wave = np.linspace(1800, 3500, 200)
    planck = wave**-5 / np.expm1(1.438777e8 / (wave * temperature))
    expected = wave * planck * -np.expm1(-tau * (wave / 3647) ** 3)
    assert_proportional(from_bank(family, wave, 0, 500)[0], expected, 0.002)
    joint = from_bank(family, np.linspace(3600, 3690, 91), 0, 1000).sum(axis=0)
    assert np.ptp(joint) < 0.08 * joint.mean()


@pytest.mark.parametrize(("sigma", "h3", "h4"), [(110, 0, 0), (300, 0, 0), (250, 0.1, -0.08)])
def test_stars(sigma, h3, h4):
    (family,), table = families(load_model({"host": {}})), load_table("host_mastar")
    wave = np.linspace(5000, 5400, 300)
    near = (table["wave"] > 4900) & (table["wave"] < 5500)
    fine = np.geomspace(4920, 5480, 3000)
    native = load_library("mastar").sigma_kms
    for i, found in enumerate(from_bank(family, wave, -120, sigma, h3, h4)):
        same = (table["age_gyr"] == family.age_gyr[i]) & (table["metallicity"] == family.metallicity[i])
        flux = np.interp(fine, table["wave"][near], table["flux"][same][0, near])
        extra = np.sqrt(sigma**2 + BLUR**2 - native**2)
        assert_proportional(found, convolved_table(fine, flux, wave, -120, extra, h3, h4), 0.006)
