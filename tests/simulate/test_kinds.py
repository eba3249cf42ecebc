import csv
from collections import Counter

import numpy as np
import pytest

from quasarfit.errors import ModelError, RunError
from quasarfit.physics.dust import galactic_ebv
from quasarfit.readers import read
from quasarfit.simulate import KINDS, mocks, write_mocks


def table(*args, **options):
    rows = [mock.truth for mock in mocks(*args, **options)]
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


@pytest.mark.parametrize("kind", KINDS)
def test_a_mock_depends_only_on_its_seed_and_index(kind):
    short, long, other = (list(mocks(kind, n, seed))[2].spectrum for n, seed in ((3, 5), (6, 5), (3, 6)))
    assert np.array_equal(short.flux, long.flux)
    assert not np.array_equal(short.flux, other.flux)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("foreign", [True, False])
def test_the_survey_spans_its_ranges(foreign):
    truth = table("survey", 120, foreign=foreign)
    assert 0.03 < truth["z"].min() < 0.3 < 3.3 < truth["z"].max() < 3.5
    assert 5 < truth["snr"].min() < 6 < 27 < truth["snr"].max() < 30
    assert np.nanmin(truth["host_fraction_5100"]) == 0
    assert 0.5 < np.nanmax(truth["host_fraction_5100"]) < 0.7
    assert np.all(np.isnan(truth["host_sigma"][truth["z"] >= 1]))
    assert np.mean((truth["log_mbh"] > 6) & (truth["log_mbh"] < 10.5)) > 0.95
    assert ("n_broad" in truth) != foreign


def test_the_paper_has_nine_sources_at_five_noise_levels():
    truth = table("paper", 100)
    assert list(truth["model"]) == [1, 3, 3, 3, 2, 4, 4, 4, 1] * 5
    assert Counter(truth["snr"][~truth["noise_free"]]) == {5: 9, 10: 9, 20: 9, 30: 9}
    assert truth["log_l5100"][0] == truth["log_l5100"][7] == pytest.approx(45, abs=1e-3)
    assert truth["log_l3000"][8] == pytest.approx(45, abs=1e-3)
    assert truth["halpha_broad_log_l"][0] == pytest.approx(np.log10(5.25e42) + 1.157)
    assert truth["hbeta_narrow_flux"][0] / truth["hbeta_broad_flux"][0] == pytest.approx(0.12)
    assert truth["hbeta_broad_flux"][4] / truth["hbeta_broad_flux"][0] == pytest.approx(1.3)
    assert (truth["oiii5007_outflow_flux"] / truth["oiii5007_core_flux"])[1:4] == pytest.approx([0.2, 0.5, 1])


def test_the_selection_sample_follows_its_recipe():
    truth = table("selection", 160)
    assert list(truth["snr"]) == [5, 10, 20, 30] * 40
    assert np.array_equal(truth["model"], truth["n_broad"] + 2 * truth["has_outflow"])
    assert all(25 < np.sum(truth["model"] == model) < 55 for model in (1, 2, 3, 4))
    single = truth["n_broad"] == 1
    for values, low, high in (
        (truth["z"], 0.1, 0.6),
        (truth["hbeta_broad_fwhm"][single], 3000, 5000),
        (truth["hbeta_broad_ew"][single], 50, 100),
        ((truth["oiii5007_core_flux"] / truth["hbeta_broad_flux"])[single], 0.2, 0.6),
    ):
        assert low < values.min() < 1.15 * low < 0.9 * high < values.max() < high


def test_files_read_back_as_the_mocks(tmp_path):
    path = write_mocks(tmp_path / "new folder", "survey", 3, 4, z_range=(0.1, 0.5))
    with path.open(newline="") as file:
        rows = list(csv.DictReader(file))
    for row, (made, truth) in zip(rows, mocks("survey", 3, 4, z_range=(0.1, 0.5)), strict=True):
        (spectrum,) = read(path.parent / row["file"], meta=path)
        assert (spectrum.id, spectrum.file, spectrum.z) == (made.id, made.file, made.z)
        assert galactic_ebv(spectrum.ra, spectrum.dec) == made.ebv
        for name in ("wave", "flux", "ivar", "sigma_inst_kms"):
            np.testing.assert_allclose(getattr(spectrum, name), getattr(made, name), rtol=1e-6)
        assert float(row["log_l5100"]) == truth["log_l5100"]


def test_earlier_files_are_not_overwritten(tmp_path):
    (tmp_path / "truth.csv").write_text("mine")
    with pytest.raises(RunError, match="already holds"):
        write_mocks(tmp_path, n=1)
    with pytest.raises(RunError, match="cannot write"):
        write_mocks(tmp_path / "truth.csv", n=1)
    assert (tmp_path / "truth.csv").read_text() == "mine"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"kind": "stars"}, "survey, paper, selection"),
        ({"n": 0}, "n = 0"),
        ({"seed": -1}, "seed = -1"),
        ({"z_range": (2, 1)}, "z_range.*lower limit"),
        ({"snr_range": (0, 5)}, "snr_range"),
        ({"kind": "paper", "foreign": True}, "no option foreign"),
    ],
)
def test_bad_options_stop_before_anything_is_written(tmp_path, options, words):
    with pytest.raises(ModelError, match=words):
        write_mocks(tmp_path / "mocks", **options)
    assert not (tmp_path / "mocks").exists()
