import csv
import os

import numpy as np
import pytest
from astropy.io import fits

from quasarfit.readers import ReadFailure, ReadOptions, find_files, read, read_file


def test_every_sdss_file_gives_its_facts(real_data):
    with open(real_data / "sdss.csv") as file:
        names = [row["file"] for row in csv.DictReader(file)]
    for name in names:
        (spectrum,) = read(real_data / "sdss" / name)
        assert sorted(map(int, spectrum.id.split("-"))) == sorted(map(int, name.split(".")[0].split("-")[1:]))
        assert None not in (spectrum.z, spectrum.ra)
        assert not spectrum.flags
        assert not spectrum.ivar.any() or 30 < np.median(spectrum.sigma_inst_kms) < 130


def test_the_fast_path_agrees_with_astropy(real_data):
    for path in [
        *sorted((real_data / "sdss").glob("spec-*"))[::20],
        *(real_data / "formats/sdss5").iterdir(),
    ]:
        (spectrum,) = read(path)
        with fits.open(path) as hdus:
            assert (spectrum.z, spectrum.dec) == (hdus[2].data["Z"][0], hdus[2].data["PLUG_DEC"][0])
            np.testing.assert_allclose(spectrum.flux * 1e17, hdus[1].data["flux"], rtol=1e-6)


def test_only_the_cube_and_a_self_contradicting_table_are_refused(real_data):
    options, refused, skipped = ReadOptions(), set(), set()
    for found in find_files([real_data / "formats", real_data / "composites"], options):
        if found.skipped:
            skipped.add(os.path.basename(found.path)[:7])
            continue
        for item in read_file(found.path, options):
            if isinstance(item, ReadFailure):
                refused.add(item.file)
            else:
                assert np.all(np.diff(item.wave) > 0)
                assert np.isfinite([item.flux, item.ivar]).all()
                assert np.mean(item.ivar > 0) > 0.85
    assert refused == {"ngc3081_cube.fits", "spec_n.txt"}
    assert skipped == {"QSO_cat", "redrock", "PH957_e"}


def test_one_observation_as_iraf_and_as_csv(real_data):
    (image,) = read(real_data / "formats/iraf-linear/UGC_3374_ccds.fits")
    (text,) = read(real_data / "formats/text/UGC_3374_ccds.csv", flux_unit="1e-17")
    np.testing.assert_allclose(
        [text.wave, text.flux, text.ivar], [image.wave, image.flux, image.ivar], rtol=1e-5
    )


@pytest.mark.parametrize(
    ("coadd", "catalogue"),
    [("1-80693-thru20210204", "tile"), ("sv3-dark-9144", "healpix")],
)
def test_desi_quasars_take_redshifts_from_their_catalogue(real_data, coadd, catalogue):
    folder = real_data / "formats/desi"
    meta = folder / f"QSO_cat_fuji_dark_{catalogue}.fits.gz"
    listed = {str(row["TARGETID"]): row["Z"] for row in fits.getdata(meta)}
    spectra = read(folder / f"coadd-{coadd}.fits", meta=meta)
    assert any(spectrum.z for spectrum in spectra)
    for spectrum in spectra:
        assert spectrum.z == listed.get(spectrum.id)
        assert 20 < spectrum.sigma_inst_kms.min() < spectrum.sigma_inst_kms.max() < 70
