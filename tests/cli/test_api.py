import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from astropy import units
from astropy.table import MaskedColumn, Table
from runs.cheap import WAVE, Cheap, write_spectra

import quasarfit as qf
from quasarfit import api
from quasarfit.readers import one_for_each

FLUX = np.full(WAVE.size, 3e-17)
ERROR = FLUX / 3


@pytest.fixture(autouse=True)
def cheap(monkeypatch):
    monkeypatch.setattr(api, "fit_in_memory", partial(api.fit_in_memory, fitter=Cheap(dies_on=("deadly",))))


def test_importing_loads_nothing_and_changes_nothing():
    code = (
        "import os, sys; before = dict(os.environ); import quasarfit; "
        "assert not {'numpy', 'jax', 'pydantic'} & set(sys.modules); "
        "quasarfit.fit; assert not {'jax', 'astropy'} & set(sys.modules) and before == dict(os.environ)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_no_submodule_hides_an_export():
    import pkgutil

    assert not {module.name for module in pkgutil.iter_modules(qf.__path__)} & set(qf.__all__)
    assert all(callable(getattr(qf, name)) for name in [*qf.__all__, "open"])


@pytest.mark.parametrize(
    "arguments",
    [
        (WAVE, FLUX, ERROR),
        ((WAVE, FLUX, ERROR),),
        ([WAVE.tolist(), FLUX.tolist(), ERROR.tolist()],),
        (np.array([WAVE, FLUX, ERROR]),),
        (WAVE * units.AA, FLUX * units.Unit("erg/(s cm2 AA)"), ERROR),
        (Table({"wavelength": WAVE, "flux": FLUX, "error": ERROR}),),
        (qf.as_spectrum(WAVE, FLUX, ERROR),),
    ],
)
def test_one_spectrum_gives_a_result(arguments):
    result = qf.fit(*arguments, z=0.3, seed=5)
    assert isinstance(result, qf.Result) and result["z"] == 0.3 and result.details == {"seed": 5}
    assert result["snr"] == pytest.approx(3) and np.isnan(result["log_mbh"])


def test_specutils_one_and_many():
    specutils = pytest.importorskip("specutils")
    many = specutils.Spectrum(np.array([FLUX, 2 * FLUX]) * units.Unit("erg/(s cm2 AA)"), WAVE * units.AA)
    many = many + np.random.default_rng(0).normal(0, 1e-19, (2, WAVE.size)) * many.flux.unit
    assert qf.fit(many[1], z=0.1)["snr"] == pytest.approx(6, abs=0.01)
    assert list(qf.fit(many, z=[0.1, 0.2])["snr"]) == pytest.approx([3, 6], abs=0.01)


def test_an_array_of_spectra_gives_a_table_with_a_row_for_a_bad_one():
    cube = np.array([[WAVE, FLUX * scale, ERROR] for scale in (1, 2, 3)])
    cube[1, 0] = np.nan
    results = qf.fit(cube, z=[0.1, 0.2, 0.3])
    assert results["status"].tolist() == ["ok", "failed", "ok"] and results["id"].tolist() == ["0", "1", "2"]
    assert results[-1]["z"] == 0.3 and len(results[1:]) == 2 and np.isnan(results[1]["log_mbh"])
    assert [result["id"] for result in results[results["status"] == "ok"]] == [
        results[0]["id"],
        results[2]["id"],
    ]
    assert results.table["hbeta_broad_fwhm"].unit == "km/s"
    assert len(qf.fit(WAVE, cube[:, 1], cube[:, 2], z=0.1)) == 3
    with pytest.raises(qf.QuasarfitError, match="3 spectra, but 2 values of z"):
        qf.fit(cube, z=[0.1, 0.2])


def test_a_catalogues_columns_keep_their_gaps_units_and_text(tmp_path):
    cube = np.array([[WAVE, FLUX, ERROR]] * 4)
    z = MaskedColumn([0.1, -999, np.nan, 0.4], mask=[False, False, False, True])
    results = qf.fit(cube, z=z, id=np.array([b"a", b"b", b"c", b"d"]))
    assert [(r["id"], r["z"]) for r in results] == [("a", 0.1), ("b", None), ("c", None), ("d", None)]
    files = [qf.example_files()[0]] * 2
    assert [r["z"] for r in qf.fit(files, z=[0.5, np.nan])] == [0.5, qf.read(files[0])[0].z]
    assert one_for_each("ra", MaskedColumn([1, 2], mask=[False, True], unit="hourangle")) == [
        pytest.approx(15),
        None,
    ]


def test_a_redshift_in_the_place_of_the_flux_is_explained():
    for spectra in (np.array([[WAVE, FLUX, ERROR]] * 2), qf.as_spectrum(WAVE, FLUX, ERROR)):
        with pytest.raises(qf.QuasarfitError, match=r"z=0\.3"):
            qf.fit(spectra, [0.1, 0.2])


def test_spectra_of_different_lengths_are_given_one_by_one():
    arrays = [[values, values[:-9]] for values in (WAVE, FLUX, ERROR)]
    with pytest.raises(qf.QuasarfitError, match="zip"):
        qf.fit(*arrays, z=0.1)
    assert qf.fit(zip(*arrays, strict=True), z=[0.1, 0.2])["n_pixels"].tolist() == [120, 111]


def test_a_result_says_which_columns_it_has():
    result = qf.fit(WAVE, FLUX, ERROR, z=0.1)
    assert "log_mbh" in result and "mass" not in result


def test_paths_generators_and_nothing(tmp_path):
    write_spectra(tmp_path, 2)
    assert qf.fit(tmp_path, z=0.1)["id"].tolist() == ["s000", "s001"]
    twice = qf.fit([tmp_path / "s001.txt"] * 2, z=[0.1, 0.2])
    assert twice["id"].tolist() == ["s001", "s001~2"] and twice["z"].tolist() == [0.1, 0.2]
    assert len(qf.fit(qf.read(path, z=0.1)[0] for path in tmp_path.iterdir())) == 2
    assert len(qf.fit([]).table) == 0


def test_workers_keep_the_order_and_survive_a_crash():
    names = ["a", "deadly", "c", "d"]
    results = qf.fit([qf.as_spectrum(WAVE, FLUX, ERROR, z=0.1, id=name) for name in names], workers=2)
    assert results["id"].tolist() == names and results["status"].tolist() == ["ok", "failed", "ok", "ok"]


def test_starting_a_run_again_removes_its_plots_but_not_the_users(tmp_path):
    (tmp_path / "empty.fits").touch()
    plots = qf.run(tmp_path / "empty.fits", tmp_path / "run").path / "plots"
    plots.mkdir()
    for name in ("empty.png", "poster.png"):
        (plots / name).touch()
    qf.run(tmp_path / "empty.fits", tmp_path / "run", overwrite=True)
    assert [path.name for path in plots.iterdir()] == ["poster.png"]


@pytest.mark.parametrize("options", [{"erors": "mc"}, {"errors": "some"}, {"workers": 0}, {"device": "tpu"}])
def test_a_bad_option_is_named(options):
    with pytest.raises(qf.QuasarfitError, match=next(iter(options))):
        qf.fit(WAVE, FLUX, ERROR, z=0.1, **options)
