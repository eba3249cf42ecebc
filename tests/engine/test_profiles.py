import numpy as np
import pytest
from engine.reference import FWHM, blurred, gauss, gauss_hermite, half_maximum_width, voigt

from quasarfit.engine.profiles import Shapes, profile

V = np.linspace(-30_000, 30_000, 6001)
EVERY_SHAPE = Shapes(hermite=True, voigt=True)


def ours(fwhm, blur, shapes, shift=0.0, h3=0.0, h4=0.0, lorentz=0.0, v=V):
    return profile(np, v, (shift, np.log(fwhm / FWHM), h3, h4, lorentz), blur**2, shapes)


@pytest.mark.parametrize("shapes", [Shapes(), Shapes(hermite=True), Shapes(voigt=True), EVERY_SHAPE])
def test_a_gaussian_is_the_same_whatever_else_is_compiled(shapes):
    blur = np.linspace(40, 400, len(V))
    expected = blurred(lambda v: gauss(v - 300, 1500 / FWHM), V, blur)
    assert ours(1500, blur, shapes, 300) == pytest.approx(expected, abs=1e-5 * expected.max())


@pytest.mark.parametrize("shapes", [Shapes(hermite=True), EVERY_SHAPE])
@pytest.mark.parametrize("blur", [0.0, 60.0, 900.0])
@pytest.mark.parametrize(("h3", "h4"), [(0.15, 0), (0, -0.1), (-0.2, 0.3)])
def test_gauss_hermite_matches_a_numerical_convolution(h3, h4, blur, shapes):
    expected = blurred(lambda v: gauss_hermite(v + 200, 3000 / FWHM, h3, h4), V, blur)
    found = ours(3000, blur, shapes, -200, h3, h4)
    assert found == pytest.approx(expected, abs=1e-5 * expected.max())
    assert np.trapezoid(found, V) == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize("blur", [0.0, 70.0, 800.0])
@pytest.mark.parametrize("lorentz", [0.1, 0.3, 0.6, 0.9, 1.0])
def test_voigt_matches_scipy(lorentz, blur):
    expected = voigt(V, 2000, lorentz, blur)
    found = ours(2000, blur, Shapes(voigt=True), lorentz=lorentz)
    assert found == pytest.approx(expected, abs=0.014 * expected.max())  # the published mix is no closer


@pytest.mark.parametrize("lorentz", [0, 0.5, 1])
def test_the_width_of_a_voigt_profile_is_its_fwhm_and_its_area_is_one(lorentz):
    v = 1000 * np.sinh(np.linspace(-10, 10, 40_001))
    values = ours(2000, 0.0, Shapes(voigt=True), lorentz=lorentz, v=v)
    assert half_maximum_width(v, values) == pytest.approx(2000, rel=2e-3)
    assert np.trapezoid(values, v) == pytest.approx(1, abs=1e-3)
