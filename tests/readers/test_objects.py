import numpy as np
import pytest
from astropy import units as u
from astropy.nddata import InverseVariance, StdDevUncertainty, VarianceUncertainty
from astropy.table import QTable
from astropy.utils.masked import Masked
from readers.saving import FLAM, FLUX, SIGMA, TRUTH, WAVE, assert_same, converted
from scipy.ndimage import gaussian_filter1d

from quasarfit.errors import ReadError
from quasarfit.physics.air import vacuum_to_air
from quasarfit.physics.constants import C_KMS
from quasarfit.readers import as_spectrum, join_arms

ROWS = np.array([WAVE, FLUX, SIGMA])
JY, JY_ERROR = converted(FLUX, u.Jy) * u.Jy, converted(SIGMA, u.Jy) * u.Jy


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        (tuple(ROWS), {}),
        ((ROWS,), {}),
        ((ROWS.T,), {}),
        ((ROWS.tolist(),), {}),
        ((WAVE, FLUX), {"ivar": SIGMA**-2.0}),
        ((WAVE / 10 * u.nm, JY, JY_ERROR.to(u.mJy)), {}),
        (((WAVE * u.AA).to(u.Hz, u.spectral()), JY), {"ivar": JY_ERROR.to(u.uJy) ** -2}),
        ((vacuum_to_air(WAVE), FLUX * 1e17, SIGMA * 1e17), {"medium": "air", "flux_unit": 1e-17 * FLAM}),
        ((WAVE, JY.value, JY_ERROR.to(u.mJy)), {"flux_unit": "Jy"}),
        (({"wavelength": WAVE, "flux": FLUX, "error": SIGMA},), {}),
        ((QTable({"wave": WAVE / 1e4 * u.um, "flux": JY, "err": JY_ERROR}),), {}),
    ],
)
def test_arrays_follow_the_rules_for_files(arguments, options):
    assert_same(as_spectrum(*arguments, **options))


def test_facts_masks_and_resolution():
    flux = np.ma.masked_array(FLUX, np.arange(FLUX.size) == 3)
    facts = {"z": np.float32(0.5), "ebv": 0.1, "id": 7, "ra": 1 * u.hourangle, "dec": -5}
    spectrum = as_spectrum(WAVE, flux, 1e-17, mask=np.arange(FLUX.size) == 9, resolution=WAVE / 2.5, **facts)
    assert (spectrum.z, spectrum.ebv, spectrum.id, spectrum.dec) == (0.5, 0.1, "7", -5)
    assert spectrum.ra == pytest.approx(15)
    assert np.flatnonzero(spectrum.ivar == 0).tolist() == [3, 9]
    np.testing.assert_allclose(spectrum.sigma_inst_kms, C_KMS * 2.5 / WAVE / 2.35482, rtol=1e-6)


def test_every_kind_of_mask_is_honoured():
    bad = WAVE < 4100
    for arguments in (
        (WAVE, Masked(FLUX * FLAM, bad), SIGMA),
        ({"wave": WAVE, "flux": np.ma.masked_array(FLUX, bad), "error": SIGMA},),
        (WAVE, FLUX, np.where(bad, np.inf, SIGMA)),
    ):
        np.testing.assert_array_equal(as_spectrum(*arguments).ivar == 0, bad)


def test_huge_errors_may_mark_most_pixels_as_unusable():
    assert as_spectrum(WAVE, FLUX, np.where(WAVE < 5500, 1e41, SIGMA)).ivar[-1] == SIGMA[-1] ** -2


def test_an_fnu_spectrum_can_be_joined_and_given_its_unit_later():
    columns = {"wave": WAVE, "fnu": JY.value, "fnu_err": JY_ERROR.value}
    arms = [as_spectrum({k: v[part] for k, v in columns.items()}) for part in (slice(900), slice(900, None))]
    assert_same(as_spectrum(join_arms(arms), flux_unit="Jy"))


def test_specutils():
    from specutils import Spectrum

    errors = StdDevUncertainty(JY_ERROR), VarianceUncertainty(JY_ERROR**2), InverseVariance(JY_ERROR**-2)
    for uncertainty in errors:
        spectrum = as_spectrum(Spectrum(flux=JY, spectral_axis=WAVE * u.AA, uncertainty=uncertainty))
        assert_same(spectrum)
        assert spectrum.z is None


def test_sparcl_record():
    record = {"wavelength": WAVE, "flux": FLUX * 1e17, "ivar": (SIGMA * 1e17) ** -2, "mask": 0 * WAVE}
    record |= {"wave_sigma": WAVE / 1e4, "redshift": 1.5, "ra": 1.0, "dec": 2.0, "specid": 39633559463397281}
    spectrum = as_spectrum(record)
    assert_same(spectrum)
    assert (spectrum.id, spectrum.z, spectrum.flags) == ("39633559463397281", 1.5, set())
    np.testing.assert_allclose(spectrum.sigma_inst_kms, C_KMS / 1e4)


def test_arrays_of_different_lengths_are_refused():
    with pytest.raises(ReadError, match="shape"):
        as_spectrum(WAVE, FLUX[1:])


def test_joining_arms_keeps_all_the_weight():
    blue = as_spectrum(ROWS[:, :1200], z=0.5, resolution=1000)
    red = as_spectrum(ROWS[:, 1000:], resolution=3000)
    joined = join_arms(red, blue)
    np.testing.assert_allclose(joined.flux, FLUX)
    np.testing.assert_allclose(joined.ivar * SIGMA**2, 1 + np.isin(np.arange(WAVE.size), range(1000, 1200)))
    assert (joined.z, joined.sigma_inst_kms[0] / joined.sigma_inst_kms[-1]) == (0.5, pytest.approx(3))
    shifted = join_arms([blue, as_spectrum(WAVE + 0.3, FLUX, SIGMA)])
    assert (shifted.wave.size, np.all(np.diff(shifted.wave) > 0)) == (3200, True)
    with pytest.raises(ReadError, match="flux unit"):
        join_arms(blue, as_spectrum(WAVE, FLUX * 1e17))


@pytest.mark.parametrize("smoothing", [0.01, 1.0, 2.0])
def test_estimated_errors_follow_the_local_noise_even_when_it_is_correlated(smoothing):
    noise = gaussian_filter1d(np.random.default_rng(1).normal(size=WAVE.size), smoothing)
    sigma = 5e-18 * np.where(WAVE < 5000, 1, 4)
    flux = TRUTH + sigma * noise / noise.std()
    flux[::97] *= 10  # cosmic rays
    ratio = as_spectrum(WAVE, flux).ivar ** -0.5 / sigma
    assert np.median(ratio[:800]) == pytest.approx(1, abs=0.2)
    assert np.median(ratio[1200:]) == pytest.approx(1, abs=0.2)


def test_noise_free_and_zero_padded_spectra_get_usable_errors():
    spectrum = as_spectrum(WAVE, np.where(np.arange(WAVE.size) < 300, 0, TRUTH))
    assert not spectrum.ivar[:300].any()
    assert np.median(spectrum.flux * spectrum.ivar**0.5) == pytest.approx(300, rel=0.1)
    assert as_spectrum(WAVE, np.ones_like(WAVE)).ivar.all()
