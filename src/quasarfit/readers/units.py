"""Units as people spell them, converted through astropy once per spelling."""

import re
import warnings
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from quasarfit.errors import ReadError
from quasarfit.physics.constants import C_KMS
from quasarfit.spectrum import Array

ANGSTROM = "Angstrom"
LOGLAM = "loglam"
FLAM = "erg/s/cm2/Angstrom"
SURVEY_FLAM = "1e-17 erg/s/cm2/Angstrom"
RELATIVE = "relative"
ERROR_POWERS = {"sigma": 1, "variance": 2, "ivar": -2}  # each kind of error as a power of sigma

_NUMBER = r"(\d+\.?\d*|\.\d+)(e[-+]?\d+)?"
_RELATIVE = re.compile(
    r"relative|arbitrary.*|arb\.?.*|normali[sz]ed|uncalibrated|(counts?|cts?|adu|dn|electrons?)\b.*", re.I
)
_SPELLINGS = [
    (r"[µμ]|\bmicro-?(?=[mj])", "u"),
    (r"(?<![a-z])(angstro?e?ms?|ångströms?|ang|aa|a|å)(?![a-z])", "Angstrom"),
    (r"(?<![a-z])(microns?|umet(er|re)s?|um)\b", "um"),
    (r"(?<![a-z])(nanomet(er|re)s?|nm)(?![a-z])", "nm"),
    (r"jansky|jy", "Jy"),
    (r"\bujy", "uJy"),
    (r"\bnjy", "nJy"),
    (r"\bergs?\b", "erg"),
    (r"\b(sec|s)\b", "s"),
    (r"\bcm", "cm"),
    (r"hz", "Hz"),
    (r"erg/cm/s/Angstrom|\b(flam|cgs)\b", FLAM),  # the first is a slip in SDSS DR7 headers
    (r"\bfnu\b", "erg/s/cm2/Hz"),
    (r"^1?\s*[x×*]\s*(?=10)", ""),
    (r"^10\s*(?:\^|\*\*)?\s*\(?([-+]\d+)\)?", r"1e\1 "),
    (rf"^({_NUMBER})\s*[x×*]?\s*(?=[a-df-z]|erg)", r"\1 "),
]
_PLAIN = str.maketrans("−⁻⁰¹²³⁴⁵⁶⁷⁸⁹{}·", "--0123456789() ", "$\\")


class Scale(NamedTuple):
    """A conversion of the form factor × x ** power."""

    factor: float
    power: int


def _tidy(text: str) -> str:
    text = text.strip().translate(_PLAIN)
    for pattern, replacement in _SPELLINGS:
        text = re.sub(pattern, replacement, text, flags=re.I)
    return text


def _astropy_unit(text: str) -> Any:
    from astropy import units

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # astropy frowns on erg/s/cm2/A, which is how everyone writes it
        return units.Unit(_tidy(text), parse_strict="silent")


@lru_cache(maxsize=256)
def wave_scale(unit: str) -> Scale | None:
    """Å = factor × value ** power, for a length, frequency or energy. None for anything else."""
    if _tidy(unit) == ANGSTROM:  # the common cases do not wait for astropy to load
        return Scale(1.0, 1)
    from astropy import units

    parsed = _astropy_unit(unit)
    if not parsed.is_equivalent(units.AA, units.spectral()):
        return None
    return Scale(
        float(parsed.to(units.AA, 1.0, units.spectral())), 1 if parsed.is_equivalent(units.AA) else -1
    )


@lru_cache(maxsize=256)
def flux_scale(unit: str) -> Scale | None:
    """f_lambda in erg/s/cm²/Å = value × factor × (wavelength in Å) ** power. None if not a flux density."""
    cgs = re.fullmatch(rf"(?P<factor>{_NUMBER})? *(erg/(s/cm2|cm2/s)/Angstrom)?", _tidy(unit), re.I)
    if cgs and cgs[0]:  # a bare number is a multiple of erg/s/cm²/Å
        factor = float(cgs["factor"] or 1)
        return Scale(factor, 0) if 0 < factor < np.inf else None
    from astropy import units

    parsed = _astropy_unit(unit)
    if not isinstance(parsed, units.UnitBase):  # magnitudes are not linear in flux
        return None
    power_per_area = units.erg / units.s / units.cm**2
    planck = 6.62607015e-27  # erg s, exact in the SI
    for base, factor, power in (
        (power_per_area / units.AA, 1.0, 0),
        (power_per_area / units.Hz, C_KMS * 1e13, -2),
        (power_per_area, 1.0, -1),
        (units.photon / units.s / units.cm**2 / units.AA, planck * C_KMS * 1e13, -1),
    ):
        if parsed.is_equivalent(base):
            return Scale(float(parsed.to(base)) * factor, power)
    return None


def flux_ratio(unit: str, target: str) -> float:
    """The factor from one flux unit to another of its kind; 1 if either is not a known unit."""
    if unit == target:
        return 1.0
    given, wanted = flux_scale(unit), flux_scale(target)
    if given is None or wanted is None:
        return 1.0
    if given.power != wanted.power:
        raise ReadError(f"The error is in {unit} but the flux in {target}; give both in one unit.")
    return given.factor / wanted.factor


def is_relative(unit: str) -> bool:
    return bool(_RELATIVE.fullmatch(unit.strip()))


def could_be_flam(unit: str) -> bool:
    """For a unit that could not be used: whether it is just a remark or a misspelt erg/s/cm²/Å."""
    return not re.search(r"Hz|Jy|\b(nm|um|m|m2|W|sr|photons?|pix(el)?)\b|arcsec", _tidy(unit))


def is_wave_unit(unit: str) -> bool:
    return unit == LOGLAM or wave_scale(unit) is not None


def to_angstrom(wave: Array, unit: str) -> Array:
    if unit == LOGLAM:
        return 10.0**wave
    scale = wave_scale(unit)
    assert scale is not None
    return scale.factor * np.power(wave, scale.power)


def degrees_per(unit: str | None) -> float:
    """The size of a unit of angle. A remark in a unit's place, such as J2000, means degrees."""
    name = (unit or "deg").strip().lower().removesuffix("s")
    if name in ("deg", "degree"):
        return 1.0
    parsed = _astropy_unit("hourangle" if name in ("h", "hr", "hour") else name)
    return float(parsed.to("deg")) if parsed.is_equivalent("deg") else 1.0


def check_wave_unit(unit: str) -> str:
    if not is_wave_unit(unit):
        raise ReadError("Expected a unit of wavelength such as Angstrom, nm or um, or loglam.")
    return unit


def check_flux_unit(unit: str) -> str:
    if not is_relative(unit) and flux_scale(unit) is None:
        raise ReadError("Expected a flux density such as '1e-17 erg/s/cm2/Angstrom' or mJy, or 'relative'.")
    return unit
