"""Which measured numbers go into the catalogue, which mass is fiducial, and the flags that say why."""

from dataclasses import dataclass, field
from math import exp, isfinite, log10

import numpy as np

from quasarfit.engine.fit import Fit
from quasarfit.engine.problem import LINE_UNIT_KMS
from quasarfit.measure.continua import IRON_WINDOWS
from quasarfit.measure.findings import SIGMAS, Findings
from quasarfit.measure.quantities import Frame, bolometric
from quasarfit.measure.variations import Values
from quasarfit.physics.constants import C_KMS
from quasarfit.physics.velocity import to_x

Numbers = dict[str, float]

CONTINUUM_REACH_KMS = 18_000.0  # a luminosity needs data within this of its wavelength
HOST_HIDES = 0.8  # the host fraction past which the AGN continuum gives no mass
MAX_MASS_ERROR = 0.3
MIN_BROAD_FWHM = {"mgii": 1500.0, "civ": 1500.0}  # no narrow part is taken out in the UV
HBETA_WIDER_DEX, MAX_WIDTH_OFFSET = 0.05, 0.15  # Greene & Ho 2005 find a scatter of 0.1 dex
# Recipes in order of preference below z = 0.7, below z = 2, and beyond (Shen et al. 2011).
PREFERENCE = (
    (0.7, ("hbeta_vp06", "halpha_r13", "mgii_s11", "hbeta_gh05", "civ_vp06", "civ_vp06_1450")),
    (
        2.0,
        ("mgii_s11", "hbeta_vp06", "civ_vp06", "civ_vp06_1450", "mgii_vo09_2100", "halpha_r13", "hbeta_gh05"),
    ),
    (
        99.0,
        ("civ_vp06", "civ_vp06_1450", "mgii_s11", "mgii_vo09_2100", "hbeta_vp06", "halpha_r13", "hbeta_gh05"),
    ),
)
BY_LINE_LUMINOSITY = ("halpha_r13", "hbeta_gh05")
BOLOMETRIC_ORDER = ((0.7, (5100, 3000, 1350)), (2.0, (3000, 5100, 1350)), (99.0, (1350, 3000, 5100)))
HOST_DETAILS = ("host_sigma", "host_velocity", "host_log_age", "host_metallicity")


@dataclass
class Verdict:
    withheld: set[str] = field(default_factory=set)
    extra: Numbers = field(default_factory=dict)  # upper limits, and the zero of a host that was not found
    flags: set[str] = field(default_factory=set)
    recipe: str = ""
    bolometric_wave: int = 0

    def complete(self, values: Values) -> Values:
        """The columns that depend on the verdict."""
        mass = f"log_mbh_{self.recipe}" if self.recipe else None
        found = {"log_mbh": values[mass]} if mass else {}
        return found | (bolometric(values, self.bolometric_wave, mass) if self.bolometric_wave else {})


def judge(
    fit: Fit, findings: Findings, frame: Frame, value: Numbers, error: Numbers, badly_fitted: set[str]
) -> Verdict:
    """`error` is that of the linearised fit, so the verdict does not depend on the error method asked for."""
    verdict, unit = Verdict(flags=set(findings.flags)), fit.target.observation.unit
    for line, amplitude in findings.upper_limits.items():
        flux = verdict.extra[f"{line}_broad_flux_upper"] = amplitude * LINE_UNIT_KMS / C_KMS * unit
        verdict.extra[f"{line}_broad_log_l_upper"] = log10(flux) + frame.log_area
    _judge_continuum(verdict, fit, findings, frame, value, error)
    _judge_templates(verdict, fit, value, error)
    for recipe in fit.layout.model.recipes.values():
        if recipe.luminosity in verdict.withheld:
            verdict.withheld.add(f"log_mbh_{recipe.name}")
    if findings.main:
        _choose_mass(verdict, fit, findings, frame, value, error, badly_fitted)
    else:
        verdict.flags.add("no_broad_line")
    return verdict


def _judge_continuum(
    verdict: Verdict, fit: Fit, findings: Findings, frame: Frame, value: Numbers, error: Numbers
) -> None:
    observation, model = fit.target.observation, fit.layout.model
    x = to_x(model.luminosity_waves)
    covered = observation.covered(x - CONTINUUM_REACH_KMS, x + CONTINUUM_REACH_KMS) > 0.15
    # In a galaxy with no broad line, a featureless continuum is as likely to be young stars.
    starlight = "host_5100" in value and not findings.main and bool(findings.upper_limits)
    detected = False
    for wave, inside in zip(model.luminosity_waves, covered, strict=True):
        level, spread = value[f"continuum_{wave}"], error[f"continuum_{wave}"]
        if inside and level > SIGMAS * spread and not starlight:
            detected = True
            continue
        verdict.withheld.add(f"log_l{wave}")
        if inside and fit.layout.choice["continuum"]:
            floor = max(
                spread,
                0.02 * value.get("host_5100", 0) * (wave / 5100) ** 2,
                0.03 * np.median(observation.variance[observation.used]) ** 0.5,
            )
            verdict.extra[f"log_l{wave}_upper"] = (
                log10((max(level, 0) + SIGMAS * floor) * observation.unit) + frame.log_area
            )
    if not detected:
        if not error["slope"] < 0.3 or starlight:
            verdict.withheld |= {"slope", "intrinsic_ebv"}
        if (
            model.measure.ew_continuum == "agn"
            and model.continuum.kind != "none"
            and "slope" in verdict.withheld
        ):
            verdict.withheld |= {name for name in value if name.endswith("_ew")}
    if "log_l3000" in verdict.withheld:
        verdict.withheld.add("balmer_ratio_3000")
    if "log_l5100" in verdict.withheld:
        verdict.withheld.add("star_continuum_ratio_5100")
    if not covered[model.luminosity_waves.index(5100)]:
        verdict.withheld |= {"host_fraction_5100", "host_log_l5100"}
    elif "host" in fit.layout.coverage.family_names and not value.get("host_5100"):
        verdict.extra["host_fraction_5100"] = 0.0


