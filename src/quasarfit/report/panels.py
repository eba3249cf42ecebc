"""The panels that the figures are made of."""

from textwrap import fill
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from quasarfit.report.canvas import add_axes, add_text
from quasarfit.report.summary import headline
from quasarfit.report.view import (
    MODEL,
    SHADES,
    Floats,
    Span,
    View,
    Zoom,
    flux_limits,
    flux_unit,
    gap_starts,
    misfit_spans,
    part_styles,
    ranked_lines,
    residual_limit,
    running_mean,
    shaded_spans,
)
from quasarfit.result import Pixel, Result

# Inches.
WIDTH, LEFT, INNER = 11.0, 0.8, 10.0
FLUX_HEIGHT, RESIDUAL_HEIGHT, LEGEND_HEIGHT, BELOW = 2.5, 0.7, 0.45, 0.6
GAP, X_LABEL_GAP, Y_LABEL_GAP = 0.5, 0.24, 0.5
HEADING_HEIGHT = 0.72  # the id, and two lines of numbers and flags
ROW_HEIGHT = FLUX_HEIGHT + RESIDUAL_HEIGHT + BELOW
WAVE_LABEL = "Rest wavelength (Å)"


class Pair(NamedTuple):
    """A panel of flux over one of residuals, `width` inches wide."""

    upper: Axes
    lower: Axes
    width: float


def draw_heading(figure: Figure, result: Result) -> None:
    """The object's name, main numbers and flags."""
    name = " ".join(str(result.values.get("id", "")).split())
    add_text(figure, LEFT, 0.12, name if len(name) <= 90 else name[:89] + "…", fontsize=11, weight="bold")
    flags = f"    flags: {', '.join(result.flags)}" if result.flags else ""
    add_text(figure, LEFT, 0.34, fill(headline(result) + flags, 150), fontsize=9, color="0.25")


def block_height(n_zooms: int) -> float:
    return LEGEND_HEIGHT + ROW_HEIGHT * (2 if n_zooms else 1)


def add_block(figure: Figure, top: float, n_zooms: int) -> list[Pair]:
    """Empty panels: one pair for the whole spectrum, and under it a row of pairs for the zooms."""
    top += LEGEND_HEIGHT
    step = (INNER + GAP) / max(n_zooms, 1)
    row = [(LEFT + index * step, top + ROW_HEIGHT, step - GAP) for index in range(n_zooms)]
    return [_add_pair(figure, *place) for place in [(LEFT, top, INNER), *row]]


def _add_pair(figure: Figure, left: float, top: float, width: float) -> Pair:
    upper = add_axes(figure, left, top, width, FLUX_HEIGHT)
    lower = add_axes(figure, left, top + FLUX_HEIGHT, width, RESIDUAL_HEIGHT, sharex=upper)
    upper.tick_params(labelbottom=False)
    upper.locator_params(axis="y", nbins=5)
    upper.locator_params(axis="x", nbins=max(4, int(1.2 * width)), steps=[1, 2, 5, 10])
    lower.set_xlabel(WAVE_LABEL, fontsize=10)
    if left == LEFT:
        lower.set_ylabel("Res. (σ)", fontsize=10)
    # Left to place these itself, matplotlib measures every tick label several times.
    for axes, height in ((upper, FLUX_HEIGHT), (lower, RESIDUAL_HEIGHT)):
        axes.xaxis.set_label_coords(0.5, -X_LABEL_GAP / height)
        axes.yaxis.set_label_coords(-Y_LABEL_GAP / width, 0.5)
        axes.set_title("", y=1)
    return Pair(upper, lower, width)


def draw_block(pairs: list[Pair], result: Result, view: View, zooms: list[Zoom]) -> None:
    for (upper, lower, width), zoom in zip(pairs, [None, *zooms], strict=True):
        span = zoom.span if zoom else view.span
        bottom, peak = flux_limits(view, span, whole_peaks=zoom is not None)
        top = peak + 0.14 * (peak - bottom)  # room for the names of the lines
        upper.set(xlim=span, ylim=(bottom, top), label=zoom.label if zoom else "spectrum")
        _draw_data(upper, view, span, width)
        _draw_model(upper, view, span)
        shade(upper, view, span)
        _name_lines(upper, result, span, width)
        _draw_residual(lower, view, span, width)
        _mark_misfits(lower, result, span)
    for first_in_row in pairs[:2]:
        first_in_row.upper.set_ylabel(rf"$f_\lambda$ ({flux_unit(view)})", fontsize=10)
    _draw_legend(pairs[0].upper)


def trace(view: View, span: Span, values: Floats) -> tuple[Floats, Floats]:
    """The points of a curve inside a window, with a break at each hole in the wavelengths."""
    gaps = gap_starts(view)
    wave, values = np.insert(view.wave, gaps, view.wave[gaps]), np.insert(values, gaps, np.nan)
    inside = (wave >= span[0]) & (wave <= span[1])
    return wave[inside], values[inside]


