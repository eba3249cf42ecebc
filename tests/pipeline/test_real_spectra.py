import csv

import numpy as np
import pytest

import quasarfit as qf


def test_stars_and_galaxies_get_no_broad_line(real_data):
    with (real_data / "sdss.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["kind"] != "agn"]
    results = qf.fit(
        [qf.read(real_data / "sdss" / row["file"], z=float(row["z"]))[0] for row in rows], workers=1
    )
    assert len(results) == 14
    assert [result["file"] for result in results if "no_broad_line" not in result.flags] == []


@pytest.mark.parametrize("span", [(2400, 5700), (3000, 7500), (3500, 8400)])
def test_the_type_2_composite_gets_no_mass_at_any_redshift(real_data, span):
    (rest,) = qf.read(real_data / "composites/type2_quasar_composite.csv", z=0)
    seen = (rest.wave > span[0]) & (rest.wave < span[1]) & (rest.ivar > 0)
    z = 3800 / span[0] - 1
    result = qf.fit(rest.wave[seen] * (1 + z), rest.flux[seen] * 1e-17, 1e-17 * rest.ivar[seen] ** -0.5, z=z)
    assert np.isfinite(result["oiii5007_log_l"])
    assert np.isnan(result["log_mbh"])


def test_both_peaks_of_a_double_peaked_line_are_fitted(real_data):
    result = qf.fit(qf.read(real_data / "formats/text/ZTF18aahiqst_subtracted.txt", z=0.074)[0])
    broad = np.interp([6505, 6564, 6630], result.curves.wave_rest, result.components["broad"])
    assert broad[1] < min(broad[0], broad[2])
    assert 7000 < result["halpha_broad_fwhm"] < 10_000


def test_a_narrow_line_seyfert_1_keeps_its_core(real_data):
    result = qf.fit(qf.read(real_data / "sdss/spec-2004-53737-0466.fits.gz")[0])
    assert 800 < result["hbeta_broad_fwhm"] < 2000
