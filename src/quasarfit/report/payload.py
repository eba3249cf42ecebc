"""The data that the report's scripts read: one object's page, as JSON-ready values."""

from base64 import b64encode
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from quasarfit.report import explain, summary
from quasarfit.report import view as views
from quasarfit.result import Result


def packed(values: ArrayLike, dtype: str = "<f4") -> str:
    """An array's bytes in base64: far smaller than decimals, and quicker to write and to load."""
    return b64encode(np.asarray(values, dtype=dtype).tobytes()).decode()


def object_page(result: Result) -> dict[str, Any]:
    tables = {
        "Measurements": summary.overall_table(result),
        "Why this model": explain.evidence_table(result),
        "Wavelet selection": explain.wavelet_decision_table(result),
        "Wavelet deviations": explain.wavelet_deviation_table(result),
        "Structure left in the residuals": explain.misfit_table(result),
        "Absorption troughs": explain.trough_table(result),
        "Lines": summary.line_table(result, every_line=True),
    }
    return {
        "headline": summary.headline(result),
        "spectrum": _spectrum(result),
        "tables": [{"title": title, **table._asdict()} for title, table in tables.items() if table.rows],
        "components": explain.component_table(result)._asdict(),
        "values": explain.row_values(result),
    }


def _spectrum(result: Result) -> dict[str, Any]:
    view = views.make_view(result)
    whole = views.Zoom("Whole spectrum", view.span)
    windows = [
        {
            "label": zoom.label,
            "span": zoom.span,
            "flux": views.flux_limits(view, zoom.span, whole_peaks=zoom is not whole),
            "residual": views.residual_limit(view, zoom.span),
        }
        for zoom in (whole, *views.zooms(result, view))
    ]
    styles = views.part_styles(view)
    return {
        "wave": packed(view.wave),
        "flux": packed(view.flux),
        "error": packed(view.error),
        "pixels": packed(view.pixels, "u1"),
        "gaps": views.gap_starts(view).tolist(),
        "noise": view.noise,
        "unit": views.flux_unit(view),
        "model": views.MODEL._asdict(),
        "parts": [{**style._asdict(), "flux": packed(view.parts[name])} for name, style in styles.items()],
        "shades": [
            {**style._asdict(), "spans": views.shaded_spans(view, code)}
            for code, style in views.SHADES.items()
        ],
        "misfits": views.misfit_spans(result),
        "lines": [{"label": line["label"], "wave": line["wave"]} for line in views.ranked_lines(result)],
        "windows": windows,
    }
