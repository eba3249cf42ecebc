import os
import subprocess
import sys

import numpy as np
import pytest
from readers import saving

from quasarfit.readers import ReadOptions, as_spectrum, find_files, read, read_file, register_reader, registry


def found(inputs, **options):
    return [(os.path.basename(path), skipped) for path, skipped in find_files(inputs, ReadOptions(**options))]


def test_a_folder_skips_what_is_plainly_not_a_spectrum(tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub" / "loop").symlink_to(tmp_path)
    saving.text(tmp_path / "sub" / "cat.csv", "Object name: NGC 1\nwave,flux,err", separator=",")
    saving.iraf_with_sibling(tmp_path / "q")
    saving.save(tmp_path / "QSO_cat.fits", saving.table({"TARGETID": [1], "Z": [1.0]}))
    for name in ("README.txt", "plot.png", "redrock-1.fits", "broken.fits", ".DS_Store"):
        (tmp_path / name).write_text("x")
    for name in ("z.txt", "sample.csv"):
        (tmp_path / name).write_text("file,z\na,1\n")
    files = found([tmp_path], meta=tmp_path / "z.txt")
    assert [name for name, skipped in files if not skipped] == ["broken.fits", "q_f.fits", "cat.csv"]
    assert len(files) == 10


def test_globs_lists_and_missing_names(tmp_path):
    for name in ("b.txt", "a.txt", "c[1].dat", "README"):
        (tmp_path / name).write_text("x")
    (tmp_path / "in.lst").write_bytes("\ufeff# mine\r\nb.txt\r\n\r\n c[1].dat \r\ngone.fits\r\n".encode())
    files = found([tmp_path / "*.txt", f"@{tmp_path}/in.lst", tmp_path / "README"])
    assert files == [(name, False) for name in ("a.txt", "b.txt", "b.txt", "c[1].dat", "gone.fits", "README")]
    (failure,) = read_file("gone.fits", ReadOptions())
    assert "does not exist" in failure.message


def test_a_registered_reader_comes_first_and_gets_the_options(tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "_registered", {})
    with open(tmp_path / "s.json", "wb") as file:
        np.save(file, [saving.WAVE, saving.FLUX * 1e17, saving.SIGMA * 1e17])
    register_reader("mine", lambda path: path.endswith(".json"), lambda path: as_spectrum(np.load(path)))
    assert found([tmp_path]) == [("s.json", False)]
    (spectrum,) = read(tmp_path / "s.json", z=1.0, flux_unit="1e-17")
    saving.assert_same(spectrum)
    assert (spectrum.id, spectrum.z) == ("s.json", 1.0)


@pytest.mark.parametrize("name", ["sdss", "desi"])
def test_survey_files_load_no_heavy_library(tmp_path, name):
    path = getattr(saving, name)(tmp_path / "s.fits")
    script = "import sys; from quasarfit.readers import read; read(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script, path], text=True).split()
    assert not {"astropy", "scipy", "pyarrow", "jax"} & set(modules)
