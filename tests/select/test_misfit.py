import json
from itertools import pairwise

import numpy as np
import pytest

from quasarfit.errors import QuasarfitError
from quasarfit.physics.constants import C_KMS, FWHM_PER_SIGMA
from quasarfit.select.misfit import find_misfit

WAVE = 3000 * 10 ** (1e-4 * np.arange(4000))
ONES = np.ones(len(WAVE))


@pytest.fixture
def rng():
    return np.random.default_rng(5)


def bump(fwhm_kms, centre=4863.0, wave=WAVE):
    return np.exp(-0.5 * (C_KMS * np.log(wave / centre) * FWHM_PER_SIGMA / fwhm_kms) ** 2)


def judge(residual, snr, wave=WAVE):
    """For a model of 1, and stated errors of 1/snr."""
    ones = np.ones(len(wave))
    return find_misfit(wave, residual, ones * snr**2, ones)


def covers(region, wave):
    return region["wave_min"] < wave < region["wave_max"]


def false_alarms(draw, wave=WAVE, n=300):
    """At an S/N so low that the tolerance for mismatch gives no help."""
    scores = np.array([judge(100 * draw(), 0.01, wave).score for _ in range(n)])
    assert scores.max() < 5
    return np.mean(scores > 3)


@pytest.mark.parametrize("pixels", [100, 700, 4000, 50_000])
def test_pure_noise_is_seldom_flagged(rng, pixels):
    assert false_alarms(lambda: rng.normal(size=pixels), np.linspace(3000, 7500, pixels), 500) <= 0.02


def test_understated_and_correlated_errors_are_allowed_for(rng):
    assert false_alarms(lambda: 2 * np.convolve(rng.normal(size=4001), [1, 0.33], "valid")) <= 0.02


def test_a_noisy_end_that_the_errors_omit_is_not_misfit(rng):
    assert false_alarms(lambda: rng.normal(size=4000) * np.where(WAVE > 6900, 3, 1)) <= 0.02


@pytest.mark.parametrize("stated", [0.3, 3])
def test_the_scale_of_the_stated_errors_does_not_matter(rng, stated):
    residual = rng.normal(size=4000) / 10 + 0.3 * bump(2000)
    assert judge(residual, 10 * stated).score == pytest.approx(judge(residual, 10).score)


def test_nor_does_the_unit_of_flux(rng):
    residual = rng.normal(size=4000) / 10 + 0.3 * bump(2000)
    in_cgs = find_misfit(WAVE, 1e-17 * residual, 1e36 * ONES, 1e-17 * ONES)
    assert in_cgs.score == pytest.approx(judge(residual, 10).score)


@pytest.mark.parametrize("pixels", [1500, 4000, 50_000])
@pytest.mark.parametrize(("fwhm", "height"), [(400, 1.0), (2000, -0.4), (8000, 0.2)])
def test_structure_is_found_at_its_place_and_scale_on_uneven_pixels(rng, pixels, fwhm, height):
    steps = np.cumsum(rng.uniform(0.5, 1.5, pixels))
    wave, snr = 3000 + 4500 * steps / steps[-1], 10 * np.sqrt(4000 / pixels)
    misfit = judge(rng.normal(size=pixels) / snr + height * bump(fwhm, wave=wave), snr, wave)
    worst = misfit.regions[0]
    assert misfit.score == worst["significance"] > 4
    assert covers(worst, 4863)
    assert fwhm / 2 < worst["scale_kms"] <= 3 * fwhm
    assert (worst["wave_max"] - worst["wave_min"]) / 4863 * C_KMS < 6 * fwhm


def test_a_shifted_line_is_found_on_coarse_pixels(rng):
    wave = np.linspace(4000, 6000, 100)
    residual = rng.normal(size=100) / 20 + bump(5000, 4850, wave) - bump(5000, 4880, wave)
    assert covers(judge(residual, 20, wave).regions[0], 4865)


def test_where_the_grid_starts_hardly_matters(rng):
    residual = rng.normal(size=4000) / 10 + 0.6 * bump(600)
    cropped = [judge(residual[k:], 10, WAVE[k:]).score for k in range(17)]
    slid = [judge(residual, 10, WAVE * (1 + v / C_KMS)).score for v in range(0, 1200, 37)]
    assert np.ptp(cropped) < 0.02 * np.mean(cropped)
    assert np.ptp(slid) < 0.1 * np.mean(slid)


