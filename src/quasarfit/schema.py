"""Every column of the catalogue, with its unit and description. docs/columns.md is generated from this."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from quasarfit.errors import ModelError
from quasarfit.model import Model
from quasarfit.model.lines import FAINT_LINES, MAIN_LINES
from quasarfit.settings import Settings

KMS, FLUX, LOG_L, LOG_MASS = "km/s", "erg/(s cm2)", "log(erg/s)", "log(solMass)"


class Column(NamedTuple):
    name: str
    dtype: str
    unit: str
    description: str


IDENTITY = (
    Column("id", "str", "", "Identifier, distinct within the run"),
    Column("file", "str", "", "Name of the input file"),
    Column("ra", "float64", "deg", "Right ascension"),
    Column("dec", "float64", "deg", "Declination"),
    Column("z", "float64", "", "Redshift as given"),
    Column("z_sys", "float64", "", "Fitted systemic redshift, to which shifts refer (to z where it is NaN)"),
    Column(
        "z_sys_err", "float32", "", "1 sigma error of z_sys, with the scatter of its source about systemic"
    ),
    Column("z_sys_source", "str", "", "What gave z_sys: narrow, host, a broad line, or nothing"),
    Column("ebv", "float32", "mag", "Galactic E(B-V) that was corrected for"),
    Column("snr", "float32", "", "Median signal to noise of a fitted pixel"),
    Column("status", "str", "", "ok or failed"),
    Column("message", "str", "", "Why the row failed"),
    Column("flags", "str", "", "Quality flags, joined by commas"),
    Column("reliable", "bool", "", "A broad line is measured and no flag casts doubt on it or on the mass"),
    Column("n_broad", "int32", "", "Most broad components in any measured main line"),
    Column("has_outflow", "bool", "", "The model holds a narrow-line outflow"),
    Column("has_host", "bool", "", "The model holds starlight"),
    Column(
        "chi2_red",
        "float32",
        "",
        "Chi-square per degree of freedom of the fitted pixels, by their stated errors",
    ),
    Column("n_pixels", "int32", "", "Pixels fitted"),
    Column("n_clipped", "int32", "", "Pixels left out as spikes or narrow absorption"),
    Column("noise_scale", "float32", "", "Measured pixel scatter over the stated errors"),
    Column("misfit", "float32", "", "Wavelet score of the structure left in the residuals; 0 to 3 is good"),
    Column("mbh_recipe", "str", "", "The recipe that gave log_mbh"),
    Column("ew_continuum", "str", "", "The continuum to which equivalent widths refer"),
)
GLOBAL = (
    (
        "log_mbh",
        LOG_MASS,
        "Fiducial black-hole mass. Its error leaves out the recipes' scatter of 0.3 to 0.55 dex",
    ),
    ("log_lbol", LOG_L, "Bolometric luminosity from the AGN continuum (Richards et al. 2006)"),
    ("log_edd_ratio", "", "log10 of the bolometric over the Eddington luminosity"),
    ("slope", "", "Mean slope of the AGN continuum in ln f_lambda against ln lambda"),
    ("intrinsic_ebv", "mag", "Reddening of the AGN continuum (SMC law), where the model frees it"),
    ("host_fraction_5100", "", "Host over host plus AGN continuum at 5100 A; 0 if sought and not found"),
    ("star_continuum_ratio_5100", "", "Host over AGN continuum at 5100 A"),
    ("host_log_l5100", LOG_L, "lambda L_lambda of the host at 5100 A"),
    ("host_sigma", KMS, "Intrinsic stellar velocity dispersion"),
    ("host_velocity", KMS, "Velocity of the stars"),
    ("host_log_age", "log(yr)", "Mean log age of the stars, weighted by their light at 5100 A"),
    ("host_metallicity", "", "Mean [Z/H] of the stars, weighted by their light at 5100 A"),
    ("iron_fwhm", KMS, "Intrinsic FWHM of the Fe II lines"),
    ("iron_optical_strength", "", "Fe II flux in 4434-4684 A over broad H-beta"),
    ("iron_uv_strength", "", "Fe II flux in 2250-2650 A over broad Mg II"),
    ("balmer_ratio_3000", "", "Balmer continuum over AGN continuum at 3000 A"),
    ("oiii5007_w80", KMS, "Width that holds the central 80% of [O III], outflow included"),
    ("oiii5007_outflow_velocity", KMS, "Outflow's absolute shift from the core plus twice its sigma"),
    ("civ_blueshift", KMS, "Flux median of C IV, positive to the blue; needs z_sys from another line"),
    ("civ_bi", KMS, "Balnicity index of C IV (Weymann et al. 1991); 0 if sought and not found"),
    ("civ_ai", KMS, "Absorption index of C IV (Hall et al. 2002); 0 if sought and not found"),
)
UNPAIRED = (
    ("civ_trough_vmin", KMS, "Slowest outflow speed in the C IV troughs"),
    ("civ_trough_vmax", KMS, "Fastest outflow speed in the C IV troughs"),
)
QUANTITIES = {
    "flux": (FLUX, "Observed, dereddened flux of {}"),
    "log_l": (LOG_L, "Luminosity of {}"),
    "ew": ("Angstrom", "Rest equivalent width of {}"),
    "fwhm": (KMS, "Intrinsic width between the outermost half-maximum points of {}"),
    "sigma": (KMS, "Intrinsic dispersion of {}, within 2.5 FWHM of its median"),
    "shift": (KMS, "Velocity of the flux median of {}, positive to the red"),
    "peak": (KMS, "Velocity of the peak of {}, positive to the red"),
}
EVERY_LINE: tuple[str, ...] = ("flux", "log_l", "ew", "fwhm", "sigma", "shift")
PART_OF_A_LINE = ("flux", "log_l", "fwhm", "shift")


def line_prefix(model: Model, line: str, broad: bool) -> str:
    return f"{line}_broad" if broad else line if model.line_list[line].forbidden else f"{line}_narrow"


def model_profiles(model: Model) -> list[tuple[str, bool]]:
    """Each (line, whether broad) that has columns: the main ones in any model, then by wavelength."""
    own = {(line, part.is_broad) for name, part in model.components.items() for line in model.lines_of(name)}
    main = [*((line, True) for line in MAIN_LINES), ("oiii5007", False)]
    return main + sorted(own.difference(main), key=lambda p: (not p[1], model.line_list[p[0]].wave, p[0]))


def _measured(model: Model) -> Iterator[tuple[str, str, str]]:
    yield from GLOBAL
    for wave in model.luminosity_waves:
        yield f"log_l{wave}", LOG_L, f"lambda L_lambda of the AGN continuum alone at {wave} A"
    for recipe in model.recipes.values():
        yield (
            f"log_mbh_{recipe.name}",
            LOG_MASS,
            f"Mass from {recipe.line} and {recipe.luminosity} ({recipe.citation})",
        )
    for line, broad in model_profiles(model):
        prefix, what = line_prefix(model, line, broad), f"{'broad' if broad else 'narrow'} {line}"
        parts = [(prefix, what, EVERY_LINE[:3] if line in FAINT_LINES else EVERY_LINE)]
        if broad and line in MAIN_LINES:
            near = f"the components of {what} within {model.measure.systemic_kms:g} km/s of systemic"
            parts = [(prefix, what, tuple(QUANTITIES)), (f"{prefix}_systemic", near, PART_OF_A_LINE)]
        elif (line, broad) == ("oiii5007", False):
            parts += [
                (f"{prefix}_{part}", f"the {part} of {line}", PART_OF_A_LINE) for part in ("core", "outflow")
            ]
        for stem, subject, quantities in parts:
            yield from (
                (f"{stem}_{q}", QUANTITIES[q][0], QUANTITIES[q][1].format(subject)) for q in quantities
            )


@lru_cache(maxsize=8)
def _columns(model: Model) -> tuple[Column, ...]:
    found = list(IDENTITY)
    for name, unit, description in _measured(model):
        error_unit = "dex" if unit.startswith("log") else unit
        found.append(Column(name, "float32", unit, description))
        found.append(Column(f"{name}_err", "float32", error_unit, f"1 sigma error of {name}"))
    limits = [f"{line}_broad_log_l" for line in MAIN_LINES] + [
        f"log_l{wave}" for wave in model.luminosity_waves
    ]
    extra = [
        (f"{name}_upper", LOG_L, f"3 sigma upper limit where {name} is covered but not detected")
        for name in limits
    ]
    extra += [
        (f"{line}_broad_flux_upper", FLUX, f"3 sigma upper limit on undetected broad {line}")
        for line in MAIN_LINES
    ]
    found += [Column(name, "float32", unit, description) for name, unit, description in (*UNPAIRED, *extra)]
    names = {column.name for column in found}
    for recipe in model.measure.recipes:
        for needed in (recipe.luminosity, f"{recipe.line}_broad_fwhm"):
            if needed not in names:
                raise ModelError(f"measure.recipes, {recipe.name}: the catalogue has no column {needed}.")
    return tuple(found)


def columns(settings: Settings) -> tuple[Column, ...]:
    return _columns(settings.model)
