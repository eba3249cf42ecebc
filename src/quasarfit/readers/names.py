"""Column names as people write them, and what each stands for."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import NamedTuple

_WAVE = r"(wave?(length)?s?|wv|wvl|wl|wlen|lam(bda|da)?|λ|spectralaxis|awav|freq(uency)?)"
_FRAME = r"(obs(erved)?|rest(frame)?|vac(uum)?|air)"
_FLUX = r"(flux(es|d|density)?|f(lux)?lam(bda)?|fλ|f(lux)?nu|fν|spec(trum)?|counts|intensity|f)"
_WHICH = r"(opt|mean|median|obs(erved)?|rel(ative)?|norm)"
_SIGMA = r"(err(or)?s?|sig(ma)?|σ|unc(ert(ainty|ainties)?)?|noise|std(dev)?|stdev|rms)"

ERROR_KINDS = ("ivar", "sigma", "variance")

# Patterns match a name in lower case, with its unit, spaces and punctuation removed.
_ROLES = {
    "wave": rf"(opt)?{_FRAME}?{_WAVE}{_FRAME}?",
    "loglam": rf"log(10)?{_WAVE}",
    "flux": rf"{_WHICH}?{_FLUX}{_WHICH}?",
    "ivar": rf"{_WHICH}?{_FLUX}?(ivars?|inv(erse)?var(iance)?|weights?){_FLUX}?",
    "variance": rf"{_WHICH}?{_FLUX}?var(iance)?{_FLUX}?",
    "sigma": rf"{_WHICH}?({_FLUX}|y)?1?{_SIGMA}{_FLUX}?|(e|d|delta){_FLUX}",
    "mask": r"(opt|and|pixel)?mask|bad(pix(el)?)?|dq|qual(ity)?|flags?",
    "good": r"good(pix(el)?)?|valid|gpm",
    "file": r"(spec(trum)?)?file(name|path)?|path|fname",
    "id": r"id|(target|spec|specobj|obj|object|source|obs|cata|catalog|sparcl)id"
    r"|(obj|object|target|source|c)?name|object",
    "z": r"z|redshift|zspec|specz|zem|zqso",
    "ebv": r"ebv|ebmv",
    "ra": r"(target|plug|obj)?ra(j2000|deg|icrs)?|rightascension",
    "dec": r"(target|plug|obj)?dec(j2000|deg|icrs)?|dej2000|dedeg|declination",
}
_PATTERNS = {role: re.compile(pattern) for role, pattern in _ROLES.items()}
_BRACKETED = re.compile(r"(.+?)\s*(?:\[(.*)\]|\((.*)\)|\s(?:in|/)\s(.*))")
_SUFFIXED = re.compile(
    r"(.+?)[_ /]+(a|aa|å|ang|angstroms?|nm|[uµ]m|microns?|[gt]?hz|[munµ]?jy|cgs|1e-\d+|(?:1e-\d+ )?erg.*)",
    re.I,
)


class Name(NamedTuple):
    role: str | None
    key: str  # the name in lower case, without unit or punctuation
    unit: str | None


def _role(key: str) -> str | None:
    return next((role for role, pattern in _PATTERNS.items() if pattern.fullmatch(key)), None)


def squash(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.lower())


@lru_cache(maxsize=4096)
def parse_name(name: str) -> Name:
    """'Flux [mJy]', 'flux (mJy)' and 'flux_mJy' are all the role "flux" with the unit mJy."""
    name = name.strip()
    if role := _role(squash(name)):
        return Name(role, squash(name), None)
    for pattern in (_BRACKETED, _SUFFIXED):
        if parts := pattern.fullmatch(name):
            key, unit = squash(parts[1]), next((part for part in parts.groups()[1:] if part), "").strip()
            if _role(key) or pattern is _BRACKETED:
                return Name(_role(key), key, unit or None)
    return Name(None, squash(name), None)


def roles(names: Iterable[str]) -> set[str]:
    return {role for name in names if (role := parse_name(name).role)}


def having(names: Collection[str], *wanted: str) -> list[str]:
    """The names that have one of the wanted roles, in the order of those roles."""
    return [name for role in wanted for name in names if parse_name(name).role == role]
