"""A fit's main measurements, as text for the terminal and as HTML for Jupyter."""

import math
import re
from html import escape
from typing import Any, NamedTuple

from quasarfit.flags import FLAGS
from quasarfit.report.view import number
from quasarfit.result import Result

MISSING = "–"
OVERALL = {
    "z_sys": ("Systemic redshift", ""),
    "log_l1350": ("log λLλ 1350 Å", "erg/s"),
    "log_l3000": ("log λLλ 3000 Å", "erg/s"),
    "log_l5100": ("log λLλ 5100 Å", "erg/s"),
    "slope": ("Continuum slope", ""),
    "host_fraction_5100": ("Host fraction 5100 Å", ""),
    "host_sigma": ("Host dispersion", "km/s"),
    "civ_bi": ("C IV balnicity", "km/s"),
    "log_mbh": ("log black-hole mass", "M☉"),
    "log_lbol": ("log bolometric L", "erg/s"),
    "log_edd_ratio": ("log Eddington ratio", ""),
}
LINE_QUANTITIES = {"fwhm": "FWHM (km/s)", "shift": "Shift (km/s)", "log_l": "log L (erg/s)", "ew": "EW (Å)"}
ALWAYS_LISTED = ("oiii5007",)


class Table(NamedTuple):
    """Text ready to be shown. The first cell of a row names it."""

    header: list[str]
    rows: list[list[str]]


def with_error(value: float | None, error: float | None = None) -> str:
    """'4520 ± 130': two figures of the error, and the value to the same place."""
    if value is None or not math.isfinite(value):
        return MISSING
    power = math.floor(math.log10(abs(value))) if value else 0
    if error is None or not (math.isfinite(error) and error > 0):
        return f"{value:.0f}" if 3 <= power < 6 else f"{value:.5g}"
    power = math.floor(math.log10(max(abs(value), error)))
    if not -5 < power < 6:
        return f"({with_error(value / 10.0**power, error / 10.0**power)})e{power}"
    places = min(1 - math.floor(math.log10(float(f"{error:.2g}"))), 7)
    return " ± ".join(f"{round(x, places):z.{max(places, 0)}f}" for x in (value, error))


def measured(result: Result, column: str) -> str:
    return with_error(number(result, column), number(result, f"{column}_err"))


def headline(result: Result) -> str:
    """One line on the spectrum and the quality of its fit."""
    terms = {
        "z": "z = {:.4f}",
        "snr": "S/N = {:.1f}",
        "chi2_red": "χ²/dof = {:.2f}",
        "misfit": "misfit = {:.1f}",
    }
    known = {text: number(result, column) for column, text in terms.items()}
    return "    ".join(text.format(value) for text, value in known.items() if math.isfinite(value))


def model_name(n_broad: int, has_outflow: bool, has_host: bool) -> str:
    parts = [f"{n_broad} broad" if n_broad else "no broad", "outflow" * has_outflow, "host" * has_host]
    return " + ".join(part for part in parts if part)


def chosen_model(result: Result) -> str:
    get = result.values.get
    return model_name(int(get("n_broad", 0)), bool(get("has_outflow")), bool(get("has_host")))


def overall_table(result: Result) -> Table:
    rows = []
    for column, (label, unit) in OVERALL.items():
        value = number(result, column)
        if math.isfinite(value) and (column != "civ_bi" or value > 0):
            recipe = result.values.get("mbh_recipe") if column == "log_mbh" else ""
            rows.append([label, measured(result, column), f"{unit} ({recipe})" if recipe else unit])
    return Table(["Quantity", "Value", "Unit"], rows)


def line_title(line: dict[str, Any]) -> str:
    """'[O III] 5007': an ion has many lines, and the name ends in the wavelength that tells them apart."""
    digits = re.search(r"\d{4,}$", line["name"])
    return f"{line['label']} {digits[0]}" if digits and digits[0] not in line["label"] else line["label"]


def line_table(result: Result, *, every_line: bool = False) -> Table:
    """The measured lines from blue to red: the main broad ones and [O III], or all of them."""
    rows = {}
    for line in sorted(result.details.get("lines", ()), key=lambda line: line["wave"]):
        name, broad = line["name"], line["kind"] == "broad"
        if every_line or (broad and line.get("main")) or name in ALWAYS_LISTED:
            prefixes = (f"{name}_{line['kind']}", name)
            prefix = next((p for p in prefixes if f"{p}_flux" in result.columns), prefixes[not broad])
            cells = [measured(result, f"{prefix}_{quantity}") for quantity in LINE_QUANTITIES]
            if any(cell != MISSING for cell in cells):
                rows[prefix] = [f"{line_title(line)} {line['kind']}", *cells]
    return Table(["Line", *LINE_QUANTITIES.values()], list(rows.values()))


def flag_meanings(result: Result) -> dict[str, str]:
    return {name: FLAGS[name].meaning if name in FLAGS else "" for name in result.flags}


def _opening(result: Result) -> tuple[str, str]:
    name = str(result.values.get("id") or "Spectrum")
    if result.values.get("status") == "failed":
        return name, f"failed: {result.values.get('message', '')}"
    return name, f"{headline(result)}    model: {chosen_model(result)}".strip()


def _aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "   ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def summary_text(result: Result) -> str:
    blocks = [list(_opening(result))]
    if result.values.get("status") != "failed":
        lines = line_table(result)
        blocks.append(_aligned(overall_table(result).rows))
        blocks.append(_aligned([lines.header, *lines.rows]) if lines.rows else [])
    blocks.append([f"  {name}: {meaning}" for name, meaning in flag_meanings(result).items()])
    # An id comes from a file: its control characters must not reach the terminal.
    printable = [["".join(c if c.isprintable() else " " for c in line) for line in block] for block in blocks]
    return "\n\n".join("\n".join(block) for block in printable if block)


def _html_table(table: Table) -> str:
    def row(tag: str, cells: list[str]) -> str:
        return (
            "<tr>" + "".join(f'<{tag} style="text-align:left">{escape(c)}</{tag}>' for c in cells) + "</tr>"
        )

    body = "".join(row("td", cells) for cells in table.rows)
    return f"<table><thead>{row('th', table.header)}</thead><tbody>{body}</tbody></table>" if body else ""


def summary_html(result: Result) -> str:
    name, opening = (escape(text).replace("    ", " &emsp;") for text in _opening(result))
    failed = result.values.get("status") == "failed"
    tables = [] if failed else [overall_table(result), line_table(result)]
    tables.append(Table(["Flag", "Meaning"], [list(item) for item in flag_meanings(result).items()]))
    # The classes keep MathJax away from dollar signs in an id.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><b>{name}</b><br>{opening}'
        f"{''.join(map(_html_table, tables))}</div>"
    )
