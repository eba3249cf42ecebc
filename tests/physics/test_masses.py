from math import log10

import numpy as np
import pytest

from quasarfit.physics.masses import BOLOMETRIC, LOG_L_EDD_PER_MSUN, RECIPES


@pytest.mark.parametrize(
    ("name", "log_l", "fwhm", "log_mass"),
    [  # Shen et al. 2011, plate 2089, MJD 53498, fibre 427
        ("mgii_vo09", 46.368802, 4729.8126, 9.394089),
        ("mgii_s11", 46.368802, 4729.8126, 9.558345),
        ("civ_vp06", 46.634681, 5230.7139, 9.493503),
    ],
)
def test_published_masses(name, log_l, fwhm, log_mass):
    assert RECIPES[name].log_mass(log_l, fwhm) == pytest.approx(log_mass, abs=2e-6)


def test_published_bolometric_luminosity_and_eddington_ratio():
    log_lbol = 46.634681 + log10(BOLOMETRIC[1350])
    assert log_lbol == pytest.approx(47.215606, abs=2e-6)
    assert log_lbol - LOG_L_EDD_PER_MSUN - 9.493503 == pytest.approx(-0.378268, abs=2e-6)


@pytest.mark.parametrize("log_l5100", [42.5, 44.0, 45.5])
@pytest.mark.parametrize("halpha_fwhm", [1000.0, 6000.0])
def test_greene_and_ho_recipes_agree_through_their_own_correlations(log_l5100, halpha_fwhm):
    halpha = 42 + log10(5.25) + 1.157 * (log_l5100 - 44)
    hbeta = 42 + log10(1.425) + 1.133 * (log_l5100 - 44)
    hbeta_fwhm = 1070 * (halpha_fwhm / 1000) ** 1.03
    expected = RECIPES["halpha_gh05"].log_mass(halpha, halpha_fwhm)
    assert RECIPES["hbeta_gh05"].log_mass(hbeta, hbeta_fwhm) == pytest.approx(expected, abs=0.01)


def test_the_civ_correction_needs_a_blueshift():
    recipe = RECIPES["civ_c17"]
    masses = recipe.log_mass(44, 1440, [2000, 0, -3000, np.nan])
    assert masses == pytest.approx([6.71, np.nan, np.nan, np.nan], nan_ok=True)
    assert np.isnan(recipe.log_mass(44, 1440))


@pytest.mark.filterwarnings("error")
def test_a_missing_width_gives_no_mass():
    masses = RECIPES["hbeta_vp06"].log_mass(44, [1000, 0, -1, np.nan])
    assert masses == pytest.approx([6.91, np.nan, np.nan, np.nan], nan_ok=True)
