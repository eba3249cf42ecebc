import math

import numpy as np
import pytest
from astropy.table import Table
from report.made_up import MadeUpRun, made_up_failure

from quasarfit.compare import compare
from quasarfit.errors import ReadError
from quasarfit.result import Result

pytestmark = pytest.mark.filterwarnings("error")

IDS = ["007", "39627652591526419", "39627652591526420", "d", "e"]
OFFSETS = np.array([-0.05, 0.02, 0.04, 0.2, 0.5])  # median 0.04; deviations 0, 0.02, 0.09, 0.16, 0.46


@pytest.fixture
def run(tmp_path):
    values = {"log_mbh": 8.0, "hbeta_broad_fwhm": 4000.0, "hbeta_broad_shift": -100.0, "log_edd_ratio": -1.0}
    values |= {"log_mbh_err": 0.1, "host_fraction_5100": 0.0, "status": "ok", "snr": 10.0}
    results = [Result({"id": name, "file": f"s{i}.fits.gz", **values}) for i, name in enumerate(IDS)]
    return MadeUpRun(tmp_path, [made_up_failure("lost"), *results])


def compared(run, text, **options):
    path = run.path / "theirs.csv"
    path.write_text(text, encoding="utf-8")
    return {found.column: found for found in compare(run, path, **options)}


@pytest.mark.parametrize("suffix", ["csv", "fits", "ecsv"])
def test_each_kind_of_column_is_compared_on_its_own_scale(run, suffix):
    theirs = Table({"id": IDS, "log_mbh": 8 - OFFSETS, "hbeta_broad_fwhm": 4000 / 10**OFFSETS})
    theirs["hbeta_broad_shift"] = -100 - 1000 * OFFSETS
    theirs["log_mbh_err"] = theirs["unknown"] = 1.0
    theirs[::-1].write(run.path / f"theirs.{suffix}")
    mass, width, shift = compare(run, run.path / f"theirs.{suffix}")
    assert mass == pytest.approx(("log_mbh", 5, 0.04, 1.4826 * 0.09, 0.8, 0.6, "dex"))
    assert width == pytest.approx(("hbeta_broad_fwhm", 5, 0.04, 1.4826 * 0.09, 0.8, 0.6, "dex"))
    assert shift == pytest.approx(
        ("hbeta_broad_shift", 5, 40, 1.4826 * 90, math.nan, math.nan, "km/s"), nan_ok=True
    )


def test_files_match_in_any_folder_gzipped_or_not_and_ids_of_another_scheme_are_passed_over(run):
    found = compared(
        run, "Name,File name,LOG MBH\nx,data/s0.fits,7.5\ny,C:\\q\\s1.fits.gz,7.5\nz,other.fits,1\n"
    )
    assert found["log_mbh"][1:3] == (2, 0.5)


def test_long_ids_and_leading_zeros_are_matched_exactly(run):
    found = compared(run, "id,log_mbh\n7,1\n39627652591526420,7\n39627652591526421,1\n")
    assert found["log_mbh"][1:3] == (1, 1.0)


def test_ids_match_however_they_are_padded_or_guarded(tmp_path):
    run = MadeUpRun(tmp_path, [Result({"id": id, "log_mbh": 8.0}) for id in ("0266-51602-0007", "-5+3")])
    assert compared(run, "id,log_mbh\n266-51602-7,8\n'-5+3,8\n")["log_mbh"].n == 2


def test_columns_that_are_not_compared_cannot_get_in_the_way(run, monkeypatch):
    monkeypatch.setenv("HOME", str(run.path))
    (run.path / "t.csv").write_text("id,log_mbh,ref,ref\nd,8,1,2\n")
    assert compare(run, "~/t.csv")[0].n == 1


def test_blanks_placeholders_and_failed_rows_are_left_out_but_real_zeros_stay(run):
    found = compared(
        run,
        "id,log_mbh,hbeta_broad_fwhm,hbeta_broad_shift,log_edd_ratio,host_fraction_5100\n"
        "007,0,0,-999,-999,\nd,,-1,0,-1,0\ne,8,nan,,0,0.2\nlost,8,4000,0,0,0\n",
    )
    assert {name: row.n for name, row in found.items()} == {
        "log_mbh": 1,
        "hbeta_broad_fwhm": 0,
        "hbeta_broad_shift": 1,
        "log_edd_ratio": 2,
        "host_fraction_5100": 2,
    }
    assert math.isnan(found["hbeta_broad_fwhm"].nmad)
    assert found["host_fraction_5100"].median_offset == pytest.approx(-0.1)


def test_the_three_figures_are_written(run):
    text = "id,log_mbh,hbeta_broad_shift,hbeta_broad_fwhm\nd,8,-100,\ne,30,,\n"
    compared(run, text, out=run.path / "figures")
    names = {file.name for file in (run.path / "figures").iterdir()}
    assert names == {"one_to_one.png", "histogram.png", "offset_snr.png"}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("plate,log_mbh\n1,8\n", "column named id or file"),
        ("id,mass\nd,8\n", "shares no measured column"),
        ("id,log_mbh\nnobody,8\n", "it has 'nobody', and the run 'lost'"),
        ("id,log_mbh\nd,8\nd,9\n", "several rows with the id 'd'"),
        ("id,log_mbh\nd,8\ne,<7\n", "'<7' in data row 2"),
        ("id,log_mbh,LOG_MBH\nd,8,9\n", "two columns"),
    ],
)
def test_a_table_that_cannot_be_joined_is_refused_with_the_cause(run, text, words):
    with pytest.raises(ReadError, match=words):
        compared(run, text)


def test_a_file_with_several_spectra_needs_ids(tmp_path):
    run = MadeUpRun(tmp_path, [Result({"id": name, "file": "plate.fits", "log_mbh": 8.0}) for name in "ab"])
    with pytest.raises(ReadError, match="column of their ids"):
        compared(run, "file,log_mbh\nplate.fits,8\n")
    assert compared(run, "file,id,log_mbh\nplate.fits,a,8\nplate.fits,b,8\n")["log_mbh"].n == 2
