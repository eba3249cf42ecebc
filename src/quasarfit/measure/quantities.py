"""The catalogue's numbers for each variation of a fit."""

from dataclasses import dataclass
from functools import lru_cache
from math import log10, pi

import numpy as np

from quasarfit.engine.problem import LINE_UNIT_KMS
from quasarfit.engine.scope import line_positions
from quasarfit.measure.broad import tallest
from quasarfit.measure.continua import measure_continua, under_lines
from quasarfit.measure.findings import Findings
from quasarfit.measure.shapes import measure_shapes
from quasarfit.measure.systemic import systemic_velocity
from quasarfit.measure.variations import Values, Variations
from quasarfit.physics.constants import C_KMS
from quasarfit.physics.cosmology import luminosity_distance_cm
from quasarfit.physics.masses import BOLOMETRIC, LOG_L_EDD_PER_MSUN
from quasarfit.schema import line_prefix


@dataclass(frozen=True)
class Frame:
    """The redshift and cosmology that turn fluxes into luminosities."""

    z: float
    h0: float
    om: float

    @property
    def log_area(self) -> float:
        return _log_area(self.z, self.h0, self.om) if self.z > 0 else float("nan")


@lru_cache(maxsize=4)
def _log_area(z: float, h0: float, om: float) -> float:
    return log10(4 * pi) + 2 * log10(luminosity_distance_cm(z, h0, om))


def _profiles(variations: Variations, findings: Findings) -> dict[str, tuple[str, list[int]]]:
    """The line and the raw columns behind each prefix of columns."""
    fit, layout = variations.fit, variations.fit.layout
    found = {
        line_prefix(layout.model, *key): (key[0], findings.slots(layout, key)) for key in findings.detected
    }
    if "oiii5007" in found:
        every = found["oiii5007"][1]
        core = [i for i in every if layout.model.components[layout.key(i)[0]].kind == "narrow"]
        peak = tallest(fit, every)
        if len(core) == 1 and fit.kinematics(peak)[1] < fit.kinematics(core[0])[1]:
            core = [peak]  # the two have changed places, to suit other lines
        for part, slots in (("core", core), ("outflow", [i for i in every if i not in core])):
            if fit.raw[slots].any():
                found[f"oiii5007_{part}"] = ("oiii5007", slots)
    if findings.source in ("narrow", "host"):
        systemic = systemic_velocity(variations, findings)[0]
        for line in findings.main:
            slots = findings.slots(layout, (line, True))
            near = [
                i for i in slots if abs(fit.kinematics(i)[0] - systemic) <= layout.model.measure.systemic_kms
            ]
            if fit.raw[near].any():
                found[f"{line}_broad_systemic"] = (line, near)
    return found


def measure(variations: Variations, findings: Findings, frame: Frame) -> Values:
    """Columns, and the raw material of others under names that the schema does not have."""
    with np.errstate(all="ignore"):
        values = measure_continua(variations) | _lines(variations, findings, frame)
        _luminosities(values, variations, frame)
        _masses(values, variations, findings)
    return values


def _lines(variations: Variations, findings: Findings, frame: Frame) -> Values:
    model, unit = variations.fit.layout.model, variations.fit.target.observation.unit
    profiles = _profiles(variations, findings)
    shapes = measure_shapes(variations, {prefix: slots for prefix, (_, slots) in profiles.items()})
    systemic = systemic_velocity(variations, findings, shapes)
    values = {"systemic": systemic}
    if not profiles:
        return values
    members = np.zeros((len(profiles), variations.raw.shape[1]))
    for row, (_, slots) in zip(members, profiles.values(), strict=True):
        row[slots] = LINE_UNIT_KMS / C_KMS
    lines = [line for line, _ in profiles.values()]
    flux = members @ variations.raw.T
    continuum = under_lines(variations, np.array([line_positions(model)[line] for line in lines])).T
    ew = flux / continuum * np.array([model.line_list[line].wave for line in lines])[:, None]
    observed = flux * unit
    log_l = np.log10(observed) + frame.log_area
    for i, prefix in enumerate(profiles):
        shape = shapes[prefix]
        values |= {f"{prefix}_flux": observed[i], f"{prefix}_log_l": log_l[i], f"{prefix}_ew": ew[i]}
        values |= {f"{prefix}_fwhm": shape["fwhm"], f"{prefix}_sigma": shape["sigma"]}
        values[f"{prefix}_shift"] = shape["shift"] - systemic
    values |= {f"{line}_broad_peak": shapes[f"{line}_broad"]["peak"] - systemic for line in findings.main}
    if "oiii5007" in shapes:
        values["oiii5007_w80"] = shapes["oiii5007"]["w80"]
    if "oiii5007_outflow" in shapes:
        wing, core = shapes["oiii5007_outflow"], shapes.get("oiii5007_core", {"shift": systemic})
        values["oiii5007_outflow_velocity"] = np.abs(wing["shift"] - core["shift"]) + 2 * wing["sigma"]
    if "civ" in findings.main and findings.source not in ("", "civ"):
        values["civ_blueshift"] = -values["civ_broad_shift"]
    return values


def _luminosities(values: Values, variations: Variations, frame: Frame) -> None:
    unit = variations.fit.target.observation.unit
    for wave in variations.fit.layout.model.luminosity_waves:
        values[f"log_l{wave}"] = np.log10(values[f"continuum_{wave}"] * unit) + frame.log_area
    if "host_5100" in values:
        host, agn = values["host_5100"], values["continuum_5100"]
        values["host_log_l5100"] = np.log10(host * unit) + frame.log_area
        values["host_fraction_5100"], values["star_continuum_ratio_5100"] = host / (host + agn), host / agn
        values["host_velocity"] = values["host_velocity"] - values["systemic"]
    for name, line in (("iron_optical", "hbeta"), ("iron_uv", "mgii")):
        if name in values and f"{line}_broad_flux" in values:
            values[f"{name}_strength"] = values[name] * unit / values[f"{line}_broad_flux"]


def _masses(values: Values, variations: Variations, findings: Findings) -> None:
    for recipe in variations.fit.layout.model.recipes.values():
        fwhm, log_l = values.get(f"{recipe.line}_broad_fwhm"), values.get(recipe.luminosity)
        if fwhm is not None and log_l is not None:
            values[f"log_mbh_{recipe.name}"] = recipe.log_mass(log_l, fwhm, values.get("civ_blueshift"))


def bolometric(values: Values, wave: int, mass: str | None) -> Values:
    log_lbol = values[f"log_l{wave}"] + log10(BOLOMETRIC[wave])
    ratio = {"log_edd_ratio": log_lbol - values[mass] - LOG_L_EDD_PER_MSUN} if mass else {}
    return {"log_lbol": log_lbol} | ratio
