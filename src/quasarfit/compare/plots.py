"""The comparison's three figures, after SHEAP's figures 3 to 5, with a panel for each column."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from quasarfit.compare.offsets import Pair, agreement
from quasarfit.report.canvas import Canvas, add_axes, add_text, save

BAND_DEX = 0.3
PER_ROW, PER_PAGE = 4, 20
SIDE, LEFT, ABOVE, BELOW = 2.3, 0.75, 0.5, 0.55  # inches
BLUE, ORANGE = "#0072B2", "#D55E00"


def write_plots(pairs: list[Pair], source: str, folder: Path) -> None:
    """Save one_to_one.png, histogram.png and offset_snr.png; further pages get -2, -3 and so on."""
    for name, draw in {
        "one_to_one": _one_to_one,
        "histogram": _histogram,
        "offset_snr": _against_snr,
    }.items():
        for page, start in enumerate(range(0, len(pairs), PER_PAGE), 1):
            figure = _page(pairs[start : start + PER_PAGE], source, draw)
            save(figure, folder / (f"{name}.png" if page == 1 else f"{name}-{page}.png"))


def _page(pairs: list[Pair], source: str, draw: Callable[[Axes, Pair], None]) -> Figure:
    across, down = min(len(pairs), PER_ROW), -(-len(pairs) // PER_ROW)
    width, height = LEFT + SIDE, ABOVE + SIDE + BELOW
    figure = Canvas(max(across, 2) * width + 0.25, down * height + 0.4)
    heading = f"quasarfit against {source}.  Dashed: equal.  Dotted: ±{BAND_DEX} dex."
    add_text(figure, LEFT, 0.12, heading, fontsize=10)
    for index, pair in enumerate(pairs):
        row, place = divmod(index, PER_ROW)
        left, top = LEFT + place * width, 0.4 + ABOVE + row * height
        draw(add_axes(figure, left, top, SIDE, SIDE), pair)
        found = agreement(pair)
        scatter = f"n = {found.n}, offset {found.median_offset:+.2g}, NMAD {found.nmad:.2g}"
        add_text(figure, left, top - 0.38, pair.label, fontsize=9, weight="bold")
        add_text(figure, left, top - 0.19, scatter, fontsize=8.5, color="0.25")
    return figure


def _guides(pair: Pair) -> list[tuple[float, str]]:
    return [(0.0, "--")] + ([(-BAND_DEX, ":"), (BAND_DEX, ":")] if pair.unit == "dex" else [])


def _offset_limit(pair: Pair) -> float:
    """Wide enough for nearly every object. The others are drawn on the edge, so that none goes unseen."""
    most = 1.3 * float(np.percentile(np.abs(pair.offsets), 97, method="lower"))
    return max(most, 1.5 * BAND_DEX) if pair.unit == "dex" else most or 1.0


def _offset_label(pair: Pair) -> str:
    return f"quasarfit − table ({pair.unit})" if pair.unit else "quasarfit − table"


def _points(axes: Axes, x: np.ndarray, y: np.ndarray) -> None:
    """Points beyond the axes' limits become crosses on the edge."""
    x_in, y_in = np.clip(x, *axes.get_xlim()), np.clip(y, *axes.get_ylim())
    out = (x_in != x) | (y_in != y)
    size, alpha = (4, 0.7) if x.size < 1000 else (1.5, 0.3)
    axes.plot(x[~out], y[~out], "o", color=BLUE, ms=size, mew=0, alpha=alpha)
    axes.plot(x_in[out], y_in[out], "x", color=ORANGE, ms=4, clip_on=False)


def _one_to_one(axes: Axes, pair: Pair) -> None:
    ranges = np.percentile([pair.ours, pair.theirs], [0.5, 99.5], axis=1, method="nearest")
    low, high = float(ranges.min()), float(ranges.max())
    margin = max(0.08 * (high - low), 0.15 if pair.unit == "dex" else 0.0) or 1.0
    limits = low - margin, high + margin
    axes.set(xlim=limits, ylim=limits, xlabel="table", ylabel="quasarfit")
    axes.locator_params(nbins=5)
    for offset, style in _guides(pair):
        axes.plot(limits, np.add(limits, offset), style, color="0.35", lw=0.8)
    _points(axes, pair.theirs, pair.ours)


def _histogram(axes: Axes, pair: Pair) -> None:
    limit = _offset_limit(pair)
    bins = 2 * int(np.clip(np.sqrt(pair.ours.size), 10, 40)) + 1  # odd, so that one is centred on 0
    counts, edges = np.histogram(np.clip(pair.offsets, -limit, limit), bins, (-limit, limit))
    axes.stairs(counts, edges, fill=True, color=BLUE, alpha=0.6)
    for offset, style in _guides(pair):
        axes.axvline(offset, ls=style, color="0.35", lw=0.8)
    axes.set(xlim=(-limit, limit), xlabel=_offset_label(pair), ylabel="Objects")
    axes.locator_params(axis="y", integer=True, nbins=5)
    axes.locator_params(axis="x", nbins=5)


def _against_snr(axes: Axes, pair: Pair) -> None:
    limit, known = _offset_limit(pair), pair.snr > 0
    snr = pair.snr[known]
    span = (snr.min(initial=5) / 1.3, snr.max(initial=20) * 1.3)
    axes.set(
        xscale="log", xlim=span, ylim=(-limit, limit), xlabel="S/N per pixel", ylabel=_offset_label(pair)
    )
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if span[1] < 300 * span[0] else (1,)))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.locator_params(axis="y", nbins=5)
    for offset, style in _guides(pair):
        axes.axhline(offset, ls=style, color="0.35", lw=0.8)
    _points(axes, snr, pair.offsets[known])
