"""What users stored with a released quasarfit must open whole in this one. Never remake `stored/`.

Commit d98e45d made these, from `quasarfit simulate -n 48 --seed 3`:

    format-1.tar.xz
        default/            quasarfit fit, on mocks 0 (a host) and 4 (z = 3.1) and a truncated file
        wavelet/            mock 0, with --model amaru --errors mc --draws 3 --keep-draws
        mock-000000.fits
    format-1-default.toml   quasarfit model default
"""

import tarfile
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from astropy.table import Table

import quasarfit as qf
from quasarfit.report.components import components_table

STORED = Path(__file__).parent / "stored"
HOSTED = "mock-000000"


@pytest.fixture
def stored(tmp_path):
    with tarfile.open(STORED / "format-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


@pytest.fixture(params=["default", "wavelet"])
def run(request, stored):
    return qf.open(stored / request.param)


def assert_same_cells(found, catalog):
    expected = Table.read(catalog, mask_invalid=False, character_as_bytes=False)
    assert found.colnames == expected.colnames
    for name in expected.colnames:
        np.testing.assert_array_equal(np.asarray(found[name]), np.asarray(expected[name]), name)


def test_the_table_is_the_catalogue_that_the_release_wrote(run):
    assert_same_cells(run.table, run.path / "catalog.fits")
    assert run.table["hbeta_broad_fwhm"].unit == "km/s" and run.table["hbeta_broad_fwhm"].description


def test_results_come_back_whole(stored):
    hosted, distant, failed = qf.open(stored / "default")
    assert failed["status"] == "failed" and "truncated" in repr(failed) and failed.curves is None
    assert hosted["has_host"] and {"continuum", "host", "broad", "narrow"} <= set(hosted.components)
    for result, line in ((hosted, "Hβ broad"), (distant, "C IV broad")):
        table = components_table(result)
        used = table[table["pixel"] == 0]
        assert np.std((used["flux"] - used["model"]) / used["error"]) == pytest.approx(1, abs=0.1)
        assert line in repr(result) and result.details["evidence"]
    assert np.isfinite(qf.open(stored / "wavelet")[HOSTED].draws["hbeta_broad_fwhm"]).sum() == 3


def test_the_settings_are_those_of_the_fit(run):
    def holds(found, stored):
        if isinstance(stored, dict):  # a later release may know more keys
            return all(holds(found[key], value) for key, value in stored.items())
        if isinstance(stored, list):
            return len(found) == len(stored) and all(map(holds, found, stored))
        return found == stored

    assert holds(run.settings.model_dump(mode="json"), run.record["settings"])
    assert qf.load_model(run.path / "model.json") == run.settings.model


def test_plots_and_the_report(run):
    for kind in ("fit", "stages", "wavelet") if run.path.name == "wavelet" else ("fit",):
        assert run[HOSTED].plot(kind=kind).axes
    pages = qf.build_report(run).parent / "objects"
    assert len(list(pages.iterdir())) == sum(run.table["status"] == "ok")
    assert ("Wavelet selection" in (pages / "0.js").read_text()) == (run.path.name == "wavelet")


def test_exports_and_comparison(stored):
    run = qf.open(stored / "default")
    again = qf.export(run, stored / "again.fits")
    assert_same_cells(
        Table.read(again, mask_invalid=False, character_as_bytes=False), run.path / "catalog.fits"
    )
    for name, column in (("csv", "log_mbh"), ("parquet", "log_mbh"), ("dr16q", "LOGMBH")):
        file = qf.export(run, format=name)
        table = pq.read_table(file).to_pydict() if name == "parquet" else Table.read(file)
        np.testing.assert_allclose(table[column][:2], run.table["log_mbh"][:2], rtol=1e-6)
    (stored / "theirs.csv").write_text(f"id,log_mbh\n{HOSTED},{run[HOSTED]['log_mbh'] - 0.25}\n")
    (agreement,) = qf.compare_run(run, stored / "theirs.csv")
    assert agreement.n == 1 and agreement.median_offset == pytest.approx(0.25, abs=1e-5)


def test_an_unfinished_run_opens(stored):
    (stored / "default" / "index.parquet").unlink()
    run = qf.open(stored / "default")
    assert not run.finished
    assert_same_cells(run.table, run.path / "catalog.fits")


def test_its_rows_are_never_mixed_with_this_releases(stored):
    def contents():
        return {
            file: file.read_bytes() for file in run.rglob("*.*") if file.suffix != ".lock" and file.is_file()
        }

    run = stored / "default"
    (run / "index.parquet").unlink()
    before = contents()
    with pytest.raises(qf.QuasarfitError, match=r"settings: (the build of quasarfit|package_version)"):
        qf.run(stored / f"{HOSTED}.fits", run, model=run / "model.json")
    assert contents() == before


def test_the_model_file_still_fits(stored):
    then = qf.open(stored / "default")[HOSTED]
    (now,) = qf.fit(stored / f"{HOSTED}.fits", model=STORED / "format-1-default.toml")
    assert now.columns >= then.columns
    for name in ("log_l5100", "log_mbh", "halpha_broad_fwhm", "host_fraction_5100"):
        assert now[name] == pytest.approx(then[name], abs=2 * then[f"{name}_err"]), name
