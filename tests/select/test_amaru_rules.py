import json

import numpy as np
import pytest
from scipy import stats

from quasarfit.physics.constants import C_KMS
from quasarfit.select.amaru_rules import comments, narrow_restart_kms, recommend, score_refit
from quasarfit.select.wavelet import LEVELS, PAPER_REGIONS, WaveletTest, wavelet_test

WAVE = 3500 * 10 ** (1e-4 * np.arange(3840))
GOOD = np.ones(len(WAVE), dtype=bool)
NOISE = np.random.default_rng(0).normal(size=len(WAVE))
PLAIN = {"h3": 0, "h4": 0, "sigma_narrow_kms": 100}
COUNTS = {"first_parameters": 12, "second_parameters": 14}


def found(counts, level="d3", eq5=5.0, eq7=1.0):
    deviations = {name: dict.fromkeys(LEVELS, 0) | {level: n} for name, n in counts.items()}
    regions = dict.fromkeys(counts, (0.0, 1.0))
    return WaveletTest(regions, deviations, {}, dict.fromkeys(counts, eq5), dict.fromkeys(counts, eq7))


@pytest.mark.parametrize(
    ("test", "fit", "rules", "model"),
    [
        (found({}), {"h3": 0.1, "h4": 0.1, "sigma_narrow_kms": 300}, (0, 0), 1),
        (found({"Halpha": 1, "Hbeta": 1}), {"h3": -0.051, "h4": 0.041}, (1, 0), 2),
        (found({"CIV": 1, "MgII": 1}, "d4"), {"h3": 0.041, "h4": -0.051}, (1, 0), 2),
        (found({"Halpha": 1, "Hbeta": 1}), {"h3": 0.045, "h4": 0.045}, (0, 0), 1),
        (found({"Halpha": 1, "Hbeta": 1}), {"h3": 0.1, "h4": 0.039}, (0, 0), 1),
        (found({"Halpha": 4, "Hbeta": 1}), {}, (2, 0), 2),
        (found({"Halpha": 2, "Hbeta": 2}, eq5=20), {}, (0, 0), 1),
        (found({"Halpha": 9, "Hbeta": 9}, "d2"), {}, (0, 0), 1),
        (found({"Halpha": 9, "Hbeta": 9}, "a4"), {}, (0, 0), 1),
        (found({"Halpha": 1, "Hbeta": 0}, eq5=10.1), {}, (3, 0), 2),
        (found({"MgII": 9}, eq5=9.9), {"h3": 0.1, "h4": 0.1}, (0, 0), 1),
        (found({"mine": 1}, eq5=11), {}, (0, 0), 1),
        (found({"mine": 1}, eq5=11), {"broad_regions": ["mine"]}, (3, 0), 2),
        (found({"Wind_OIII": 1}, eq7=2.6), {}, (0, 1), 3),
        (found({"Wind_OIII": 1}, eq7=2.4), {"sigma_narrow_kms": 290}, (0, 0), 1),
        (found({"Wind_OIII": 1}), {"sigma_narrow_kms": 300}, (0, 2), 3),
        (found({"Wind_OIII": 3}, "d1", eq7=9), {"sigma_narrow_kms": 300}, (0, 0), 1),
        (found({"Wind_OIII": 1, "Hbeta": 1}, eq5=11, eq7=3), {}, (3, 1), 4),
    ],
)
def test_each_rule(test, fit, rules, model):
    recommendation = recommend(test, **PLAIN | fit)
    assert recommendation == rules
    assert recommendation.model == model


def test_restart_needs_a_deviation_and_distant_peaks():
    def line(shift_kms, centre=5008.24):
        return np.exp(-0.5 * ((C_KMS * np.log(WAVE / centre) - shift_kms) / 150) ** 2)

    deviant, flux = found({"OIII": 1}, "d1"), line(-350) + 2 * line(0, 4960.3)
    assert narrow_restart_kms(deviant, WAVE, flux, line(0), GOOD) == pytest.approx(-350, abs=35)
    assert narrow_restart_kms(deviant, WAVE, flux, line(-300), GOOD) is None
    assert narrow_restart_kms(found({"OIII": 0}), WAVE, flux, line(0), GOOD) is None
    assert narrow_restart_kms(deviant, WAVE, flux, line(0), ~GOOD) is None


@pytest.mark.parametrize(
    ("ratio", "points", "f_test"),
    [(0.89, 1, 2), (0.91, 0.5, 2), (0.995, 0, 2), (1, 0, -1), (1.02, -1, -1), (1.11, -100, -1)],
)
def test_points_for_each_change_of_rms(ratio, points, f_test):
    score = score_refit(WAVE, NOISE, ratio * NOISE, GOOD, PAPER_REGIONS, **COUNTS)
    assert score.points == dict.fromkeys(["global", "Hbeta", "OIII", "Halpha"], points) | {"f_test": f_test}
    assert score.rms_change["global"] == pytest.approx(1 - ratio)
    assert score.accepted == (ratio < 1)
    assert json.loads(json.dumps(score.as_dict()))["total"] == 4 * points + f_test


def test_f_test_against_scipy_on_the_good_pixels():
    good = WAVE > 4000
    score = score_refit(WAVE, NOISE, np.where(good, 0.9995 * NOISE, np.nan), good, {}, **COUNTS)
    freedom = good.sum() - 14
    assert score.p_value == pytest.approx(stats.f.sf((0.9995**-2 - 1) * freedom / 2, 2, freedom))


def test_one_spoilt_region_vetoes_a_better_fit():
    second = NOISE * np.where(np.abs(WAVE - 4990) < 50, 1.2, 0.5)
    assert not score_refit(WAVE, NOISE, second, GOOD, PAPER_REGIONS, **COUNTS).accepted


def test_comments_name_the_region_and_its_significance():
    assert comments(found({"Hbeta": 0}, eq7=2.4)) == []
    (comment,) = comments(found({"Hbeta": 0}, eq7=3.256))
    assert "Hbeta" in comment and "3.26" in comment


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("0449-51900-0614", 3),
        ("1170-52756-0300", 1),
        ("1172-52759-0391", 1),
        ("1187-52708-0070", 1),
        ("2004-53737-0466", 4),
    ],
)
def test_the_authors_recommendations_and_scores(real_data, name, model):
    theirs = json.loads((real_data / "amaru" / f"{name}.json").read_text())
    data = np.genfromtxt(real_data / "amaru" / f"{name}.csv", delimiter=",", names=True)
    wave, good, fit = data["wave_rest"], data["mask"] > 0, theirs["rule_inputs"]
    first, final = data["flux"] - data["model1"], data["flux"] - data["final"]
    assert theirs["final_model"] == f"model_st_{model}"
    for regions in (None, theirs["regions"]):
        test = wavelet_test(wave, first, good, regions)
        assert (
            recommend(test, h3=fit["h3"], h4=fit["h4"], sigma_narrow_kms=fit["sigma_narrow"]).model == model
        )
    if model != 1:
        assert score_refit(wave, first, final, good, test.regions, **COUNTS).total == theirs["authors_score"]
