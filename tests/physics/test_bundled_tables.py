import numpy as np
import pytest
from astropy.io import fits

from quasarfit.physics.constants import C_KMS
from quasarfit.physics.tables import DATA, load_table


def test_the_tables_are_small_and_credited():
    notice = (DATA.parents[2] / "NOTICE").read_text(encoding="utf-8")
    assert [path.name for path in DATA.iterdir() if path.name not in notice] == []
    assert sum(path.stat().st_size for path in DATA.rglob("*.*")) < 12e6


@pytest.mark.parametrize("name", ["bg92", "park22", "veron04", "vw01"])
def test_iron_templates_are_sound(name):
    table = load_table(f"iron_{name}")
    assert np.all(np.diff(table["wave"]) > 0)
    assert np.all(table["flux"] >= 0)
    assert 700 < table["fwhm_kms"] < 1300


def test_atomic_iron_is_in_vacuum():
    table = load_table("iron_atomic")
    assert np.abs(table["wave"] - 4925.30).min() < 0.05  # multiplet 42, at 4923.92 Å in air
    assert set(table["group"]) == set(range(len(table["group_names"])))


def test_balmer_series():
    table = load_table("balmer_lines")
    assert list(table["n"]) == list(range(7, 51))
    assert table["wave"][:2] == pytest.approx([3971.20, 3890.17], abs=0.03)
    assert 0.15 < table["ratio"][0] < 0.22
    assert np.all(np.diff(table["ratio"]) < 0)


def test_host_library_is_complete_and_normalised():
    table = load_table("host_mastar")
    wave, flux = table["wave"], table["flux"]
    assert len(set(zip(table["age_gyr"], table["metallicity"], strict=True))) == len(flux) == 54
    assert wave[0] <= 912 < 25_000 <= wave[-1]
    assert C_KMS * np.diff(np.log(wave)) == pytest.approx(69.03, abs=0.01)
    assert np.all(flux > 0)
    assert flux[:, (wave >= 5050) & (wave <= 5150)].mean(axis=1) == pytest.approx(1, rel=1e-5)
    assert np.all((table["sigma_kms"] > 45) & (table["sigma_kms"] < 100))


@pytest.mark.parametrize(("join", "width", "tolerance"), [(3622, 50, 0.25), (10_351, 100, 0.06)])
def test_host_continuations_have_no_step(join, width, tolerance):
    table = load_table("host_mastar")
    below, above = (
        table["flux"][:, np.abs(table["wave"] - join - side * width / 2) < width / 2].mean(axis=1)
        for side in (-1, 1)
    )
    assert below / above == pytest.approx(1, abs=tolerance)


def test_examples_have_a_redshift_a_position_and_usable_pixels():
    paths = list((DATA / "examples").glob("*.fits"))
    assert len(paths) == 3
    for path in paths:
        pixels, facts = fits.getdata(path, 1), fits.getdata(path, 2)
        assert 0.1 < facts["Z"][0] < 3
        assert facts["PLUG_RA"][0] > 0
        assert 3.5 < pixels["loglam"][0] < pixels["loglam"][-1] < 4.1
        assert np.median(pixels["flux"] * np.sqrt(pixels["ivar"])) > 5
