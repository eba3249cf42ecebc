import dataclasses
import json

import numpy as np
import pytest

from quasarfit.errors import FitError, ModelError, QuasarfitError
from quasarfit.select.wavelet import LEVELS, PAPER_REGIONS, haar_levels, wavelet_test

WAVE = 3500 * 10 ** (1e-4 * np.arange(3840))
NOISE = np.random.default_rng(0).normal(size=len(WAVE))


def test_levels_agree_with_haar_written_out():
    levels = haar_levels(NOISE, fc=1.25)
    smooth, expected = NOISE, {}
    for j in range(1, 5):
        expected[f"d{j}"] = (smooth[::2] - smooth[1::2]) / np.sqrt(2)
        smooth = (smooth[::2] + smooth[1::2]) / np.sqrt(2)
    expected["a4"] = smooth
    assert tuple(levels) == LEVELS
    for name, level in levels.items():
        squares = expected[name] ** 2
        threshold = 1.25 * squares.std() * np.sqrt(2 * np.log(len(squares)))
        np.testing.assert_allclose(level.coefficients, expected[name], atol=1e-12)
        assert level.threshold == pytest.approx(threshold)
        np.testing.assert_array_equal(level.flagged, squares > threshold)
        np.testing.assert_array_equal(level.pixels, np.arange(0, len(NOISE), 2 ** int(name[1])))


def test_a_step_is_counted_at_its_level_and_in_its_region():
    residual, start = NOISE.copy(), np.searchsorted(WAVE, 6560) // 16 * 16
    residual[start : start + 16] += np.repeat([8, -8], 8)
    test = wavelet_test(WAVE, residual)
    assert test.deviations["Halpha"]["d4"] == 1
    assert test.count("Hbeta", ["d4"]) == test.count("CIV") == 0


def test_significances_of_known_residuals():
    wave = np.arange(4000.0, 6000.0)
    test = wavelet_test(wave, np.resize([1.0, -3.0], 2000), regions={"mine": (5500, 5601)})
    # 100 pixels and 99 steps, of mean |r| 2, mean r -1 and standard deviation 2
    assert test.eq5["mine"] == pytest.approx(2 * 99 / (2 * 10))
    assert test.eq7["mine"] == pytest.approx(99 / (2 * 10))


def test_own_regions_join_or_replace_the_papers():
    assert set(wavelet_test(WAVE, NOISE).regions) == {"Hbeta", "OIII", "Wind_OIII", "Halpha"}
    own = {"HeI": [5800, 5950], "Hbeta": (4800, 4900), "edge": (3549, 3700), "clear": (3551, 3700)}
    regions = wavelet_test(WAVE, NOISE, regions=own).regions
    assert set(regions) == {"Hbeta", "OIII", "Wind_OIII", "Halpha", "HeI", "clear"}
    assert regions["Hbeta"] == (4800, 4900)
    assert regions["Halpha"] == PAPER_REGIONS["Halpha"]


def test_masks_nans_and_masked_arrays_agree_and_hide_a_region():
    good = np.abs(WAVE - 6565) > 200
    junk = np.where(good, NOISE, 1e9)
    test = wavelet_test(WAVE, junk, good)
    assert test == wavelet_test(WAVE, np.where(good, NOISE, np.nan))
    assert test == wavelet_test(WAVE, np.ma.array(junk, mask=~good))
    assert "Halpha" not in test.regions
    assert junk.max() == 1e9


def test_result_is_immutable_and_plain_even_for_an_exact_fit():
    test = wavelet_test(WAVE, 0 * NOISE)
    assert json.loads(json.dumps(test.as_dict(), allow_nan=False)) == test.as_dict()
    assert set(test.as_dict()) == {"regions", "deviations", "thresholds", "eq5", "eq7"}
    with pytest.raises(dataclasses.FrozenInstanceError):
        test.eq5 = {}
    with pytest.raises(TypeError):
        test.deviations["Hbeta"]["d1"] = 5


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        ({"wave_rest": WAVE[1:]}, QuasarfitError, "shape"),
        ({"wave_rest": WAVE[::-1]}, QuasarfitError, "rise"),
        ({"residual": NOISE.reshape(2, -1)}, QuasarfitError, "one spectrum"),
        ({"good": [True]}, QuasarfitError, "good has shape"),
        ({"good": WAVE < 3510}, FitError, "32 good pixels"),
        ({"fc": 0}, ModelError, "positive"),
        ({"regions": {"mine": (5000, 4000)}}, ModelError, "'mine'"),
    ],
)
def test_bad_input_is_named(change, error, words):
    with pytest.raises(error, match=words):
        wavelet_test(**{"wave_rest": WAVE, "residual": NOISE, **change})


def test_the_authors_counts_at_every_threshold(real_data):
    files = sorted((real_data / "amaru").glob("*.json"))
    assert len(files) == 5
    for file in files:
        theirs = json.loads(file.read_text())
        data = np.genfromtxt(file.with_suffix(".csv"), delimiter=",", names=True)
        residual = data["flux"] - data["model1"]
        assert len(theirs["dwt"]) == 8
        assert tuple(theirs["level_order"]) == LEVELS
        for fc, expected in theirs["dwt"].items():
            test = wavelet_test(data["wave_rest"], residual, data["mask"], theirs["regions"], float(fc))
            assert {name: list(n.values()) for name, n in test.deviations.items()} == expected["deviations"]
            assert list(test.thresholds.values()) == pytest.approx(expected["thresholds"])
            assert test.eq5 == pytest.approx(theirs["sig_eq5"])
            assert test.eq7 == pytest.approx(theirs["sig_eq7"])