def _smoothing(view: View, span: Span, width: float) -> int:
    """An odd number of pixels that spans about a sixtieth of an inch."""
    return 2 * int(np.count_nonzero(view.within(span)) / (120 * width)) + 1


def _draw_data(axes: Axes, view: View, span: Span, width: float) -> None:
    flux = np.where(view.pixels == Pixel.BAD, np.nan, view.flux)
    smoothing = _smoothing(view, span, width)
    if smoothing > 1:
        axes.plot(*trace(view, span, flux), color="0.78", lw=0.4, label="Data")
        mean = running_mean(np.where(view.pixels == Pixel.CLIPPED, np.nan, flux), smoothing)
        axes.plot(*trace(view, span, mean), color="0.15", lw=0.6, label=f"Mean of {smoothing} pixels")
    else:
        axes.plot(*trace(view, span, flux), color="0.3", lw=0.6, drawstyle="steps-mid", label="Data")
    clipped = (view.pixels == Pixel.CLIPPED) & view.within(span)
    if clipped.any():
        axes.plot(view.wave[clipped], view.flux[clipped], "x", color="0.4", ms=3, mew=0.6, label="Clipped")


def _draw_model(axes: Axes, view: View, span: Span) -> None:
    fitted = view.pixels != Pixel.EXCLUDED
    model = np.where(fitted, view.model, np.nan)
    axes.plot(*trace(view, span, model), color=MODEL.colour, lw=1.1, label=MODEL.label, zorder=4)
    faint = 0.01 * view.noise
    for name, style in part_styles(view).items():
        # Where a part is nil it is not drawn: otherwise all of them pile up along zero.
        part = np.where(fitted & (np.abs(view.parts[name]) > faint), view.parts[name], np.nan)
        dash = "--" if style.dashed else "-"
        axes.plot(*trace(view, span, part), dash, color=style.colour, lw=0.9, label=style.label)
    axes.axhline(0, color="0.6", lw=0.4, zorder=1)


def shade(axes: Axes, view: View, span: Span) -> None:
    for code, style in SHADES.items():
        bars = [(lo, hi - lo) for lo, hi in shaded_spans(view, code) if hi > span[0] and lo < span[1]]
        if bars:
            where = axes.get_xaxis_transform()
            axes.broken_barh(bars, (0, 1), transform=where, fc=style.colour, label=style.label, zorder=0)


def _name_lines(axes: Axes, result: Result, span: Span, width: float) -> None:
    room = 0.13 / width * (span[1] - span[0])  # the height of a letter
    lines: list[dict[str, Any]] = []
    for line in ranked_lines(result):
        if span[0] + room < line["wave"] < span[1] and all(
            abs(line["wave"] - x["wave"]) > room for x in lines
        ):
            lines.append(line)
    where = axes.get_xaxis_transform()
    axes.vlines([line["wave"] for line in lines], 0, 1, transform=where, color="0.88", lw=0.5, zorder=0.5)
    for line in lines:
        axes.text(
            line["wave"],
            0.975,
            line["label"],
            transform=where,
            rotation=90,
            ha="right",
            va="top",
            fontsize=8 if line.get("main") else 7,
            color="0.1" if line.get("main") else "0.35",
            parse_math=False,
            clip_on=True,
            zorder=5,
        )


def _draw_residual(axes: Axes, view: View, span: Span, width: float) -> None:
    residual, limit = view.residual, residual_limit(view, span)
    mean = running_mean(residual, max(5, 2 * _smoothing(view, span, width) + 1))
    axes.plot(*trace(view, span, residual), color="0.72", lw=0.4)
    axes.plot(*trace(view, span, mean), color="0.15", lw=0.6)
    axes.axhline(0, color=MODEL.colour, lw=0.7)
    shade(axes, view, span)
    axes.set(ylim=(-limit, limit), yticks=np.array([-1, 0, 1]) * np.floor(0.7 * limit))


def _mark_misfits(axes: Axes, result: Result, span: Span) -> None:
    bars = [(low, high - low) for low, high in misfit_spans(result) if high > span[0] and low < span[1]]
    if bars:
        axes.broken_barh(bars, (0, 0.08), transform=axes.get_xaxis_transform(), fc=MODEL.colour, zorder=3)


def _draw_legend(axes: Axes) -> None:
    handles = [item for item in (*axes.lines, *axes.collections) if not str(item.get_label()).startswith("_")]
    legend = axes.legend(
        handles=handles,
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=len(handles) if len(handles) <= 10 else (len(handles) + 1) // 2,
        fontsize=8.5,
        frameon=False,
        borderaxespad=0.1,
        handlelength=1.6,
        handletextpad=0.5,
        columnspacing=1.3,
    )
    for text, handle in zip(legend.get_texts(), legend.legend_handles, strict=True):
        text.set_parse_math(False)
        if handle is not None:
            handle.set(linewidth=1.6)
