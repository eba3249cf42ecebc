import gzip
import tracemalloc

import numpy as np
import pytest
from astropy.table import MaskedColumn, Table
from readers import saving

from quasarfit.errors import ReadError
from quasarfit.readers import ReadOptions, input_fingerprint, read
from quasarfit.readers.tables import read_table


@pytest.fixture
def spectrum(tmp_path):
    return saving.sdss(tmp_path / "my spec.fits")


def meta(spectrum, content):
    path = spectrum.with_name("meta.csv")
    path.write_bytes(content.encode())
    return path


@pytest.mark.parametrize(
    "content",
    [
        "file,z\nother.fits,2\nmy spec.fits,1.5\n",
        "\ufeffMy sample;;\r\n\r\nFile;Redshift;Note\r\nmy spec.fits;1,5;a, b\r\n;;\r\n",
        'Filename,z,"E(B-V)"\n"data/my spec.fits.gz","1,5",\n',
        '# file z\nmy_other.fits 2\n"my spec.fits" 1.5\n',
        "file\tz\tra\tdec\nother.fits\t\t1\t2\nmy spec\t1.5\t\t\n",
        "id,z\n266-51602-7,1.5\n",
        "id,z\nmy spec,1.5\n",
        "plate mjd fiberid z\n266 51602 7 1.5\n266 51602 8 2.5\n",
        "name,file,z,z_err\nNGC 1,my spec.fits,1.5,0.1\nNGC 1,my spec.fits,1.5,0.1\n",
        'file,note,z\r\nmy spec.fits,"seen\ntwice, ""BAL""",1.5\r\na,b,2\r\nc,d,2\r\n',
        "file,note,z\nmy spec.fits,one\u2028two,1.5\na,b,2\nc,d,2\n",
        "file,z,note\nmy spec.fits,1.5,BAL; check\na,2,b; c\n",
        "file,z,flags\nmy spec.fits,1.5,A|B\na,2,A|C\n",
        "file\tz\tsource\nmy spec.fits\t1.5\tShen 11; Wu 22\na\t2\tb; c\n",
        "file,redshift,r,i,z\nmy spec.fits,1.5,18.5,18.3,18.2\n",
        "file,z\n'my spec.fits,1.5\n",
    ],
)
def test_the_table_overrides_only_what_it_gives(spectrum, content):
    (found,) = read(spectrum, meta=meta(spectrum, content))
    assert (found.z, found.ra, found.ebv) == (1.5, 10.5, None)


def test_unlisted_objects_keep_their_own_and_options_win(spectrum):
    assert read(spectrum, meta=meta(spectrum, "file,z\nmy spec.txt,2\n"))[0].z == saving.Z
    (found,) = read(
        spectrum, ebv=0, meta=meta(spectrum, "file,ebv,ra,dec\nmy spec.fits,1,12 00 00,-00:30:00\n")
    )
    assert (found.ebv, found.ra, found.dec) == (0, 180, -0.5)


def test_a_table_of_several_megabytes_is_read_to_its_end(spectrum):
    rows = "".join(f"{'x' * 80}{i}.fits,2\r\n" for i in range(30_000))
    assert read(spectrum, meta=meta(spectrum, f"file,z\n{rows}my spec.fits,1.5\nThe end"))[0].z == 1.5
    with pytest.raises(ReadError, match="Line 30002 has 3 values"):
        read(spectrum, meta=meta(spectrum, f"file,z\n{rows}my spec.fits,1,5\n"))


