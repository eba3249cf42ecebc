"""Fitting one spectrum, and comparing a result with the truth."""

from functools import cache

import numpy as np

from quasarfit.pipeline import fit_spectra
from quasarfit.settings import make_settings
from quasarfit.simulate import Source, observe

C_KMS = 299_792.458
MAIN = ("halpha", "hbeta", "mgii", "civ")


def fit(spectrum, model="default", **settings):
    (result,) = fit_spectra([spectrum], make_settings(model, **settings))
    assert result["status"] == "ok", result["message"]
    return result


def fit_source(source, snr=20, seed=0, **instrument):
    spectrum, truth = observe(source, snr, seed, **instrument)
    return fit(spectrum), truth


@cache
def base():
    """The spectrum, truth and result of a plain type 1 AGN at z = 0.3."""
    spectrum, truth = observe(Source(), 20, 0)
    return spectrum, truth, fit(spectrum)


def dex(result, truth, column):
    if "log_" in column:
        return result[column] - truth[column]
    return float(np.log10(result[column] / truth[column]))


def assert_within(result, truth, tolerance_dex, *columns):
    offsets = {column: round(dex(result, truth, column), 4) for column in columns}
    wrong = {column: offset for column, offset in offsets.items() if not abs(offset) <= tolerance_dex}
    assert not wrong, f"off by {wrong} dex, over {tolerance_dex}; flags {result.flags}"


def assert_no_broad_line(result):
    found = {line: result[f"{line}_broad_fwhm"] for line in MAIN if result[f"{line}_broad_flux"] > 0}
    assert not found, f"invented broad lines of FWHM {found}"
    assert np.isnan(result["log_mbh"])
    assert "no_broad_line" in result.flags
    assert not result["reliable"]


def kms_between(z, z_true):
    return C_KMS * float(np.log((1 + z) / (1 + z_true)))


def numbers(result, errors=True):
    """The floats of a row, for comparing two rows exactly."""
    found = {name: value for name, value in result.values.items() if isinstance(value, float)}
    return {name: value for name, value in found.items() if errors or not name.endswith("_err")}
