"""The true values of a mock, under the catalogue's column names."""

from math import log10, nan, pi
from typing import Any

from quasarfit.physics.constants import C_KMS
from quasarfit.physics.cosmology import luminosity_distance_cm
from quasarfit.physics.masses import RECIPES
from quasarfit.simulate.absorption import trough_indices
from quasarfit.simulate.lines import LINES
from quasarfit.simulate.profiles import fwhm_kms
from quasarfit.simulate.source import Source

MAIN_LINES = ("halpha_broad", "hbeta_broad", "mgii_broad", "civ_broad")
_MARGIN_KMS = 3000.0  # the least coverage on each side of a wavelength


class _Coverage:
    """The rest wavelengths that a spectrum spans."""

    def __init__(self, low: float, high: float) -> None:
        self.low, self.high = low, high

    def __call__(self, wave: float, margin_kms: float = _MARGIN_KMS) -> bool:
        margin = 1 + max(margin_kms, _MARGIN_KMS) / C_KMS
        return self.low * margin <= wave <= self.high / margin


def sphere_cm2(z: float) -> float:
    """Luminosity over flux, in the default cosmology."""
    return 4 * pi * luminosity_distance_cm(z) ** 2


def _log(value: float) -> float:
    return log10(value) if value > 0 else nan


def _continuum(source: Source, covers: _Coverage) -> dict[str, float]:
    values = {
        f"log_l{wave}": _log(wave * float(source.continuum(wave))) if covers(wave) else nan
        for wave in (1350, 3000, 5100)
    }
    values["host_fraction_5100"] = source.host_fraction if covers(5100) else nan
    has_stellar_lines = source.host_fraction > 0 and (covers(4300) or covers(5200))
    values["host_sigma"] = source.host_sigma_kms if has_stellar_lines else nan
    return values


def _broad(source: Source, name: str, covers: _Coverage) -> dict[str, float]:
    wave, luminosity, fwhm = LINES[name].wave, source.luminosity(name), fwhm_kms(source.profile(name))
    if not (luminosity > 0 and covers(wave, 1.5 * fwhm)):
        luminosity = fwhm = nan
    return {
        f"{name}_fwhm": fwhm,
        f"{name}_log_l": _log(luminosity),
        f"{name}_flux": luminosity / sphere_cm2(source.z),
        f"{name}_ew": luminosity / (float(source.continuum(wave)) or nan),
    }


def _narrow(source: Source, covers: _Coverage) -> dict[str, Any]:
    def flux(name: str, luminosity: float) -> float:
        return luminosity / sphere_cm2(source.z) if luminosity > 0 and covers(LINES[name].wave) else nan

    def total(name: str) -> float:
        return flux(name, source.luminosity(name) + source.outflow_luminosity(name))

    outflow = flux("oiii5007", source.outflow_luminosity("oiii5007"))
    return {
        "halpha_narrow_flux": total("halpha_narrow"),
        "hbeta_narrow_flux": total("hbeta_narrow"),
        "oiii5007_log_l": _log(total("oiii5007") * sphere_cm2(source.z)),
        "oiii5007_core_flux": flux("oiii5007", source.luminosity("oiii5007")),
        "oiii5007_outflow_flux": outflow,
        "has_outflow": outflow > 0,
    }


def truth(source: Source, wave_low: float, wave_high: float) -> dict[str, Any]:
    """What a perfect fit between two observed wavelengths would give; NaN where absent or poorly covered."""
    covers = _Coverage(wave_low / (1 + source.z), wave_high / (1 + source.z))
    values: dict[str, Any] = {"z": source.z, **_continuum(source, covers)}
    for name in MAIN_LINES:
        values |= _broad(source, name, covers)
    values |= _narrow(source, covers)
    seen = [name for name in MAIN_LINES if values[f"{name}_flux"] > 0]
    values["n_broad"] = max((len(source.profile(name)) for name in seen), default=0)
    indices = trough_indices(source.troughs) if covers(1425) and covers(1549) else (nan, nan)
    values["civ_bi"], values["civ_ai"] = indices
    recipe = RECIPES["hbeta_vp06" if source.z < 0.7 else "mgii_s11" if source.z < 2 else "civ_vp06"]
    values["log_mbh"] = float(recipe.log_mass(values[recipe.luminosity], values[f"{recipe.line}_broad_fwhm"]))
    return values
