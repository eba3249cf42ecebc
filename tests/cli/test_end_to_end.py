"""The real pipeline, through the command line and through Python."""

import subprocess
import sys

import numpy as np
import pytest
from astropy.table import Table
from threadpoolctl import threadpool_info

import quasarfit as qf
from quasarfit.cli import run_command

# No `__main__` guard, and no JAX or astropy in the parent of workers.
SCRIPT = """
import sys
import quasarfit as qf
run = qf.run(qf.example_files(), "run", workers=2)
assert not {"jax", "astropy"} & set(sys.modules)
"""


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example")
    command = [sys.executable, "-X", "importtime", "-m", "quasarfit", "fit", "--example", "--format", "csv"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    assert f"{len(qf.example_files())} ok" in done.stdout
    assert not any(line.endswith("| astropy") for line in done.stderr.splitlines())
    return folder / "quasarfit-example"


def test_the_catalogue_has_units_descriptions_and_masses(example):
    table = Table.read(example / "catalog.fits", mask_invalid=False)
    assert table["hbeta_broad_fwhm"].unit == "km/s" and all(c.description for c in table.itercols())
    assert np.all((table["log_mbh"] > 6) & (table["log_mbh"] < 11))
    np.testing.assert_array_equal(table["log_mbh"], qf.open(example).table["log_mbh"])
    assert len((example / "catalog.csv").read_text().splitlines()) == len(table) + 1


def test_workers_give_the_same_catalogue(example, tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    subprocess.run([sys.executable, "script.py"], cwd=tmp_path, check=True)
    assert (tmp_path / "run" / "catalog.fits").read_bytes() == (example / "catalog.fits").read_bytes()


def test_python_gives_the_same_result(example):
    threads = {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()}
    result = qf.fit(qf.read(qf.example_files()[0])[0])
    assert threads.items() <= {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()}.items()
    stored = qf.open(example)[result["id"]]
    assert set(result.values) <= stored.columns  # nothing measured is missing from the schema
    assert result["log_mbh"] == pytest.approx(stored["log_mbh"], abs=1e-4)
    assert np.nanmax(abs(result.curves.model - stored.curves.model) / result.curves.error) < 0.1


def test_one_spectrum_prints_its_measurements(example, tmp_path, capsys):
    file = str(qf.example_files()[0])
    assert (
        run_command(["fit", file, "-o", str(tmp_path), "--model", str(example / "model.json"), "--plots"])
        == 0
    )
    assert repr(next(iter(qf.open(tmp_path)))) in capsys.readouterr().out
    assert len(list(tmp_path.glob("plots/*.png"))) == 1


def test_the_commands_that_read_a_run(example, tmp_path, capsys):
    run, table = str(example), qf.open(example).table
    figure, parts, other = (str(tmp_path / name) for name in ("fit.svg", "parts.ecsv", "other.csv"))
    assert run_command(["plot", run, table["file"][0], "-o", figure, "--components", parts]) == 0
    assert (tmp_path / "fit.svg").exists() and "continuum" in Table.read(parts).colnames
    assert run_command(["plot", run, "nobody", "-o", figure]) == 2
    assert table["id"][0] in capsys.readouterr().err
    assert run_command(["report", run]) == 0 and (example / "report" / "index.html").exists()
    Table({"id": table["id"], "log_mbh": table["log_mbh"] - 0.2}).write(other)
    assert run_command(["compare", run, other, "--no-plots"]) == 0
    assert "+0.200" in capsys.readouterr().out
    assert run_command(["export", run, "-o", str(tmp_path / "all.parquet")]) == 0
