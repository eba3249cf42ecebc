import numpy as np
import pytest
from readers.saving import FLUX, SIGMA, desi, save, table

from quasarfit.errors import ReadError
from quasarfit.physics.constants import C_KMS
from quasarfit.readers import ReadOptions, count_spectra, input_fingerprint, read, read_file

A, B, C = 39633559463397281, 39633559463397282, 39633559463397283  # equal as floats
WAVE = 3600 + 0.8 * np.arange(FLUX.size)


@pytest.fixture
def coadd(tmp_path):
    redshifts = {"TARGETID": [C, B, A], "Z": [0.3, 0.2, 0.1], "SPECTYPE": ["QSO", "GALAXY", "QSO"]}
    save(tmp_path / "redrock-1.fits", table(redshifts, "REDSHIFTS"))
    return desi(tmp_path / "coadd-1.fits", (A, 5, B, C), ["TGT", "SKY", "TGT", "TGT"], WAVE)


def test_targets_get_their_own_pixels_and_redshifts(coadd):
    spectra = read(coadd)
    assert [(s.id, s.z) for s in spectra] == [(str(A), 0.1), (str(B), 0.2), (str(C), 0.3)]
    for spectrum, factor in zip(spectra, (1, 3, 4), strict=True):
        np.testing.assert_allclose(spectrum.flux, factor * FLUX)
        np.testing.assert_allclose(spectrum.sigma_inst_kms, C_KMS * 0.8 / WAVE * np.sqrt(0.81 + 1 / 12))
        assert spectrum.ebv == pytest.approx(0.086)


def test_choosing_and_slicing_targets(coadd):
    for options, ids in (
        ({"targets": [C, A]}, [A, C]),
        ({"target_type": "galaxy"}, [B]),
        ({"targets": 1}, []),
    ):
        assert [int(s.id) for s in read(coadd, **options)] == ids
        assert count_spectra(coadd, ReadOptions(**options)) == len(ids)
    assert [int(s.id) for s in read_file(coadd, ReadOptions(), 1, 2)] == [B]


def test_the_only_target_of_its_type_does_not_take_the_row_of_another(coadd, tmp_path):
    (tmp_path / "z.csv").write_text(f"file,id,z\ncoadd-1.fits,{A},2.5\n")
    assert [s.z for s in read(coadd, meta=tmp_path / "z.csv", target_type="GALAXY")] == [0.2]


def test_a_quasar_catalogue_overrides_redrock(coadd, tmp_path):
    meta = save(tmp_path / "cat.fits", table({"TARGETID": [B], "Z": [2.5], "Z_QN": [1.0], "EBV": [0.1]}))
    assert [(s.z, round(s.ebv, 3)) for s in read(coadd, meta=meta)] == [
        (0.1, 0.086),
        (2.5, 0.1),
        (0.3, 0.086),
    ]


def test_without_redrock_there_is_no_redshift_or_type(coadd):
    before = input_fingerprint(coadd, ReadOptions())
    coadd.with_name("redrock-1.fits").unlink()
    assert input_fingerprint(coadd, ReadOptions()) != before
    assert [s.z for s in read(coadd)] == [None] * 3
    with pytest.raises(ReadError, match="redrock"):
        read(coadd, target_type="QSO")


def test_masks_dead_arms_and_dead_rows_stay_local(tmp_path):
    def spoil(images):
        images["B_MASK"][0, 96], images["B_FLUX"][0, 96], images["B_RESOLUTION"][0, 4:7, 92:101] = (
            2,
            1e30,
            0.3,
        )
        images["Z_IVAR"][0], images["Z_FLUX"][0], images["Z_RESOLUTION"][0] = 0, np.nan, 0
        for band in "BRZ":
            images[f"{band}_IVAR"][1] = 0

    first, dead, clean = read(desi(tmp_path / "c.fits", (A, B, C), wave=WAVE, edit=spoil))
    assert np.flatnonzero(first.ivar == 0).tolist() == [96, *range(1400, FLUX.size)]
    np.testing.assert_allclose(first.sigma_inst_kms[:1400], clean.sigma_inst_kms[:1400], rtol=1e-6)
    assert not dead.ivar.any()
    np.testing.assert_allclose(clean.ivar, SIGMA**-2.0)


def test_exposures_of_one_target_are_averaged(tmp_path):
    (spectrum,) = read(desi(tmp_path / "spectra-1.fits", (A, A), wave=WAVE))
    np.testing.assert_allclose(spectrum.flux, 1.5 * FLUX)
    np.testing.assert_allclose(spectrum.ivar, 2 * SIGMA**-2.0)
