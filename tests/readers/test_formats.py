import gzip

import numpy as np
import pytest
from astropy.io import fits
from readers import saving
from readers.saving import FLUX, LOG_AXIS, SIGMA, WAVE, ZEROS, Z, assert_same, save, table

from quasarfit.errors import ReadError
from quasarfit.physics.constants import C_KMS, FWHM_PER_SIGMA
from quasarfit.readers import ReadFailure, ReadOptions, count_spectra, read, read_file

CALIBRATED = """sdss spspec desi phase3_air fourmost jwst dja hst pypeit iraf iraf_with_sibling
    wave_log_with_extension gama plain_rows si_fits ecsv parquet text"""
RELATIVE = "sixdfgs lamost_image lamost_table"


@pytest.mark.parametrize("name", f"{CALIBRATED} {RELATIVE}".split())
def test_one_spectrum_reads_back_the_same_from_every_format(tmp_path, name):
    path = getattr(saving, name)(tmp_path / "s.fits")  # one suffix for all: content decides
    (spectrum,) = read(path)
    assert_same(spectrum, calibrated=name not in RELATIVE.split())
    assert count_spectra(path, ReadOptions()) == 1
    assert spectrum.file == path.name


@pytest.mark.parametrize("name", ["sdss", "spspec", "desi", "jwst", "text"])
def test_gzip_is_recognised_by_content(tmp_path, name):
    path = getattr(saving, name)(tmp_path / "s.fits")
    path.write_bytes(gzip.compress(path.read_bytes()))
    assert_same(read(path)[0])


@pytest.mark.parametrize("name", ["a (1).fits", "b[2].fits", "J12+3", "$HOME é.fits", "s.ZTF.fits.gz"])
def test_file_names_are_not_commands(tmp_path, name):
    (tmp_path / name).write_bytes(gzip.compress(saving.sdss(tmp_path / "s.fits").read_bytes()))
    assert_same(read(tmp_path / name)[0])


def test_sdss_facts_masks_and_resolution(tmp_path):
    mask = ZEROS + 0b111  # bits of the whole fibre
    mask[50] |= 1 << 25
    (spectrum,) = read(saving.sdss(tmp_path / "s.fits", and_mask=mask))
    assert (spectrum.id, spectrum.z, spectrum.ra, spectrum.dec) == ("0266-51602-0007", Z, 10.5, -3.0)
    assert np.flatnonzero(spectrum.ivar == 0).tolist() == [50]
    np.testing.assert_allclose(spectrum.sigma_inst_kms, 0.9 * 69.03, rtol=1e-4)
    assert not spectrum.flags


def test_sdss5_id_keeps_every_digit(tmp_path):
    path = saving.sdss(tmp_path / "s.fits", FIELD=15000, CATALOGID=27021597765612345)
    assert read(path)[0].id == "15000-51602-27021597765612345"


def test_options_fill_in_but_do_not_spoil_what_a_file_states(tmp_path):
    options = {"wave_unit": "nm", "flux_unit": "mJy", "medium": "air", "resolution": 100}
    (spectrum,) = read(saving.sdss(tmp_path / "s.fits"), **options)
    assert_same(spectrum)
    assert spectrum.sigma_inst_kms.max() < 70


def test_nominal_resolution_yields_to_the_users(tmp_path):
    path = saving.phase3_air(tmp_path / "s.fits")
    for options, power in (({}, 5000), ({"resolution": 7000}, 7000)):
        np.testing.assert_allclose(read(path, **options)[0].sigma_inst_kms, C_KMS / FWHM_PER_SIGMA / power)


def test_iraf_position_and_medium(tmp_path):
    (spectrum,) = read(saving.iraf(tmp_path / "s.fits"))
    assert (spectrum.ra, spectrum.dec) == pytest.approx((15.125, -0.5))
    assert (spectrum.z, spectrum.sigma_inst_kms, spectrum.flags) == (None, None, {"vacuum_assumed"})


def test_linear_axis_with_a_fortran_exponent(tmp_path):
    path = save(tmp_path / "s.fits", data=FLUX, header={"CRVAL1": 4000.25, "CRPIX1": -9, "CDELT1": 2.0})
    path.write_bytes(path.read_bytes().replace(b"  4000.25", b"4.00025D3"))
    np.testing.assert_allclose(read(path)[0].wave, 4020.25 + 2 * np.arange(FLUX.size))


def test_a_normalised_spectrum_with_a_leftover_unit_is_uncalibrated(tmp_path):
    path = save(tmp_path / "s.fits", data=FLUX / saving.TRUTH, header=LOG_AXIS | {"BUNIT": "erg/cm2/s/A"})
    assert "flux_uncalibrated" in read(path)[0].flags


