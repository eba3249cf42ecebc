"""The quality flags: what each means, and whether it makes a row unreliable."""

from collections.abc import Iterable
from typing import NamedTuple


class Flag(NamedTuple):
    meaning: str
    unreliable: bool = False


_MAIN_LINES = {"halpha": "Hα", "hbeta": "Hβ", "mgii": "Mg II", "civ": "C IV"}
_LINE_FLAGS = {
    "not_covered": "Broad {} is off the edge, masked or absorbed: too little is left to measure.",
    "partial": "A fifth or more of broad {} is off the edge, masked or absorbed.",
    "not_detected": "Broad {} is covered but not detected; see its upper limit.",
    "at_bound": "The main component of broad {} ended on a bound of its width or velocity.",
}

FLAGS: dict[str, Flag] = {
    "flux_uncalibrated": Flag("The flux unit is unknown: fluxes, luminosities and masses are withheld."),
    "vacuum_assumed": Flag("The file does not say air or vacuum. Air would move z_sys by 83 km/s."),
    "errors_estimated": Flag("The file has no errors; they were estimated from the pixel scatter."),
    "errors_misstated": Flag("The pixel scatter is over 1.5 times, or under 0.67 of, the stated errors."),
    "resolution_unknown": Flag("The resolution is unknown: widths include the instrument's."),
    "not_dereddened": Flag("There is no position and no E(B-V): Galactic dust is not corrected."),
    "no_distance": Flag("The redshift is too near zero for a distance: no luminosities or masses."),
    "z_corrected": Flag("z_sys is over 1000 km/s from the redshift given."),
    "z_replaced": Flag("The spectrum did not match the redshift given, and clearly matches z_sys."),
    "z_doubtful": Flag(
        "Neither the redshift given nor another clearly matches. No z_sys, luminosities or masses.",
        True,
    ),
    "no_broad_line": Flag("None of Hα, Hβ, Mg II and C IV is measured as a broad line. No mass.", True),
    "no_mass": Flag("A broad line is measured, but no luminosity that its recipes need.", True),
    "host_dominated": Flag("Starlight hides the AGN continuum: the mass is from a line's luminosity."),
    "bal": Flag("Broad absorption troughs were found and left out of the fit."),
    "narrow_at_bound": Flag("The narrow lines ended on a bound of their width or velocity."),
    "narrow_balmer_joined": Flag(
        "The narrow Balmer lines are too wide and strong to be narrow: they count as broad."
    ),
    "balmer_widths_differ": Flag(
        "Hβ is far wider or narrower than Hα allows: the mass is from another line."
    ),
    "host_unresolved": Flag("host_sigma ended on a bound or is below what the templates resolve: withheld."),
    "iron_unresolved": Flag("The iron is as narrow as its template allows: its width is withheld."),
    "misfit": Flag("Structure remains in the residuals: `misfit` is over 5."),
    "mass_line_poor": Flag(
        "The line that gives the mass is badly fitted, largely missing, on a bound, or of a width that "
        "narrow lines also reach.",
        True,
    ),
    "mass_uncertain": Flag("The error of log_mbh is over 0.3 dex.", True),
    "not_converged": Flag("The final fit ran out of steps.", True),
} | {
    f"{line}_{name}": Flag(meaning.format(label))
    for line, label in _MAIN_LINES.items()
    for name, meaning in _LINE_FLAGS.items()
}


def is_reliable(names: Iterable[str]) -> bool:
    return not any(FLAGS[name].unreliable for name in names)
