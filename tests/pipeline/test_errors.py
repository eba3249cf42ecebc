"""The error methods: what they may change, and what they may not."""

import numpy as np
import pytest
from pipeline.fitting import base, fit, fit_source, numbers
from pipeline.injection import PLAIN, small_model, spectrum_of

from quasarfit.errors import ModelError
from quasarfit.pipeline import fit_spectra
from quasarfit.settings import make_settings
from quasarfit.simulate import Source

COLUMNS = ("hbeta_broad_fwhm", "hbeta_broad_flux", "oiii5007_fwhm", "log_l5100", "slope", "log_mbh")


@pytest.mark.parametrize(
    "options",
    [
        {"errors": "none"},
        {"seed": 7},
        {"errors": "mc", "draws": 4},
        {"errors": "mc", "draws": 4, "seed": 7, "cold_draws": True},
    ],
    ids=str,
)
def test_the_best_fit_is_the_same_for_any_error_method_and_seed(options):
    spectrum, _, plain = base()
    result = fit(spectrum, **options)
    assert numbers(result, errors=False) == numbers(plain, errors=False)
    assert result.flags == plain.flags
    with_errors = [name for name in result.values if name.endswith("_err")]
    assert bool(with_errors) == (options.get("errors") != "none")


def test_every_measured_value_has_an_error():
    result = base()[2]
    twins = [f"{name}_err" for name, value in numbers(result).items() if value]
    assert [name for name in twins if name in result.columns and not result[name] >= 0] == []


def with_floor(spread, column):
    """Errors hold a floor for the model's own faults, which is all that is left of them without noise."""
    return np.hypot(spread, fit(spectrum_of(PLAIN, 3000), small_model())[f"{column}_err"])


def test_each_method_matches_the_scatter_over_repeated_observations():
    model = small_model()
    repeats = [fit(spectrum_of(PLAIN, 8, seed), model) for seed in range(60)]
    warm, cold = (
        fit(spectrum_of(PLAIN, 8), model, errors="mc", draws=150, cold_draws=cold, keep_draws=True)
        for cold in (False, True)
    )
    for column in COLUMNS:
        scatter, error = with_floor(np.std([result[column] for result in repeats]), column), f"{column}_err"
        fast = np.median([result[error] for result in repeats])
        assert 0.8 < fast / scatter < 1.25, column
        assert 0.75 < warm[error] / fast < 1.25, column
        assert 0.75 < cold[error] / fast < 1.25, column
        assert np.corrcoef(cold.draws[column], warm.draws[column])[0, 1] > 0.97, column


def test_kept_draws_give_the_errors():
    spectrum, options = spectrum_of(PLAIN, 8), {"errors": "mc", "draws": 60}
    assert fit(spectrum, small_model(), **options).draws is None
    result = fit(spectrum, small_model(), keep_draws=True, **options)
    for column in COLUMNS:
        draws, error = result.draws[column], result[f"{column}_err"]
        assert len(set(draws)) == 60
        assert with_floor(
            np.ptp(np.percentile(draws, [15.87, 84.13], method="median_unbiased")) / 2, column
        ) / error == pytest.approx(1, abs=0.05)
        assert abs(np.median(draws) - result[column]) < 0.6 * error


def test_draws_depend_on_the_seed_and_not_on_the_order():
    spectra = [spectrum_of(PLAIN, 8, seed) for seed in range(3)]

    def rows(spectra, seed):
        settings = make_settings(small_model(), errors="mc", draws=8, seed=seed)
        return {result["id"]: result.values for result in fit_spectra(spectra, settings)}

    first = rows(spectra, 1)
    assert rows(spectra[::-1], 1) == first
    assert rows(spectra[1:2], 1)["seed 1"] == first["seed 1"]
    assert rows(spectra[:1], 2)["seed 0"]["log_mbh_err"] != first["seed 0"]["log_mbh_err"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keep_draws": True}, "only with --errors mc"),
        ({"errors": "mc", "draws": 1}, "draws"),
        ({"errors": "bootstrap"}, "'fast', 'mc' or 'none'"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ModelError, match=message):
        make_settings(**options)


def test_a_shift_from_a_broad_peak_carries_the_doubt_in_that_frame():
    result, _ = fit_source(Source(z=2.2))
    assert result["z_sys_source"] == "mgii"
    assert 200 <= result["mgii_broad_shift_err"] < 230
    assert 200 < result["civ_blueshift_err"] < 250
    assert base()[2]["hbeta_broad_shift_err"] < 60
