"""Results built by hand, so that drawing is tested without fitting."""

from collections import namedtuple
from dataclasses import replace

import numpy as np

from quasarfit.result import Curves, Pixel, Result
from quasarfit.select.amaru_rules import score_refit
from quasarfit.select.wavelet import wavelet_test

Column = namedtuple("Column", "name dtype unit description")

BROAD = [
    ("civ", "C IV", 1549.06),
    ("mgii", "Mg II", 2798.75),
    ("hbeta", "Hβ", 4862.68),
    ("halpha", "Hα", 6564.61),
]
NARROW = [
    ("oiii4959", "[O III]", 4960.30, 12),
    ("oiii5007", "[O III]", 5008.24, 36),
    ("nii6585", "[N II]", 6585.27, 14),
]


def gaussian(wave, centre, fwhm_kms):
    return np.exp(-0.5 * (np.log(wave / centre) * 299792.458 * 2.3548 / fwhm_kms) ** 2)


def made_up_result(name="quasar", z=0.2, seed=0, size=3800, unit=1e-17, **values):
    rng = np.random.default_rng(seed)
    wave = np.geomspace(3800, 9200, size) / (1 + z)
    parts = {
        "continuum": 20 * (wave / wave[0]) ** -1.5,
        "host": 4 + 0.4 * np.sin(wave / 40),
        "iron": 1.5 * gaussian(wave, 4570, 12000) + gaussian(wave, 5250, 12000),
        "broad": sum(18 * gaussian(wave, centre, 4500) for *_, centre in BROAD),
        "narrow": sum(height * gaussian(wave, centre, 400) for *_, centre, height in NARROW),
    }
    error = np.ones(size)
    flux = sum(parts.values()) + rng.normal(size=size)
    pixels = np.zeros(size, np.uint8)
    at = size // 38
    pixels[:at], pixels[8 * at : 8 * at + at // 4], pixels[10 * at : 11 * at] = (
        Pixel.EXCLUDED,
        Pixel.BAD,
        Pixel.TROUGH,
    )
    pixels[20 * at] = Pixel.CLIPPED
    flux[20 * at] += 30
    flux[pixels == Pixel.TROUGH] *= 0.6
    error[pixels == Pixel.BAD] = np.nan
    row = {"id": name, "file": f"{name}.fits", "status": "ok", "message": "", "flags": "", "reliable": True}
    row |= {"z": z, "z_sys": z, "z_sys_err": 4e-5, "snr": 15.0, "chi2_red": 1.02, "misfit": 0.5, "n_broad": 1}
    row |= {"has_outflow": False, "has_host": True, "log_l5100": 44.213, "log_l5100_err": 0.012}
    row |= {"log_mbh": 8.31, "log_mbh_err": 0.04, "mbh_recipe": "hbeta_vp06", "log_lbol": 45.2}
    row |= {"hbeta_broad_fwhm": 4512.3, "hbeta_broad_fwhm_err": 131.0, "hbeta_broad_log_l": 42.5}
    row |= {"oiii5007_log_l": 41.7, "oiii5007_log_l_err": 0.02} | values
    lines = [(*line, "broad") for line in BROAD] + [(*line[:3], "narrow") for line in NARROW]
    details = {
        "lines": [
            {
                "name": key,
                "label": label,
                "wave": centre,
                "kind": kind,
                "main": kind == "broad",
                "detected": True,
            }
            for key, label, centre, kind in lines
            if wave[0] < centre < wave[-1]
        ],
        "parameters": [
            {"line": "hbeta", "component": "broad1", "kind": "broad", "profile": "gaussian", "flux": 1.4e-14}
            | {"flux_err": 3e-16, "fwhm": 4512.3, "fwhm_err": 131.0, "shift": 12.0, "shift_err": None}
        ],
        "evidence": [
            {"question": "Broad Hβ?", "gain": 812.0, "threshold": 25.0, "accepted": True},
            {"question": "[O III] outflow?", "gain": 3.1, "threshold": 11.0, "accepted": False},
        ],
        "troughs": [
            {"line": "civ", "wave_min": wave[10 * at], "wave_max": wave[11 * at], "v_min": 3e3, "v_max": 9e3}
        ],
        "misfit_regions": [
            {"wave_min": 5200.0, "wave_max": 5260.0, "scale_kms": 2000.0, "significance": 5.2}
        ],
    }
    curves = Curves(
        wave, flux * unit, error * unit, pixels, {key: part * unit for key, part in parts.items()}
    )
    return Result(row, frozenset(row), curves, details)


def with_wavelet_record(result):
    """As if a first fit had missed an [O III] wing that the final one has."""
    curves = result.curves
    wing = 8 * np.nanmedian(curves.error) * gaussian(curves.wave_rest, 5002, 700)
    final = replace(
        curves,
        flux=curves.flux + wing,
        components=curves.components | {"outflow": wing},
        first_model=curves.model,
    )
    judged = curves.pixels != Pixel.EXCLUDED
    wave, good = curves.wave_rest[judged], curves.pixels[judged] == Pixel.USED
    before, after = ((final.flux - model)[judged] for model in (final.first_model, final.model))
    first = wavelet_test(wave, before, good)
    score = score_refit(wave, before, after, good, first.regions, first_parameters=6, second_parameters=8)
    record = {"fc": 1.75, "first": first.as_dict(), "final": wavelet_test(wave, after, good).as_dict()}
    record |= {
        "recommendation": 3,
        "final_model": 3,
        "score": score.as_dict(),
        "comments": ["Halpha is off."],
    }
    return replace(result, curves=final, details=result.details | {"wavelet": record})


def made_up_failure(name, message="The file is truncated."):
    return Result({"id": name, "file": f"{name}.fits", "status": "failed", "message": message})


class MadeUpRun:
    """The part of `Run` that the report and the comparison use, over results held in memory."""

    def __init__(self, path, results):
        self.path = path
        self.by_id = {result["id"]: result for result in results}
        example = made_up_result(size=38).values
        for result in results[:20]:
            example |= result.values
        kinds = {str: "str", bool: "bool", int: "int32", float: "float64"}
        self.columns = tuple(
            Column(
                name, kinds[type(value)], "km/s" if name.endswith(("fwhm", "shift")) else "", f"The {name}"
            )
            for name, value in example.items()
        )

    def read_columns(self, names):
        blanks = {"str": "", "bool": False, "int32": 0, "float64": np.nan}
        return {
            name: np.array([result.values.get(name, blanks[dtype]) for result in self.by_id.values()], dtype)
            for name, dtype, *_ in self.columns
            if name in names
        }

    def results(self, ids=None):
        return (self.by_id[name] for name in (self.by_id if ids is None else ids))
