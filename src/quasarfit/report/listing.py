"""The catalogue as the report lists it: its columns, its order, and which objects get a page."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from quasarfit.flags import FLAGS
from quasarfit.report.payload import packed
from quasarfit.report.summary import model_name

if TYPE_CHECKING:
    from quasarfit.runs import Run

Columns = dict[str, np.ndarray]
Rows = NDArray[np.intp]


class Shown(NamedTuple):
    label: str
    decimals: int


NUMBERS = {
    "misfit": Shown("Misfit", 1),
    "chi2_red": Shown("χ²/dof", 2),
    "snr": Shown("S/N", 1),
    "z": Shown("z", 3),
    "log_mbh": Shown("log M", 2),
    "log_lbol": Shown("log Lbol", 2),
    "log_edd_ratio": Shown("log λEdd", 2),
    "halpha_broad_fwhm": Shown("FWHM Hα", 0),
    "hbeta_broad_fwhm": Shown("FWHM Hβ", 0),
    "mgii_broad_fwhm": Shown("FWHM Mg II", 0),
    "civ_broad_fwhm": Shown("FWHM C IV", 0),
    "host_fraction_5100": Shown("Host", 2),
}
MODEL_COLUMNS = ("n_broad", "has_outflow", "has_host")
TEXT_COLUMNS = ("id", "file", "status", "message", "flags")
ORDINARY_MISFIT = 3.0  # a good fit scores less


def read_listing(run: "Run") -> Columns:
    present = {column.name for column in run.columns}
    wanted = (*TEXT_COLUMNS, "reliable", *MODEL_COLUMNS, *NUMBERS)
    return run.read_columns([name for name in wanted if name in present])


def suspicion_order(columns: Columns) -> Rows:
    """Rows from most to least suspicious: failures, then by misfit, raised by a bad χ² or by flags."""
    with np.errstate(divide="ignore", invalid="ignore"):
        off_by = np.nan_to_num(np.abs(np.log2(columns["chi2_red"].astype(float))), posinf=50)
    score = np.nan_to_num(columns["misfit"]) + ORDINARY_MISFIT * (off_by + ~columns["reliable"])
    return np.lexsort((-score, columns["status"] == "ok"))


def choose_rows(columns: Columns, order: Rows, limit: int) -> tuple[Rows, Rows]:
    """The most suspicious fits and a seeded random sample of the others, `limit` in all."""
    fitted = order[columns["status"][order] == "ok"]
    worst, others = np.split(fitted, [(limit + 1) // 2])
    return worst, np.random.default_rng(0).permutation(np.sort(others))[: limit // 2]


def _coded(values: list[Any]) -> dict[str, Any]:
    """Text that repeats, as its distinct values and an index a row."""
    levels: dict[str, int] = {}
    codes = [levels.setdefault(value, len(levels)) for value in values]
    return {"levels": list(levels), "codes": packed(codes, "<u4")}


def listing(run: "Run", columns: Columns, order: Rows, drawn: Rows) -> dict[str, Any]:
    ok = columns["status"] == "ok"
    choices = zip(ok.tolist(), *(columns[name].tolist() for name in MODEL_COLUMNS), strict=True)
    status = np.where(ok, np.where(columns["reliable"], "ok", "unreliable"), "failed")
    text = {
        "status": status.tolist(),
        "model": [model_name(*choice) if fitted else "" for fitted, *choice in choices],
        **{name: columns[name].tolist() for name in ("file", "message", "flags")},
    }
    return {
        "id": columns["id"].tolist(),
        "order": packed(order, "<u4"),
        "drawn": drawn.tolist(),
        "text": {name: _coded(values) for name, values in text.items()},
        "numbers": [
            {"name": name, **shown._asdict(), "values": packed(columns[name])}
            for name, shown in NUMBERS.items()
            if name in columns and np.isfinite(columns[name]).any()
        ],
        "flags": {name: flag._asdict() for name, flag in FLAGS.items()},
        "columns": {c.name: [c.unit, c.description] for c in run.columns if not c.name.endswith("_err")},
    }
