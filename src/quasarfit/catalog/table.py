"""A catalogue as an astropy table."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from quasarfit.catalog.rows import Block
from quasarfit.catalog.schema import Column

if TYPE_CHECKING:
    from astropy.table import Table


def astropy_table(columns: Sequence[Column], block: Block) -> "Table":
    from astropy import table, units

    unit_of = {unit: units.Unit(unit) for unit in {column.unit for column in columns} if unit}
    return table.Table(
        [
            table.Column(
                block[c.name], c.name, dtype=c.dtype, unit=unit_of.get(c.unit), description=c.description
            )
            for c in columns
        ],
        copy=False,
    )