def test_spikes_and_a_noisy_end_neither_hide_nor_add_structure(rng):
    noise, error = rng.normal(size=4000) / 10, np.where(WAVE > 6500, 50.0, 1.0)
    signal = 0.35 * bump(2000)
    clean = judge(noise + signal, 10).score
    spiky = noise + signal
    spiky[[0, 700, 2150, 3999]] += [50, -1e4, 30, 5]
    stated = find_misfit(WAVE, noise * error + signal, 100 / error**2, ONES)
    for misfit in (judge(spiky, 10), stated):
        assert misfit.score == pytest.approx(clean, rel=0.1)
        (region,) = misfit.regions
        assert covers(region, 4863)
    assert covers(judge(noise * error + signal, 10).regions[0], 4863)


@pytest.mark.parametrize("snr", [10, 100, 1000])
@pytest.mark.parametrize("period_kms", [3000, 30_000, np.inf])
def test_a_fit_that_is_bad_everywhere_is_bad(rng, snr, period_kms):
    ripple = 0.3 * np.cos(2 * np.pi * C_KMS * np.log(WAVE) / period_kms)
    misfit = judge(rng.normal(size=4000) / snr + ripple, snr)
    assert misfit.score > 5
    spans = sorted((region["wave_min"], region["wave_max"]) for region in misfit.regions)
    assert WAVE[0] <= spans[0][0] and spans[-1][1] <= WAVE[-1]
    assert all(blue[1] <= red[0] for blue, red in pairwise(spans))


@pytest.mark.parametrize("snr", [10, 100, 1000, 1e6])
def test_template_mismatch_never_counts(rng, snr):
    model = 1 + 5 * bump(4000)
    residual = rng.normal(size=4000) / snr + 0.024 * model * np.sin(WAVE / 15)
    misfit = find_misfit(WAVE, residual, ONES * snr**2, model)
    assert misfit.score < 3
    assert misfit.regions == []


def test_score_rises_with_the_misfit_and_levels_off_with_snr(rng):
    noise = rng.normal(size=4000)
    by_height = [judge(noise / 20 + h * bump(3000), 20).score for h in np.arange(0.1, 0.6, 0.02)]
    assert 0 < np.diff(by_height).min() < np.diff(by_height).max() < 1.2
    by_snr = [judge(noise / snr + 0.1 * bump(3000), snr).score for snr in (50, 200, 1000, 1e5)]
    assert by_snr == sorted(by_snr) and by_snr[0] > 5
    assert by_snr[-1] == pytest.approx(3 * 0.1 / 0.025, rel=0.02)


def test_masked_pixels_are_ignored_whatever_they_hold(rng):
    residual, ivar = rng.normal(size=4000) / 10 + 0.4 * bump(2000), 100 * ONES
    residual[500:900], ivar[500:900], residual[3000:3010] = 1e6, 0, np.nan
    keep = (ivar > 0) & np.isfinite(residual)
    misfit = find_misfit(WAVE, residual, ivar, ONES)
    assert misfit == judge(residual[keep], 10, WAVE[keep])
    assert len(json.loads(json.dumps(misfit.regions))) == 1


@pytest.mark.filterwarnings("error")
def test_degenerate_input():
    assert find_misfit(WAVE, 0 * ONES, ONES, 0 * ONES) == (0, [])
    assert judge(0.2 * bump(3000), 100).score > 5
    assert np.isnan(find_misfit(WAVE, ONES, 0 * ONES, ONES).score)
    with pytest.raises(QuasarfitError, match="one shape"):
        find_misfit(WAVE, ONES[1:], ONES, ONES)


@pytest.mark.parametrize(("name", "line"), [("0449-51900-0614", 5000), ("2004-53737-0466", 6500)])
def test_real_fits_that_needed_another_component(real_data, name, line):
    data = np.genfromtxt(real_data / "amaru" / f"{name}.csv", delimiter=",", names=True)
    first, final = (
        find_misfit(data["wave_rest"], data["flux"] - data[fit], data["mask"] / data["noise"] ** 2, data[fit])
        for fit in ("model1", "final")
    )
    assert first.score > 5
    assert covers(first.regions[0], line)
    assert final.score < 0.7 * first.score
