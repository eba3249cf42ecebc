"""--model amaru and --select wavelet, from a spectrum to its result."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from pipeline.fitting import assert_within, fit

from quasarfit.engine.executor import run
from quasarfit.errors import ModelError
from quasarfit.model import load_model, preset_text
from quasarfit.pipeline.frame import first_fit
from quasarfit.prepare.observation import observe as prepare
from quasarfit.readers import read
from quasarfit.select.amaru_models import fit_choice, model_choice
from quasarfit.select.wavelet import judged_span, wavelet_test
from quasarfit.settings import make_settings
from quasarfit.simulate import Component, Source, observe, sdss_wave
from quasarfit.spectrum import Pixel

PLAIN = Source(z=0.3, host_fraction=0.2)
WIND = Component(1200.0, -700.0, 0.6)  # far enough out that the narrow lines cannot widen to hide it
TWO_SETS = (Component(1700.0), Component(9000.0, weight=1.5))
SOURCES = {
    1: PLAIN,
    2: replace(PLAIN, broad=TWO_SETS),
    3: replace(PLAIN, outflow=WIND),
    4: replace(PLAIN, broad=TWO_SETS, outflow=WIND),
}
DISTANT = Source(
    z=2.0, broad=(Component(4000.0, 1200.0),), profiles={"civ_broad": (Component(7000.0, -2500.0),)}
)


@cache
def mock(number):
    return observe(SOURCES[number], 40, 1)


@cache
def fitted(number):
    return fit(mock(number).spectrum, "amaru")


def bounds(spectrum, two_broad, model="amaru"):
    """The first fit's parameters, and the bounds of the last fit with widths as sigma."""
    model = load_model(model)
    rough = run(first_fit(prepare(spectrum, model), model, spectrum.z))
    first = run(fit_choice(rough, model_choice(rough)))
    last = run(fit_choice(first, model_choice(first, two_broad=True))) if two_broad else first
    pairs = np.stack([last.problem.priors.low, last.problem.priors.high], axis=1)
    found = {
        key: np.exp(pairs[j]) if key[2] == "log_sigma" else pairs[j] for key, j in last.layout.entry.items()
    }
    return first.start.parameters, {key: pytest.approx(tuple(pair), rel=1e-3) for key, pair in found.items()}


@pytest.mark.parametrize("number", SOURCES)
def test_each_of_the_four_models_is_found(number):
    result, truth = fitted(number), mock(number).truth
    record = result.details["wavelet"]
    assert record["recommendation"] == record["final_model"] == number
    assert (result["n_broad"], result["has_outflow"]) == (truth["n_broad"], truth["has_outflow"])
    assert (record["score"] is None) == (record["final"] is None) == (number == 1)
    assert_within(result, truth, 0.04, "log_l5100", "halpha_broad_flux", "hbeta_broad_fwhm", "oiii5007_log_l")
    assert 0 < result["log_l5100_err"] < 0.05
    assert "not_converged" not in result.flags


def test_the_stored_evidence_is_that_of_the_stored_curves():
    result = fitted(3)
    record, curves = json.loads(json.dumps(result.details["wavelet"], allow_nan=False)), result.curves
    span = judged_span(curves.pixels)
    wave = mock(3).spectrum.wave / (1 + PLAIN.z)
    for stage, model in (("first", curves.first_model), ("final", curves.model)):
        test = wavelet_test(wave[span], (curves.flux - model)[span], curves.pixels[span] == Pixel.USED)
        assert record[stage]["deviations"] == test.as_dict()["deviations"]
        assert record[stage]["thresholds"] == pytest.approx(dict(test.thresholds), rel=1e-4, abs=0)
    assert record["score"]["total"] == sum(record["score"]["points"].values()) >= 1
    assert record["score"]["rms_change"]["OIII"] > 0.5


def test_a_refit_that_gains_nothing_is_not_kept():
    spectrum, _ = observe(PLAIN, 10, 2)
    record = (result := fit(spectrum, "amaru", fc=0.1)).details["wavelet"]
    assert record["fc"] == 0.1
    assert record["recommendation"] > record["final_model"] == result["n_broad"] == 1
    assert not record["score"]["accepted"]
    assert np.allclose(result.curves.first_model, result.curves.model, rtol=1e-5, atol=0)


@pytest.mark.parametrize("z", [0.3, 2.0, 2.5])
def test_the_papers_cuts(z):
    spectrum, _ = observe(Source(z=z), wave=sdss_wave(3600, 10_300))
    rest = spectrum.wave / (1 + z)
    cut = (spectrum.wave < 3800) | (rest < 1200) | ((rest > 3610) & (rest < 3690))
    pixels = prepare(spectrum, load_model("amaru")).pixels
    assert np.array_equal(pixels == Pixel.EXCLUDED, cut)
    assert judged_span(pixels) == slice(np.argmin(cut), len(cut) - np.argmin(cut[::-1]))


def test_table_1_with_stars():
    _, one = bounds(mock(2).spectrum, False)
    assert one["host", 0, "velocity"] == (-300, 300)
    assert one["host", 0, "h4"] == (-0.3, 0.3)
    assert (one["narrow", 0, "velocity"], one["narrow", 0, "log_sigma"]) == ((-400, 400), (5, 300))
    assert (one["broad", 0, "velocity"], one["broad", 0, "log_sigma"]) == ((-600, 600), (500, 10_000))
    first, two = bounds(mock(2).spectrum, True)
    centre = first["broad", 0, "velocity"]
    for copy in (0, 1):
        assert two["broad", copy, "velocity"] == (centre - 300, centre + 300)
        assert two["broad", copy, "log_sigma"] == (500, 5000)


