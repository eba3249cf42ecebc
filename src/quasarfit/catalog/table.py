"""A catalogue as an astropy table."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from quasarfit.catalog.rows import Block
from quasarfit.schema import Column

if TYPE_CHECKING:
    from astropy.table import Table


def _astropy_unit(column: Column) -> str:
    """FITS writes log(erg/s) where astropy writes dex(erg/s)."""
    return column.unit.replace("log(", "dex(")


def astropy_table(columns: Sequence[Column], block: Block) -> "Table":
    from astropy import table, units

    parsed = {unit: units.Unit(unit) for unit in set(map(_astropy_unit, columns)) if unit}
    described = [
        table.Column(
            block[c.name], c.name, c.dtype, description=c.description, unit=parsed.get(_astropy_unit(c))
        )
        for c in columns
    ]
    return table.Table(described, copy=False)
