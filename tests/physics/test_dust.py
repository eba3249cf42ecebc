import subprocess
import sys

import extinction
import numpy as np
import pytest
from astropy.coordinates import SkyCoord

from quasarfit.errors import QuasarfitError
from quasarfit.physics.dust import SFD_SCALE, extinction_per_ebv, galactic_ebv, smc_per_ebv

# RA, Dec, and the value of the full-resolution SFD map there.
SFD = [
    (229.3, 11.9, 0.0457),
    (218.4, -34.2, 0.0700),
    (195.7, -17.6, 0.0767),
    (194.9, 84.4, 0.1597),
    (14.8, -4.7, 0.0386),
    (328.6, -5.4, 0.0304),
    (336.6, 33.8, 0.0962),
    (293.7, -56.9, 0.0572),
]


@pytest.mark.parametrize(("ra", "dec", "sfd"), SFD)
def test_the_map_matches_the_original_in_both_hemispheres(ra, dec, sfd):
    assert galactic_ebv(ra, dec) == pytest.approx(SFD_SCALE * sfd, rel=0.03, abs=0.0005)


def test_the_map_is_scaled():
    assert galactic_ebv(100, 40) == pytest.approx(0.1074, abs=0.001)


def test_the_hemispheres_meet_at_the_galactic_plane():
    longitude = np.arange(0, 360, 5.0)  # takes in the four points where the plane touches the map's edge
    north, south = (
        [galactic_ebv(point.ra.deg, point.dec.deg) for point in sky.icrs]
        for sky in (SkyCoord(longitude, b, unit="deg", frame="galactic") for b in (1e-4, -1e-4))
    )
    assert min(north) > 0.2
    assert np.abs(np.log(np.divide(north, south))).max() < 0.35


@pytest.mark.parametrize("position", [(np.nan, 0), (0, np.nan), (10, 91), (np.inf, 0)])
def test_a_position_off_the_sky_is_refused(position):
    with pytest.raises(QuasarfitError, match="not a position"):
        galactic_ebv(*position)


@pytest.mark.parametrize(
    ("law", "reference"), [("f99", extinction.fitzpatrick99), ("ccm89", extinction.ccm89)]
)
def test_laws_match_the_extinction_package(law, reference):
    wave = np.geomspace(913, 33_000, 777)
    assert extinction_per_ebv(wave.astype(np.float32), law) == pytest.approx(
        reference(wave, 3.1, 3.1), rel=3e-4
    )


def test_laws_stay_bounded_outside_their_range():
    far_uv, limit, infrared, far_infrared = extinction_per_ebv([100, 912, 33_333, 66_666])
    assert far_uv == limit
    assert far_infrared == pytest.approx(infrared * 2**-1.61)


def test_smc_law_is_per_unit_colour_excess():
    assert smc_per_ebv(4400) - smc_per_ebv(5500) == pytest.approx(1, abs=0.15)
    assert smc_per_ebv(10_000) == pytest.approx(1.39)


def test_physics_loads_neither_astropy_nor_scipy():
    code = (
        "import sys; from quasarfit.physics import balmer, cosmology, dust, masses;"
        "dust.galactic_ebv(1, 2); dust.extinction_per_ebv(5000); cosmology.luminosity_distance_cm(1);"
        "sys.exit(bool({'astropy', 'scipy'} & sys.modules.keys()))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
