from dataclasses import replace

import numpy as np
import pytest
from astropy import units
from astropy.table import Table
from report.made_up import made_up_failure, made_up_result

from quasarfit.errors import QuasarfitError
from quasarfit.report.components import components_table, write_components


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("suffix", ["fits", "ecsv", "csv"])
def test_the_parts_add_up_to_the_model_after_a_round_trip(tmp_path, suffix):
    result = made_up_result("Hβ\nquasar", size=380)
    write_components(result, tmp_path / f"parts.{suffix}")
    table = Table.read(tmp_path / f"parts.{suffix}")
    np.testing.assert_allclose(sum(table[name] for name in result.components), table["model"], rtol=1e-12)
    np.testing.assert_array_equal(table["flux"], result.curves.flux)
    np.testing.assert_array_equal(table["pixel"], result.curves.pixels)
    np.testing.assert_allclose(table["wave_obs"][[0, -1]], [3800, 9200])
    if suffix != "csv":
        assert table["broad"].unit == units.erg / units.s / units.cm**2 / units.AA


def test_an_uncalibrated_flux_has_no_unit_and_a_template_cannot_replace_a_column():
    result = made_up_result(size=76, flags="flux_uncalibrated")
    curves = replace(result.curves, components={"flux": result.curves.model})
    table = components_table(replace(result, curves=curves))
    assert table["flux"].unit is None
    np.testing.assert_array_equal(table["flux"], curves.flux)
    np.testing.assert_array_equal(table["flux_component"], curves.model)


def test_refusals(tmp_path):
    with pytest.raises(QuasarfitError, match=r"\.fits, \.ecsv or \.csv"):
        write_components(made_up_result(size=76), tmp_path / "parts.xlsx")
    with pytest.raises(QuasarfitError, match="no fit to show"):
        write_components(made_up_failure("lost"), tmp_path / "parts.csv")
