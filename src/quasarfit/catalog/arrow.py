"""Stream a catalogue into Parquet or CSV."""

import json
import re
from collections.abc import Mapping
from itertools import islice
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from quasarfit.catalog.rows import Catalog

BLOCKS_PER_ROW_GROUP = 16  # the writer keeps a record of every column of every row group until it closes
FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?$)\s*[=+\-@]|[\t\r]")  # a signed number is no formula


def write_parquet(catalog: Catalog, stream: BinaryIO, keywords: Mapping[str, Any]) -> None:
    """Each field's metadata holds its unit and description."""
    schema = _schema(catalog).with_metadata({"quasarfit": json.dumps(keywords)})
    batches = (pa.record_batch(list(block.values()), schema=schema) for block in catalog.blocks())
    with pq.ParquetWriter(stream, schema, compression="zstd", use_dictionary=False) as writer:
        while group := list(islice(batches, BLOCKS_PER_ROW_GROUP)):
            writer.write_table(pa.Table.from_batches(group))


def write_csv(catalog: Catalog, stream: BinaryIO, keywords: Mapping[str, Any]) -> None:
    """UTF-8, with an empty cell for NaN. Text that a spreadsheet would run gets a leading apostrophe."""
    schema = _schema(catalog)
    with pyarrow.csv.CSVWriter(stream, schema) as writer:
        for block in catalog.blocks():
            cells = [[_inert(text) for text in v] if v.dtype == object else v for v in block.values()]
            writer.write_batch(pa.record_batch([pa.array(v, from_pandas=True) for v in cells], schema=schema))


def _inert(text: str) -> str:
    return f"'{text}" if FORMULA.match(text) else text


def _schema(catalog: Catalog) -> pa.Schema:
    return pa.schema(
        pa.field(c.name, pa.type_for_alias(c.dtype), metadata={"unit": c.unit, "description": c.description})
        for c in catalog.columns
    )
