import numpy as np
import pytest
from astropy import units as u
from astropy.modeling.models import BlackBody

from quasarfit.physics.balmer import BALMER_EDGE, balmer_continuum


@pytest.mark.parametrize(("temperature", "tau"), [(15_000, 1.0), (8000, 0.1), (30_000, 2.0)])
def test_continuum_is_a_partly_opaque_black_body(temperature, tau):
    wave = np.linspace(1000, BALMER_EDGE, 50)
    planck = BlackBody(temperature * u.K)(wave * u.AA).value / wave**2
    expected = planck * (1 - np.exp(-tau * (wave / BALMER_EDGE) ** 3))
    assert balmer_continuum(wave, temperature, tau) == pytest.approx(expected / expected[-1], rel=1e-6)


def test_continuum_ends_at_the_edge():
    assert balmer_continuum([3647.0, 3647.1, 9000]) == pytest.approx([1, 0, 0], abs=1e-4)
