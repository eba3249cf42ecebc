"""The user's templates and stellar libraries, as they are really saved."""

import numpy as np
import pytest
from astropy.table import Table
from model.libraries import AGES, AIR, METALS, VACUUM, write_miles, write_ppxf

from quasarfit.errors import ModelError
from quasarfit.model import Model, load_model, stars
from quasarfit.physics.air import vacuum_to_air
from quasarfit.prepare.families import families, read_template
from quasarfit.settings import make_settings

WAVE = np.arange(4000.25, 4100, 2.5)
FLUX = 1.5 + np.sin(WAVE / 7).round(4)


def rows(separator=" ", wave=WAVE, flux=FLUX):
    return "".join(f"{w:.6f}{separator}{f:.8g}\n" for w, f in zip(wave, flux, strict=True))


SAVED = {
    "plain": rows(),
    "comments": "# my iron\n\n" + rows("\t") + "\n\n",
    "header": "wavelength,flux\n" + rows(","),
    "own names": "lambda_rest FeII\n" + rows(),
    "more columns": "wave flux note\n" + rows().replace("\n", " ok\n"),
    "title": "Template of I Zw 1\n\nwave flux\n" + rows(),
    "windows": "\ufeff" + ("wave,flux\n" + rows(",")).replace("\n", "\r\n"),
    "spreadsheet": "wave;flux;\n" + rows(";").replace(".", ",").replace("\n", ";\n") + ";;\n",
    "descending": rows(wave=WAVE[::-1], flux=FLUX[::-1]),
    "swapped": "flux wave\n" + rows(wave=FLUX, flux=WAVE),
    "gaps": rows() + "4200.0 nan\n",
    "nm": "wavelength_nm flux\n" + rows(wave=WAVE / 10),
    "air": "wave_air flux\n" + rows(wave=vacuum_to_air(WAVE)),
    "f_nu": "wave fnu\n" + rows(flux=FLUX * (WAVE / WAVE[0]) ** 2),
}


@pytest.mark.parametrize("form", [*SAVED, "fits", "ecsv"])
def test_a_template_reads_the_same_however_it_was_saved(form, tmp_path):
    file = tmp_path / ("mine.txt" if form in SAVED else f"mine.{form}")
    if form in SAVED:
        file.write_bytes(SAVED[form].encode())
    else:
        Table({"wave": WAVE, "flux": FLUX}).write(file)
    wave, flux = read_template(file)
    assert wave == pytest.approx(WAVE, abs=1e-3)
    assert flux == pytest.approx(FLUX, rel=1e-5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "does not exist"),
        ("", ""),
        (rows().replace("\n", " 0.1\n"), "Expected two columns"),
        (rows(flux=0 * FLUX), "some flux"),
        (rows(wave=WAVE / 1e4), "between 500 and 50,000"),
        (rows(wave=WAVE / 7), "wavelength_nm"),
        (rows(wave=WAVE.round(-1)), "occur twice"),
        (rows() + "4200 oops\n" + rows(wave=WAVE + 300), "oops"),
    ],
)
def test_a_template_that_cannot_be_used_stops_the_run_before_any_fit(text, message, tmp_path):
    if text is not None:
        (tmp_path / "mine.txt").write_text(text)
    with pytest.raises(ModelError, match=rf"templates\.mine\.file: .*mine\.txt.*{message}"):
        make_settings({"templates": {"mine": {"file": tmp_path / "mine.txt"}}})


def test_paths_are_relative_to_the_model_file_and_a_saved_model_outlives_its_files(tmp_path):
    (tmp_path / "mine.txt").write_text(rows())
    write_miles(tmp_path)
    (tmp_path / "m.toml").write_text('[templates.mine]\nfile = "mine.txt"\n[host]\nlibrary = "models"')
    model = load_model(tmp_path / "m.toml")
    before = model.file_digests()
    assert len(before) == 1 + len(AGES) * len(METALS)
    (tmp_path / "mine.txt").write_text(rows(flux=FLUX + 1))
    assert model.file_digests() != before
    (tmp_path / "mine.txt").unlink()
    assert Model.model_validate_json(model.model_dump_json()).templates == model.templates


def test_both_forms_of_a_library_hold_the_same_populations_in_vacuum(tmp_path):
    folder = write_miles(tmp_path)
    (folder / f"._{min(folder.iterdir()).name}").write_bytes(b"macOS metadata")
    (folder / "readme.fits").write_bytes(b"")
    libraries = [stars.load_library(str(path)) for path in (folder, write_ppxf(tmp_path))]
    shapes = []
    for library in libraries:
        order = np.lexsort([library.metallicity, library.age_gyr])
        assert library.wave == pytest.approx(VACUUM, abs=0.005)
        assert library.sigma_kms == pytest.approx(70.3, abs=0.3)
        assert library.age_gyr[order].tolist() == np.repeat(AGES, 2).tolist()
        assert library.metallicity[order].tolist() == list(METALS) * 3
        shapes.append(library.flux[order] / library.flux[order, :1])
    assert shapes[0] == pytest.approx(shapes[1], abs=1e-5)


def test_an_archive_that_is_not_miles_gives_its_resolution_and_needs_its_medium(tmp_path):
    path = str(write_ppxf(tmp_path, "spectra_xsl_9.0.npz", fwhm=np.full(len(AIR), 0.5)))
    with pytest.raises(ModelError, match=r"set host\.medium"):
        make_settings({"host": {"library": path}})
    library = stars.load_library(path, "vacuum")
    assert np.array_equal(library.wave, AIR)
    assert library.sigma_kms == pytest.approx(70.3 * 0.5 / 2.51, abs=0.1)


def cut_short(folder):
    path = write_ppxf(folder)
    path.write_bytes(path.read_bytes()[:5000])
    return path


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda folder: folder / "missing", "No such file"),
        (lambda folder: folder, "name holds a metallicity and an age"),
        (cut_short, "not a zip file"),
        (lambda folder: write_ppxf(folder, ages=[1.0]), "shape"),
        (lambda folder: write_ppxf(folder, lam=AIR / 1e4), "wavelengths in Å"),
        (lambda folder: write_ppxf(folder, ages=1e9 * np.array(AGES)), "ages in Gyr"),
        (lambda folder: write_ppxf(folder, ages=np.array(AGES) / 1000), "nothing as old"),
    ],
)
def test_a_library_that_cannot_be_used_stops_the_run_before_any_fit(make, message, tmp_path):
    with pytest.raises(ModelError, match=rf"host\..*{message}"):
        make_settings({"host": {"library": make(tmp_path)}})


def test_a_library_is_reduced_once_and_without_its_young_stars(tmp_path, monkeypatch):
    monkeypatch.setenv("QUASARFIT_CACHE", str(tmp_path / "cache"))
    keys = {"host": {"library": write_miles(tmp_path), "members": 3}}
    (host,) = families(load_model(keys))
    assert len(host.age_gyr) == host.bank.values.shape[2] == 3
    assert host.age_gyr.min() >= 0.1
    monkeypatch.delattr(stars, "load_library")
    (again,) = families(load_model(keys | {"name": "another"}))
    assert np.array_equal(again.bank.values, host.bank.values)


def test_representatives_are_the_corners_of_the_library():
    rng = np.random.default_rng(0)
    corners = rng.random((4, 200)) ** 4
    library = np.vstack([rng.dirichlet(np.ones(4), 40) @ corners, corners])
    assert sorted(stars.representatives(library, 4)) == [40, 41, 42, 43]
