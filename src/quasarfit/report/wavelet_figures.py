"""The figures of the wavelet selection: AMARU's figure 3 (first and final fit) and A.1 (coefficients)."""

from dataclasses import replace
from textwrap import wrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from quasarfit.errors import QuasarfitError
from quasarfit.report.canvas import Canvas, add_axes, add_text
from quasarfit.report.explain import model_label
from quasarfit.report.panels import (
    BELOW,
    HEADING_HEIGHT,
    INNER,
    LEFT,
    WAVE_LABEL,
    WIDTH,
    add_block,
    block_height,
    draw_block,
    draw_heading,
    shade,
    trace,
)
from quasarfit.report.view import MODEL, Span, View, flux_unit, make_view, require_curves, zooms
from quasarfit.result import Result
from quasarfit.select.amaru_rules import BROAD_LEVELS
from quasarfit.select.wavelet import Level, haar_levels, judged_span

TEXT_LINE, LEVEL_HEIGHT = 0.19, 1.1  # inches


def _record(result: Result) -> dict[str, Any]:
    require_curves(result)
    if not result.details.get("wavelet"):
        raise QuasarfitError(
            "This figure shows the wavelet selection: fit with --select wavelet or --model amaru."
        )
    return result.details["wavelet"]


def _first_view(result: Result, final: View) -> View:
    """The fit that was judged. Of a fit that was replaced, only the total is kept."""
    first = require_curves(result).first_model
    if first is None or not _record(result)["final"]:
        return final
    return replace(final, model=np.asarray(first, dtype=np.float64) / 10.0**final.exponent, parts={})


def _flagged_regions(test: dict[str, Any] | None) -> list[Span]:
    """The regions with deviations at the levels that the recommendation goes by."""
    if not test:
        return []
    counts = test["deviations"]
    flagged = [name for name in counts if any(counts[name][level] for level in BROAD_LEVELS)]
    return sorted({(test["regions"][name][0], test["regions"][name][1]) for name in flagged})


def _delimit(axes: Axes, regions: list[Span]) -> None:
    limits = axes.get_xlim()
    axes.vlines(np.ravel(regions), 0, 1, transform=axes.get_xaxis_transform(), color="0.2", lw=0.7, ls="--")
    axes.set_xlim(limits)


def stages_figure(result: Result) -> Figure:
    """The first fit above the final one, on the same axes; dashed lines bound the regions with deviations."""
    record, final = _record(result), make_view(result)
    windows = zooms(result, final)
    first_test = record["first"]
    stages = [
        (
            "First fit",
            f"recommends {model_label(record['recommendation'])}",
            _first_view(result, final),
            first_test,
        ),
        ("Final fit", model_label(record["final_model"]), final, record["final"] or first_test),
    ]
    notes = [line for comment in record["comments"] for line in wrap(comment, 150)]
    height = TEXT_LINE + block_height(len(windows))
    figure = Canvas(WIDTH, HEADING_HEIGHT + 2 * height + TEXT_LINE * len(notes))
    draw_heading(figure, result)
    # The misfit regions belong to the final fit, and the paper's regions take their place here.
    plain = replace(result, details=result.details | {"misfit_regions": []})
    blocks = []
    for index, (title, outcome, view, test) in enumerate(stages):
        top, before = HEADING_HEIGHT + index * height, len(figure.axes)
        add_text(figure, LEFT, top, f"{title}: {outcome}", fontsize=10, weight="bold")
        draw_block(add_block(figure, top + TEXT_LINE, len(windows)), plain, view, windows)
        blocks.append(figure.axes[before:])
        for axes in blocks[-1]:
            _delimit(axes, _flagged_regions(test))
    for pair in zip(*blocks, strict=True):
        taller = max(pair, key=lambda axes: axes.get_ylim()[1])
        ticks, limits = taller.get_yticks(), taller.get_ylim()
        for axes in pair:
            axes.set_yticks(ticks)
            axes.set_ylim(limits)
    add_text(figure, LEFT, HEADING_HEIGHT + 2 * height - 0.05, "\n".join(notes), fontsize=9)
    return figure


def coefficients_figure(result: Result) -> Figure:
    """The first fit's residuals, then each level's coefficients with those over the threshold marked."""
    record = _record(result)
    view = _first_view(result, make_view(result))
    judged = judged_span(view.pixels)
    residual = view.flux - view.model
    levels = haar_levels(residual[judged], view.used[judged], record["fc"])
    figure = Canvas(WIDTH, HEADING_HEIGHT + TEXT_LINE + LEVEL_HEIGHT * (1 + len(levels)) + BELOW + 0.1)
    draw_heading(figure, result)
    caption = (
        f"Haar transform of the first fit's residuals, in {flux_unit(view)}.  Dotted: threshold for "
        f"fc = {record['fc']:g}.  Dots: deviations.  Dashed: flagged regions."
    )
    add_text(figure, LEFT, HEADING_HEIGHT, caption, fontsize=9, color="0.25")
    top = HEADING_HEIGHT + TEXT_LINE + 0.1
    panels = [
        add_axes(figure, LEFT, top + i * LEVEL_HEIGHT, INNER, LEVEL_HEIGHT) for i in range(1 + len(levels))
    ]
    panels[0].plot(*trace(view, view.span, np.where(view.used, residual, np.nan)), color="0.3", lw=0.4)
    panels[0].set_ylabel("Residual", fontsize=10)
    for axes, (name, level) in zip(panels[1:], levels.items(), strict=True):
        _draw_level(axes, view.wave[judged][level.pixels], level)
        axes.set_ylabel(name, fontsize=10)
    for axes in panels:
        shade(axes, view, view.span)
        axes.set_xlim(view.span)
        _delimit(axes, _flagged_regions(record["first"]))
        axes.locator_params(axis="y", nbins=4, prune="both")
        axes.tick_params(labelbottom=axes is panels[-1])
    panels[-1].set_xlabel(WAVE_LABEL, fontsize=10)
    return figure


def _draw_level(axes: Axes, wave: np.ndarray, level: Level) -> None:
    axes.plot(wave, level.coefficients, color="0.3", lw=0.5)
    flagged = wave[level.flagged], level.coefficients[level.flagged]
    axes.plot(*flagged, "o", color=MODEL.colour, ms=3.5, label="Deviations")
    for sign in (-1, 1):
        axes.axhline(sign * np.sqrt(level.threshold), color="#0072B2", lw=0.8, ls=":")
    limit = 1.2 * max(np.abs(level.coefficients).max(), np.sqrt(level.threshold)) or 1.0
    axes.set_ylim(-limit, limit)