def _judge_templates(verdict: Verdict, fit: Fit, value: Numbers, error: Numbers) -> None:
    observation, families = fit.target.observation, fit.layout.coverage.families
    for name, (low, high) in IRON_WINDOWS.items():
        if name in value and not (
            observation.covered(*to_x([low, high])) > 0.6 and value[name] > 2 * error[name]
        ):
            verdict.withheld.add(f"{name}_strength")
    if not any(value[name] > 5 * error[name] for name in IRON_WINDOWS if name in value):
        verdict.withheld.add("iron_fwhm")
    if not value.get("balmer_ratio_3000"):
        verdict.withheld.add("balmer_ratio_3000")
    if not value.get("host_5100"):
        verdict.withheld |= {*HOST_DETAILS, "host_log_l5100", "star_continuum_ratio_5100"}
    instrument = float(np.median(observation.blur_var))
    for f, family in enumerate(families):
        name = {"host": "host_sigma", "iron": "iron_fwhm"}.get(family.part, "")
        if name in value and name not in verdict.withheld:
            sigma = exp(fit.physical[1][f, 1])
            if sigma**2 + instrument < 1.05 * family.bank.native_var or fit.on_bound(f):
                verdict.withheld.add(name)
                verdict.flags.add(f"{family.part}_unresolved")
            elif error[name] > 0.28 * value[name]:  # hardly more than its prior
                verdict.withheld.add(name)


def _poor_lines(findings: Findings, value: Numbers, badly_fitted: set[str]) -> set[str]:
    return badly_fitted | {
        line
        for line in findings.main
        if value[f"{line}_broad_fwhm"] < MIN_BROAD_FWHM.get(line, 0)
        or findings.covered[line] < 0.6
        or f"{line}_at_bound" in findings.flags
    }


def _widths_differ(value: Numbers, error: Numbers) -> bool:
    """Whether Hβ, whose wings lie among iron, stars and [O III], belies a better measured Hα."""
    alpha, beta = "halpha_broad_fwhm", "hbeta_broad_fwhm"
    offset = log10(value[beta] / value[alpha]) - HBETA_WIDER_DEX
    return abs(offset) > MAX_WIDTH_OFFSET and error[alpha] / value[alpha] < error[beta] / value[beta]


def _choose_mass(
    verdict: Verdict,
    fit: Fit,
    findings: Findings,
    frame: Frame,
    value: Numbers,
    error: Numbers,
    badly_fitted: set[str],
) -> None:
    recipes = fit.layout.model.recipes
    order: tuple[str, ...] = next(names for limit, names in PREFERENCE if frame.z < limit)
    host_fraction = value.get("host_fraction_5100", 0)
    if host_fraction > HOST_HIDES or (host_fraction > 0.3 and not error["log_l5100"] < 0.15):
        verdict.flags.add("host_dominated")
        order = (*BY_LINE_LUMINOSITY, *(name for name in order if recipes[name].line in ("mgii", "civ")))

    poor = _poor_lines(findings, value, badly_fitted)
    if "hbeta" in findings.main and "halpha" in set(findings.main) - poor and _widths_differ(value, error):
        verdict.flags.add("balmer_widths_differ")
        poor.add("hbeta")

    def uncertain(name: str) -> bool:
        return not error[f"log_mbh_{name}"] < MAX_MASS_ERROR

    usable = [
        n
        for n in order
        if isfinite(value.get(f"log_mbh_{n}", np.nan)) and f"log_mbh_{n}" not in verdict.withheld
    ]
    if usable:
        verdict.recipe = min(usable, key=lambda name: (recipes[name].line in poor) + uncertain(name))
        verdict.flags |= {"mass_uncertain"} if uncertain(verdict.recipe) else set()
    elif frame.z > 0:
        verdict.flags.add("no_mass")
    if recipes[verdict.recipe].line in poor if usable else poor.issuperset(findings.main):
        verdict.flags.add("mass_line_poor")
    waves = next(waves for limit, waves in BOLOMETRIC_ORDER if frame.z < limit)
    verdict.bolometric_wave = next((wave for wave in waves if f"log_l{wave}" not in verdict.withheld), 0)