def test_each_aperture_source_or_row_is_a_spectrum(tmp_path):
    header = LOG_AXIS | {"WAT0_001": "system=equispec", "APNUM2": "2 2"}
    bands = np.array([[FLUX, 2 * FLUX]] * 3 + [[SIGMA, SIGMA]])
    rows = {"name": ["a", "b"], "z": [0.1, 0.2], "wave": [WAVE] * 2, "flux": [FLUX, 2 * FLUX]}
    sources = saving.jwst_hdu(7), saving.jwst_hdu(9, ZEROS + 1)
    first, second = read(save(tmp_path / "i.fits", data=bands, header=header))
    assert_same(first)
    np.testing.assert_allclose(second.flux, 2 * FLUX)
    assert [(s.id, s.z) for s in read(save(tmp_path / "t.fits", table(rows)))] == [("a", 0.1), ("b", 0.2)]
    spectra = read(save(tmp_path / "j.fits", *sources, header={"TELESCOP": "JWST"}))
    assert [(s.id, s.ivar.any()) for s in spectra] == [("j-7", True), ("j-9", False)]


def test_a_chosen_flux_column_brings_its_own_errors(tmp_path):
    columns = {"WAVE": WAVE, "FLUX": FLUX * 2, "ERR": SIGMA * 2, "FLUX_CORR": FLUX, "ERR_FLUX_CORR": SIGMA}
    assert_same(read(save(tmp_path / "s.fits", table(columns, rows=True)), flux_column="flux_corr")[0])


@pytest.mark.parametrize(
    ("data", "header", "cause"),
    [
        (np.ones((100, 4, 4)), {}, "cube"),
        (np.ones((50, 500)), LOG_AXIS, "not a one-dimensional"),
        (np.ones((2, 500)), LOG_AXIS, "ROW1"),
        (FLUX, LOG_AXIS | {"CTYPE1": "MULTISPE"}, "MULTISPE"),
        (FLUX, {}, "no wavelength calibration"),
        (None, {}, "no image and no table"),
        (np.ones(2_000_001, np.uint8), LOG_AXIS, "limit is 2,000,000"),
    ],
)
def test_refusals_name_the_cause(tmp_path, data, header, cause):
    with pytest.raises(ReadError, match=cause):
        read(save(tmp_path / "s.fits", data=data, header=header))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("name", ["sdss", "desi", "iraf", "jwst", "wave_log_with_extension"])
def test_a_truncated_file_is_refused_wherever_it_was_cut(tmp_path, name, pack):
    whole = pack(getattr(saving, name)(tmp_path / "s.fits").read_bytes())
    last_header = whole.rfind(b"XTENSION") + 100
    for size in (len(whole) // 50, len(whole) // 2 + 7, len(whole) * 9 // 10, last_header):
        (tmp_path / "cut.fits").write_bytes(whole[:size])
        (item,) = read_file(tmp_path / "cut.fits", ReadOptions())
        assert isinstance(item, ReadFailure)
        assert "truncated" in item.message


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "empty"), (b"\x89PNG\0\0", "not FITS"), (b"Hello\nthere\n", "neither FITS nor")],
)
def test_an_unknown_file_is_one_failure(tmp_path, content, cause):
    (tmp_path / "s.fits").write_bytes(content)
    (failure,) = read_file(tmp_path / "s.fits", ReadOptions())
    assert failure[:2] == ("s", "s.fits")
    assert cause in failure.message
    assert count_spectra(tmp_path / "s.fits", ReadOptions()) == 1


def test_oversized_text_is_refused_unread(tmp_path):
    with open(tmp_path / "s.txt", "wb") as file:
        file.truncate(300_000_000)
    with pytest.raises(ReadError, match="limit of 200 MB"):
        read(tmp_path / "s.txt")


def test_masked_values_change_nothing(tmp_path):
    flux, error, quality = FLUX.copy(), SIGMA.copy(), ZEROS.copy()
    flux[[5, 6, 7]], error[[8, 9, 10]], quality[7] = (np.nan, np.inf, 1e30), (0, -1, np.nan), 1
    hdu = table({"wave": WAVE, "flux": flux, "err": error, "qual": quality})
    (spectrum,) = read(save(tmp_path / "s.fits", hdu, fits.ImageHDU(np.ones((30, 30)))))
    assert np.flatnonzero(spectrum.ivar == 0).tolist() == [5, 6, 7, 8, 9, 10]
    assert np.isfinite(spectrum.flux).all()
    assert "flux_uncalibrated" not in spectrum.flags
