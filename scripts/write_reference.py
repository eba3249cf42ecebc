"""Write the tables of columns and flags into the docs, from their definitions in the package."""

import re
from pathlib import Path

from quasarfit.flags import FLAGS
from quasarfit.model.lines import FAINT_LINES, MAIN_LINES
from quasarfit.schema import EVERY_LINE, QUANTITIES, columns, line_prefix, model_profiles
from quasarfit.settings import make_settings

DOCS = Path(__file__).parent.parent / "docs"


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def flags_text():
    rows = [(f"`{name}`", "yes" if flag.unreliable else "", flag.meaning) for name, flag in FLAGS.items()]
    return table(("Flag", "Unreliable", "Meaning"), rows)


def columns_text():
    settings = make_settings()
    model, every = settings.model, columns(settings)
    minor = {line_prefix(model, *key): key[0] for key in model_profiles(model)[len(MAIN_LINES) + 1 :]}
    names = {column.name for column in every}
    rows = [
        (f"`{c.name}`", c.unit, "yes" if f"{c.name}_err" in names else "", c.description)
        for c in every
        if not c.name.endswith("_err") and not c.name.startswith(tuple(f"{prefix}_" for prefix in minor))
    ]
    suffixes = [
        (f"`_{name}`", QUANTITIES[name][0], QUANTITIES[name][1].format("the line")) for name in EVERY_LINE
    ]
    full, faint = (
        [f"`{p}`" for p, line in minor.items() if (line in FAINT_LINES) == f] for f in (False, True)
    )
    return (
        table(("Column", "Unit", "Has `_err`", "Description"), rows)
        + "\n## Other lines\n\nEach prefix takes these suffixes, and each such column has an `_err` twin.\n\n"
        + table(("Suffix", "Unit", "Description"), suffixes)
        + f"\nWith all of them: {', '.join(full)}.\n\nWith the first three: {', '.join(faint)}.\n"
        + '`result.details["parameters"]` has the widths and shifts of these, and of every component.\n'
    )


def pages():
    """Each page's path, and the text that it should have."""
    for name, marker, text in (
        ("errors.md", "flags", flags_text()),
        ("columns.md", "columns", columns_text()),
    ):
        head, _, tail = re.split(
            f"(<!-- {marker} -->.*<!-- end -->)", (DOCS / name).read_text("utf-8"), flags=re.S
        )
        yield DOCS / name, f"{head}<!-- {marker} -->\n{text}<!-- end -->{tail}"


if __name__ == "__main__":
    for path, text in pages():
        path.write_text(text, "utf-8")
