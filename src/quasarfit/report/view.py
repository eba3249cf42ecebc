"""What to show of a fit, whatever draws it: colours, units, zoom regions and axis limits."""

from dataclasses import dataclass
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from quasarfit.errors import FitError
from quasarfit.physics.constants import C_KMS
from quasarfit.result import Curves, Pixel, Result

Floats = NDArray[np.floating]
Mask = NDArray[np.bool_]
Span = tuple[float, float]


class Style(NamedTuple):
    label: str
    colour: str
    dashed: bool = False


# Okabe & Ito's palette, with Tol's wine and indigo. Hues that could be confused differ in dash too.
MODEL = Style("Model", "#D55E00")
PARTS = {
    "continuum": Style("Continuum", "#E69F00", dashed=True),
    "host": Style("Host", "#882255"),
    "iron": Style("Fe II", "#56B4E9"),
    "balmer": Style("Balmer", "#999933", dashed=True),
    "broad": Style("Broad", "#0072B2"),
    "wind": Style("Wind", "#332288", dashed=True),
    "narrow": Style("Narrow", "#009E73"),
    "outflow": Style("Outflow", "#CC79A7"),
}
USER_COLOURS = ("#117733", "#AA4499", "#44AA99", "#661100")
SHADES = {
    Pixel.EXCLUDED: Style("Not fitted", "#E9E9E9"),
    Pixel.BAD: Style("Bad pixels", "#F7F0C0"),
    Pixel.TROUGH: Style("Trough", "#DDD3EE"),
}

# Where to zoom (vacuum Å) when the model names no main line, or few of them are covered.
USUAL_LINES = {"Hα": 6564.6, "Hβ": 4862.7, "Mg II": 2798.8, "C IV": 1549.1, "C III]": 1908.7, "Lyα": 1215.7}
ZOOM_HALF_WIDTH_KMS = (11_000.0, 25_000.0)  # the least holds [O III] beside Hβ and [S II] beside Hα
MOST_ZOOMS = 4


class Zoom(NamedTuple):
    label: str
    span: Span


@dataclass(frozen=True, eq=False)
class View:
    """A fit's curves in units of 10**exponent, so that the numbers on the axis are of order 1 to 1000."""

    wave: Floats
    flux: Floats
    error: Floats
    pixels: NDArray[np.uint8]
    parts: dict[str, Floats]
    model: Floats
    exponent: int
    calibrated: bool

    @property
    def used(self) -> Mask:
        return self.pixels == Pixel.USED

    @property
    def noise(self) -> float:
        return float(np.median(self.error[self.used]))

    @property
    def residual(self) -> Floats:
        """(data - model) / error, NaN where the pixel was not fitted."""
        blank = np.full(self.wave.shape, np.nan)
        return np.divide(self.flux - self.model, self.error, out=blank, where=self.used & (self.error > 0))

    @property
    def span(self) -> Span:
        """The fitted range with a margin, which is all of a spectrum unless the model fits a window."""
        fitted = self.wave[self.pixels != Pixel.EXCLUDED]
        margin = 0.12 * (fitted[-1] - fitted[0])
        return float(max(self.wave[0], fitted[0] - margin)), float(min(self.wave[-1], fitted[-1] + margin))

    def within(self, span: Span) -> Mask:
        return (self.wave >= span[0]) & (self.wave <= span[1])


def require_curves(result: Result) -> Curves:
    if result.curves is None:
        reason = result.values.get("message") or "its curves were not kept."
        raise FitError(f"{result.values.get('id') or 'This spectrum'} has no fit to show: {reason}")
    return result.curves


def make_view(result: Result) -> View:
    curves = require_curves(result)
    calibrated = "flux_uncalibrated" not in result.flags
    level = float(np.percentile(np.abs(curves.flux[curves.pixels == Pixel.USED]), 75))
    exponent = int(np.floor(np.log10(level))) if level > 0 else 0
    if calibrated and -18 <= exponent <= -15:
        exponent = -17  # the surveys' own unit
    elif -1 <= exponent <= 2:
        exponent = 0

    def scaled(values: Floats) -> Floats:
        return np.asarray(values, dtype=np.float64) / 10.0**exponent

    parts = {name: scaled(part) for name, part in curves.components.items() if np.any(part)}
    wave = np.asarray(curves.wave_rest, dtype=np.float64)
    flux, error, model = scaled(curves.flux), scaled(curves.error), scaled(curves.model)
    return View(wave, flux, error, curves.pixels, parts, model, exponent, calibrated)


def flux_unit(view: View) -> str:
    power = str(view.exponent).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
    unit = "erg s⁻¹ cm⁻² Å⁻¹" if view.calibrated else "file units"
    return f"10{power} {unit}" if view.exponent else unit


def part_styles(view: View) -> dict[str, Style]:
    """A style for each component, the user's own templates last."""
    known = {name: style for name, style in PARTS.items() if name in view.parts}
    own = zip((name for name in view.parts if name not in PARTS), cycle(USER_COLOURS))
    return known | {name: Style(name, colour, dashed=True) for name, colour in own}


