import csv
import io

import fitsio
import numpy as np
import pyarrow.parquet as pq
import pytest
from astropy import units
from astropy.io import fits
from astropy.table import Table

from quasarfit.catalog import dr16q
from quasarfit.catalog.arrow import write_csv, write_parquet
from quasarfit.catalog.dr16q import Dr16q
from quasarfit.catalog.fits import write_fits
from quasarfit.catalog.rows import Layout, distinct_id
from quasarfit.schema import Column, columns
from quasarfit.settings import make_settings

LONG = 'The object\'s "full" width: at half maximum, # of Hβ & friends, ' * 3 + "in Å."
COLUMNS = (
    Column("id", "str", "", "Name"),
    Column("message", "str", "", "Cause"),
    Column("reliable", "bool", "", "No flag speaks against it"),
    Column("n_broad", "int32", "", "Components"),
    Column("z", "float64", "", "Redshift"),
    Column("fwhm", "float32", "km/s", LONG),
    Column("log_l", "float32", "log(erg/s)", "Luminosity"),
)


class Listed:
    def __init__(self, rows, columns=COLUMNS):
        self.rows, self.columns = rows, columns

    def blocks(self, names=None):
        layout = Layout(self.columns)
        for start in range(0, len(self.rows), 2):
            yield layout.block(layout.pack(self.rows[start : start + 2]), names or list(layout.columns))


def written(writer, catalog, path):
    with path.open("wb") as stream:
        writer(catalog, stream, {"H0": 70.0, "MODEL": "it's mine"})
    return path


ROWS = [
    {"id": "a", "reliable": True, "n_broad": 2, "z": 0.1234567890123, "fwhm": 4000.5, "log_l": 44.0},
    {"id": "b", "message": "No pixel near Hβ, 4863 Å."},
    {"id": "a much longer name"},
]


@pytest.mark.filterwarnings("error")
def test_fits_is_valid_and_both_libraries_read_it(tmp_path):
    path = written(write_fits, Listed(ROWS), tmp_path / "c.fits")
    with fits.open(path) as hdus:
        hdus.verify("exception")
        header = hdus[1].header
        assert header["TCOMM6"] == LONG.replace("β", "beta").replace("Å", "Angstrom")
        assert (header["H0"], header["MODEL"]) == (70.0, "it's mine")
    table = Table.read(path, mask_invalid=False)
    assert table["fwhm"].unit == units.km / units.s and table["fwhm"].description == LONG
    assert table["log_l"].description == "Luminosity [log(erg/s)]"
    for data in (table, fitsio.read(path)):
        assert list(data["id"]) == [row["id"] for row in ROWS] and data["z"][0] == ROWS[0]["z"]
        assert list(data["reliable"]) == [True, False, False] and list(data["n_broad"]) == [2, 0, 0]
        assert data["message"][1] == "No pixel near Hbeta, 4863 Angstrom."
        np.testing.assert_array_equal(data["fwhm"], [4000.5, np.nan, np.nan])


def test_ids_in_any_script_survive(tmp_path):
    ids = ["Mrk é", "星 7", "J1234−0056"]
    catalog = Listed([{"id": name} for name in ids])
    assert list(Table.read(written(write_fits, catalog, tmp_path / "c.fits"))["id"]) == ids
    assert pq.read_table(written(write_parquet, catalog, tmp_path / "c.parquet"))["id"].to_pylist() == ids


def test_columns_past_the_limit_of_fits_go_on_in_a_second_table(tmp_path):
    many = (COLUMNS[0], *(Column(f"c{i}", "float32", "", "") for i in range(1000)))
    path = written(write_fits, Listed([{"id": "a", "c999": 5.0}], many), tmp_path / "c.fits")
    assert fits.getdata(path, "CATALOG2").tolist()[0][::2] == ["a", 5.0]
    assert fits.getval(path, "TFIELDS", "CATALOG") == 999


def test_parquet_keeps_units_and_types(tmp_path):
    table = pq.read_table(written(write_parquet, Listed(ROWS), tmp_path / "c.parquet"))
    assert table.schema.field("fwhm").metadata == {b"unit": b"km/s", b"description": LONG.encode()}
    assert table["z"][0].as_py() == ROWS[0]["z"] and table["reliable"].to_pylist() == [True, False, False]


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ("=1+1", "'=1+1"),
        ("@x", "'@x"),
        ("-2+3", "'-2+3"),
        (" =a", "' =a"),
        ("-77", "-77"),
        ('a,"b"', 'a,"b"'),
    ],
)
def test_csv_text_stays_text(text, cell):
    stream = io.BytesIO()
    write_csv(Listed([{"id": text, "z": -0.5}]), stream, {})
    (row,) = csv.DictReader(io.StringIO(stream.getvalue().decode()))
    assert (row["id"], row["z"], row["fwhm"]) == (cell, "-0.5", "")


def test_the_layout_of_wu_and_shen(tmp_path):
    row = {"id": "0449-51900-0614", "z": 0.5, "z_sys": 0.503, "log_l5100": 44.5, "log_mbh_hbeta_vp06": 8.25}
    quantities = {"peak": 0.0, "shift": -300.0, "flux": 2e-14, "log_l": 43.0, "fwhm": 4000.0, "ew": 80.0}
    row |= {f"hbeta_broad_{name}": value for name, value in quantities.items()} | {
        "hbeta_broad_shift_err": 30.0
    }
    ours = Listed([row, {"id": "Mrk 110"}], columns(make_settings()))
    theirs = fitsio.read(written(write_fits, Dr16q(ours, {}), tmp_path / "c.fits"))
    assert theirs[["PLATE", "MJD", "FIBERID"]].tolist() == [(449, 51900, 614), (0, 0, 0)]
    assert theirs[["Z_FIT", "LOGL5100", "LOGMBH_HB"]][0].tolist() == (0.5, 44.5, 8.25)
    np.testing.assert_allclose(theirs["HBETA_BR"][0], [4872.41, 4867.53, 2000, 43, 4000, 80], rtol=2e-6)
    assert theirs["HBETA_BR_ERR"][0, 1] == pytest.approx(0.4876, abs=1e-3) and np.isnan(theirs["CIV"]).all()
    assert {*dr16q.DERIVED, "OIII5007C", "MGII_BR_ERR", "LYA", "NII6585"} <= set(theirs.dtype.names)


def test_a_made_up_id_never_takes_a_real_one():
    claimed = {"a", "a~2"}
    assert [distinct_id("a", n, claimed.__contains__) for n in (1, 2, 3)] == ["a", "a~2~", "a~3"]