def test_table_1_without_stars():
    spectrum, _ = observe(DISTANT, 30, 1)
    first, two = bounds(spectrum, True)
    centre = first["broad", 0, "velocity"]
    assert centre == pytest.approx(1200, abs=150)  # past the bound that holds below z = 1
    assert first["civ", 0, "velocity"] == pytest.approx(-2500, abs=150)
    assert ("host", 0, "velocity") not in two
    assert two["narrow", 0, "velocity"] == (-600, 600)
    assert two["broad", 1, "velocity"] == (centre - 200, centre + 200)
    assert (two["civ", 1, "velocity"], two["civ", 1, "log_sigma"]) == ((-5000, 2000), (500, 10_000))


def test_an_edited_copy_of_the_preset_takes_effect(tmp_path):
    text = preset_text("amaru").replace("max = 23548 }", "max = 7064.5 }").replace("[300, 200]", "[50, 20]")
    (tmp_path / "mine.toml").write_text(text, encoding="utf-8")
    first, two = bounds(mock(2).spectrum, True, tmp_path / "mine.toml")
    centre = first["broad", 0, "velocity"]
    assert two["broad", 1, "velocity"] == (centre - 50, centre + 50)
    assert two["broad", 1, "log_sigma"] == (500, 3000)


def test_the_narrow_lines_restart_at_the_peak_of_oiii():
    shifted = (Component(400.0, 350.0),)
    profiles = {"oiii5007": shifted, "oiii4959": shifted}
    source = replace(PLAIN, profiles=profiles, ew={"halpha_narrow": 150.0, "oiii5007": 15.0})
    record = fit(observe(source, 40, 1).spectrum, "amaru", errors="none").details["wavelet"]
    assert record["narrow_restart_kms"] == pytest.approx(350, abs=70)


def test_own_regions_are_tested_and_commented_on():
    spectrum = mock(1).spectrum
    rest = spectrum.wave / (1 + PLAIN.z)
    bumped = replace(spectrum, flux=spectrum.flux * (1 + 0.3 * np.exp(-0.5 * ((rest - 5500) / 8) ** 2)))
    model = {"extends": "amaru", "regions": {"bump": [5470, 5530], "hbeta": [4800, 4900]}}
    record = fit(bumped, model, errors="none").details["wavelet"]
    assert record["first"]["regions"]["Hbeta"] == [4800, 4900]
    assert record["first"]["deviations"]["bump"]["d4"] > 0
    assert record["recommendation"] == 1
    assert [comment.split()[0] for comment in record["comments"]] == ["bump"]


def test_a_region_named_after_a_broad_line_can_ask_for_the_second_set():
    profiles = {"ciii_broad": (Component(1300.0), Component(9000.0, weight=1.5))}
    spectrum, _ = observe(Source(z=2.0, profiles=profiles), 40, 1)
    for name, expected in (("mine", 1), ("ciii", 2)):
        model = {"extends": "amaru", "regions": {name: [1800, 2020]}}
        assert fit(spectrum, model, errors="none").details["wavelet"]["recommendation"] == expected


def test_a_recommendation_that_the_model_cannot_follow_is_named():
    result = fit(mock(3).spectrum, {"extends": "amaru", "components": {"wind": False}}, errors="none")
    record = result.details["wavelet"]
    assert (record["recommendation"], record["final_model"], record["score"]) == (3, 1, None)
    assert "max_count" in record["comments"][0]


def test_draws_give_errors_like_the_fast_ones():
    drawn = fit(mock(4).spectrum, "amaru", errors="mc", draws=20)
    assert drawn["halpha_broad_flux"] == fitted(4)["halpha_broad_flux"]
    assert 0.5 < drawn["hbeta_broad_fwhm_err"] / fitted(4)["hbeta_broad_fwhm_err"] < 2


@pytest.mark.parametrize("number", [1, 3])
def test_the_default_model_starts_simple_too(number):
    result = fit(mock(number).spectrum, select="wavelet")
    assert result.details["wavelet"]["final_model"] == number
    assert (result["n_broad"], result["has_outflow"]) == (1, number == 3)


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ("sheap-hbeta", "nothing to choose"),
        ({"extends": "amaru", "regions": {"global": [5000, 5100]}}, "regions.global"),
        ({"extends": "amaru", "components": {"broad": {"wavelet": {"pair_max_fwhm": 900}}}}, "pair_max_fwhm"),
    ],
)
def test_a_model_that_cannot_work_is_refused_before_fitting(model, words):
    with pytest.raises(ModelError, match=words):
        make_settings(model, select="wavelet")


@pytest.mark.parametrize("name", ["0449-51900-0614", "1170-52756-0300", "1172-52759-0391", "1187-52708-0070"])
def test_first_fits_resemble_the_authors(real_data, name):
    theirs = json.loads((real_data / "amaru" / f"{name}.json").read_text())["rule_inputs"]
    (spectrum,) = read(real_data / "sdss" / f"spec-{name}.fits.gz")
    shapes = fit(spectrum, "amaru", errors="none").details["wavelet"]["shapes"]
    assert shapes["sigma_narrow_kms"] == pytest.approx(theirs["sigma_narrow"], rel=0.08)
    assert (shapes["h3"], shapes["h4"]) == pytest.approx((theirs["h3"], theirs["h4"]), abs=0.025)
