"""The longer tables of an object's page: why its model was chosen, and every number it gave."""

from typing import Any

from quasarfit.report.summary import Table, with_error
from quasarfit.report.view import number
from quasarfit.result import Result
from quasarfit.select.amaru_rules import MODEL_NAMES

COMPONENT_QUANTITIES = {"flux": "Flux (erg/s/cm²)", "fwhm": "FWHM (km/s)", "shift": "Shift (km/s)"}


def _rounded(value: float | None, places: int = 1) -> str:
    return with_error(None) if value is None else f"{value:z.{places}f}"


def _cell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.7g}"
    return with_error(None) if value is None else str(value)


def evidence_table(result: Result) -> Table:
    rows = [
        [step["question"], _rounded(step["gain"]), _rounded(step["threshold"]), _cell(bool(step["accepted"]))]
        for step in result.details.get("evidence", ())
    ]
    return Table(["Question", "Gain", "Needed", "Kept"], rows)


def model_label(choice: int | str) -> str:
    """One of AMARU's four models, given by number or by name."""
    return f"model {choice} ({MODEL_NAMES[choice]})" if isinstance(choice, int) else choice


def _score_rows(score: dict[str, Any] | None) -> list[list[str]]:
    if not score:
        return []
    points = score["points"]
    return [
        *(
            [f"RMS, {name}", f"{-change:+z.1%}: {points[name]:+g} points"]
            for name, change in score["rms_change"].items()
        ),
        ["F-test", f"p = {score['p_value']:.2g}: {points['f_test']:+g} points"],
        ["Score of the refit", f"{score['total']:+g}, {'kept' if score['accepted'] else 'rejected'}"],
    ]


def wavelet_decision_table(result: Result) -> Table:
    record = result.details.get("wavelet")
    if not record:
        return Table([], [])
    rows = [
        ["Threshold factor fc", _cell(record["fc"])],
        ["Recommended model", model_label(record["recommendation"])],
        *_score_rows(record["score"]),
        ["Final model", model_label(record["final_model"])],
        *(["Comment", comment] for comment in record["comments"]),
    ]
    return Table(["Step", "Outcome"], rows)


def wavelet_deviation_table(result: Result) -> Table:
    record = result.details.get("wavelet")
    if not record:
        return Table([], [])
    levels = list(record["first"]["thresholds"])
    rows = [
        [region, stage, *(str(counts.get(level, 0)) for level in levels)]
        + [_rounded(record[stage][equation].get(region), 2) for equation in ("eq5", "eq7")]
        for stage in ("first", "final")
        if record[stage]
        for region, counts in record[stage]["deviations"].items()
    ]
    return Table(["Region", "Fit", *levels, "Eq. 5", "Eq. 7"], rows)


def _range(record: dict[str, Any], low: str, high: str) -> str:
    return f"{_rounded(record[low], 0)} to {_rounded(record[high], 0)}"


def misfit_table(result: Result) -> Table:
    rows = [
        [
            _range(region, "wave_min", "wave_max"),
            _rounded(region["scale_kms"], 0),
            _rounded(region["significance"]),
        ]
        for region in result.details.get("misfit_regions", ())
    ]
    return Table(["Rest wavelength (Å)", "Scale (km/s)", "Significance"], rows)


def _labels(result: Result) -> dict[str, str]:
    return {line["name"]: line["label"] for line in result.details.get("lines", ())}


def trough_table(result: Result) -> Table:
    labels = _labels(result)
    rows = [
        [
            labels.get(dip["line"], dip["line"]),
            _range(dip, "wave_min", "wave_max"),
            _range(dip, "v_min", "v_max"),
        ]
        for dip in result.details.get("troughs", ())
    ]
    return Table(["Line", "Rest wavelength (Å)", "Outflow speed (km/s)"], rows)


def component_table(result: Result) -> Table:
    rows = [
        [str(part[key]) for key in ("line", "component", "profile")]
        + [with_error(part.get(key), part.get(f"{key}_err")) for key in COMPONENT_QUANTITIES]
        for part in result.details.get("parameters", ())
    ]
    return Table(["Line", "Component", "Profile", *COMPONENT_QUANTITIES.values()], rows)


def row_values(result: Result) -> dict[str, str]:
    """Every column that has a value, as text, each error beside its value."""
    cells = {}
    for name, value in result.values.items():
        if name.endswith("_err") or value == "" or value != value:
            continue
        error = number(result, f"{name}_err")
        cells[name] = with_error(float(value), error) if error > 0 else _cell(value)
    return cells