def number(result: Result, column: str) -> float:
    """A column's value, NaN when it is missing from the row or from the model's catalogue."""
    return float(result.values.get(column, np.nan))


def zooms(result: Result, view: View) -> list[Zoom]:
    """A window on each main line that has fitted pixels, wide enough for its broad wings."""
    lines = [line for line in result.details.get("lines", ()) if line.get("main")]
    main = [(line["label"], line["wave"], number(result, f"{line['name']}_broad_fwhm")) for line in lines]
    usual = [(label, wave, np.nan) for label, wave in USUAL_LINES.items()]
    found: list[Zoom] = []
    for index, (label, wave, fwhm_kms) in enumerate(main + usual):
        if len(found) >= (MOST_ZOOMS if index < len(main) else MOST_ZOOMS - 1):
            break
        half = wave * float(np.clip(2.5 * np.nan_to_num(fwhm_kms), *ZOOM_HALF_WIDTH_KMS)) / C_KMS
        covered = np.count_nonzero(view.used & view.within((wave - half / 2, wave + half / 2))) >= 5
        if covered and not any(zoom.span[0] < wave < zoom.span[1] for zoom in found):
            span = float(max(wave - half, view.wave[0])), float(min(wave + half, view.wave[-1]))
            found.append(Zoom(label, span))
    return sorted(found, key=lambda zoom: zoom.span)


def flux_limits(view: View, span: Span, *, whole_peaks: bool = False) -> Span:
    """Limits from the model and a running median of the fitted pixels, so that no spike can set them.

    Narrow lines that tower over the rest are cut off, unless `whole_peaks` and there is no broad line to see.
    """
    keep = view.used & view.within(span)
    if np.count_nonzero(keep) < 5:
        keep = view.used
    flux, model = view.flux[keep], view.model[keep]
    smooth = np.median(sliding_window_view(flux, min(9, flux.size)), axis=1)
    noise = float(np.median(view.error[keep]))
    thin = sum((view.parts[name][keep] for name in ("narrow", "outflow") if name in view.parts), 0 * model)
    peak = float(max(model.max(), np.percentile(smooth, 99.5)))
    base = float((model - thin).max())
    has_broad = "broad" in view.parts and view.parts["broad"][keep].max() > noise
    if has_broad or not whole_peaks:
        peak = min(peak, 2.5 * base + 10 * noise)
    top = peak + 2.5 * noise
    bottom = min(0.0, float(np.percentile(smooth, 1)) - 1.5 * noise)
    height = top - bottom if top > bottom else 1.0
    return bottom - 0.03 * height, top + 0.05 * height


def residual_limit(view: View, span: Span) -> float:
    residual = np.abs(view.residual[view.within(span)])
    residual = residual[np.isfinite(residual)]
    return max(4.5, 1.3 * float(np.percentile(residual, 99))) if residual.size else 4.5


def shaded_spans(view: View, code: Pixel) -> list[Span]:
    """The wavelength ranges, from pixel edge to pixel edge, of each run of pixels with this code."""
    edges = np.concatenate([view.wave[:1], (view.wave[1:] + view.wave[:-1]) / 2, view.wave[-1:]])
    changes = np.flatnonzero(np.diff(view.pixels == code, prepend=False, append=False))
    return [(float(low), float(high)) for low, high in edges[changes].reshape(-1, 2)]


def gap_starts(view: View) -> NDArray[np.intp]:
    """Indices of the pixels that follow a hole in the wavelengths, where a drawn line must break."""
    step = np.diff(np.log(view.wave))
    return np.flatnonzero(step > 20 * np.median(step)) + 1


def misfit_spans(result: Result) -> list[Span]:
    return [(region["wave_min"], region["wave_max"]) for region in result.details.get("misfit_regions", ())]


def ranked_lines(result: Result) -> list[dict[str, Any]]:
    """The lines worth naming, in the order in which they claim room: the best known, then the brightest."""

    def rank(line: dict[str, Any]) -> tuple[bool, bool, float]:
        fluxes = number(result, f"{line['name']}_broad_flux"), number(result, f"{line['name']}_flux")
        return (
            not line.get("main"),
            line["label"] not in USUAL_LINES,
            -sum(flux for flux in fluxes if flux > 0),
        )

    lines = result.details.get("lines", ())
    return sorted((line for line in lines if line.get("main") or line.get("detected")), key=rank)


def running_mean(values: Floats, width: int) -> Floats:
    """The mean of the finite values among `width` neighbours, NaN where the value itself is."""
    finite = np.isfinite(values)
    kernel = np.ones(min(width, values.size))
    total = np.convolve(np.where(finite, values, 0.0), kernel, mode="same")
    count = np.convolve(finite, kernel, mode="same")
    return np.divide(total, count, out=np.full(values.shape, np.nan), where=finite)
