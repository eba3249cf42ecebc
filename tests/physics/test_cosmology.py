import pytest
from astropy.cosmology import FlatLambdaCDM

from quasarfit.physics.cosmology import luminosity_distance_cm


@pytest.mark.parametrize(("h0", "om"), [(70, 0.3), (67.4, 0.315), (50, 1.0), (73, 0.05)])
@pytest.mark.parametrize("z", [0.001, 0.3, 2.0, 7.5, 15.0])
def test_distance_matches_astropy(z, h0, om):
    expected = FlatLambdaCDM(h0, om).luminosity_distance(z).to_value("cm")
    assert luminosity_distance_cm(z, h0, om) == pytest.approx(expected, rel=1e-7)