def test_folders_tell_equal_names_apart(spectrum):
    content = f"file,z\nelsewhere/my spec.fits,2\n{spectrum.parent.name}/my spec.fits,1.5\n"
    assert read(spectrum, meta=meta(spectrum, content))[0].z == 1.5


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("my spec.fits,1.5\n", "header row"),
        ("file,mass\na,1\n", "z, ebv, ra or dec"),
        ("file,z\n", "no values"),
        ("file,z\na,1.5\nb,about 2\n", "'about 2' in data row 2"),
        ("file\tz\na\t1,234\n", "1,234"),
        ("file,z\na,1,5\nb,2,5\n", "decimal marks"),
        ("file,z,z\na,1,2\n", "Two different columns"),
        ("TARGETID,Z\n3.96336E+16,1.5\n", "lost digits"),
        ("id,z\n39633559463397200,1\n39633559467591500,1\n39633559463398800,1\n", "lost digits"),
        ("file,z\nmy spec.fits,1\nmy spec.fits,2\n", "twice"),
        ("file,z\nmy spec.fits,-999\n", "impossible z"),
        ("file,ra,dec\nmy spec.fits,10,\n", "only one of ra and dec"),
        pytest.param(f'file,note,z\na,"{"x" * 200_000}",1\n', "cannot be split", id="a huge cell"),
    ],
)
def test_a_doubtful_table_is_refused(spectrum, content, cause):
    with pytest.raises(ReadError, match=cause):
        read(spectrum, meta=meta(spectrum, content))


def test_the_fingerprint_follows_only_the_files_own_rows(spectrum):
    def fingerprint(content):
        return input_fingerprint(spectrum, ReadOptions(meta=meta(spectrum, content)))

    first = fingerprint("id,z\n266-51602-7,1.5\n")
    assert fingerprint("id,z\n1-2-3,0.25\n266-51602-7,1.5\n") == first
    assert fingerprint("id,z\n266-51602-7,1.75\n") != first


@pytest.mark.parametrize("suffix", ["csv", "ecsv", "fits", "parquet"])
def test_tables_of_every_kind_keep_long_ids(tmp_path, suffix):
    columns = {"TARGETID": [39633559463397281, 7], "z": [0.5, None], "kind": ["a", "b"]}
    path = tmp_path / f"t.{suffix}"
    if suffix == "parquet":
        import pyarrow as pa
        from pyarrow import parquet

        parquet.write_table(pa.table(columns), path)
    else:
        Table(columns | {"z": MaskedColumn([0.5, 0.0], mask=[False, True])}).write(path)
    table = read_table(path).columns
    assert table["TARGETID"].tolist() == ["39633559463397281", "7"]
    assert table["z"].tolist() == pytest.approx([0.5, float("nan")], nan_ok=True)
    assert table["kind"].tolist() == ["a", "b"]


@pytest.mark.parametrize(
    "content",
    [
        "file,RA (hours),Dec (deg)\nmy spec.fits,12,-45\n",
        f"file,ra [rad],dec [rad]\nmy spec.fits,{np.pi},{-np.pi / 4}\n",
        "file,RA (J2000),Dec (J2000)\nmy spec.fits,180,-45\n",
        "file,RA (hours),Dec\nmy spec.fits,12:00:00,−45°00′00″\n",
    ],
)
def test_positions_are_read_in_their_stated_unit(spectrum, content):
    (found,) = read(spectrum, meta=meta(spectrum, content))
    assert (found.ra, found.dec) == pytest.approx((180, -45))


def test_a_fits_table_may_hold_any_text_and_ids_of_several_numbers(tmp_path):
    names = np.array(["café.fits".encode(), b"caf\xe9.fits"])
    Table({"file": names, "OBJID": np.ones((2, 5), int), "z": [1.5, 2]}).write(tmp_path / "t.fits")
    assert read(saving.sdss(tmp_path / "café.fits"), meta=tmp_path / "t.fits")[0].z == 1.5


def test_a_damaged_or_misshapen_fits_table_is_refused(tmp_path):
    Table({"file": ["a"], "z": [[1.0, 2.0]]}).write(tmp_path / "t.fits")
    (tmp_path / "t.fits.gz").write_bytes(gzip.compress((tmp_path / "t.fits").read_bytes())[:-30])
    for name, cause in (("t.fits", "an array in each row"), ("t.fits.gz", "truncated")):
        with pytest.raises(ReadError, match=cause):
            ReadOptions(meta=tmp_path / name)


def test_one_long_cell_does_not_widen_the_others(spectrum):
    path = meta(spectrum, "file,z\n" + "x" * 5000 + ",1\n" + "a,1\n" * 5000)
    tracemalloc.start()
    read_table(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6  # padded to one width, the names take 100 MB
