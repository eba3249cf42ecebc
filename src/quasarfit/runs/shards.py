"""Shards: Parquet files of finished spectra, written once under a name that no other process can pick."""

import json
import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from quasarfit.catalog.atomic import atomic_file
from quasarfit.catalog.rows import Layout, Rows, storable
from quasarfit.errors import RunError
from quasarfit.result import Result
from quasarfit.runs.curves import CURVE_TYPE, decode_curves, encode_curves
from quasarfit.runs.folder import SHARD_FILES

KEY_FIELDS = ["source", "count", "position", "id", "ok"]
SCHEMA = pa.schema(
    [
        ("source", pa.string()),
        ("count", pa.int32()),
        ("position", pa.int32()),
        ("id", pa.string()),
        ("ok", pa.bool_()),
        ("numbers", pa.binary()),
        ("texts", pa.list_(pa.string())),
        ("details", pa.string()),
        ("draws", pa.map_(pa.string(), pa.binary())),
        ("curves", pa.list_(CURVE_TYPE)),
    ]
)


def shard_row(result: Result, layout: Layout, *, source: str, count: int, position: int) -> dict[str, Any]:
    """The shard row for spectrum `position` of the `count` in the input whose key is `source`."""
    numbers, texts = layout.pack([result.values])
    draws = [(name, np.asarray(v, "<f8").tobytes()) for name, v in (result.draws or {}).items()]
    return {
        "source": source,
        "count": count,
        "position": position,
        "id": storable(result["id"]),
        "ok": result["status"] == "ok",
        "numbers": numbers.astype("<f8").tobytes(),
        "texts": texts[0].tolist(),
        "details": json.dumps(result.details, default=lambda array: array.tolist(), separators=(",", ":")),
        "draws": draws or None,
        "curves": encode_curves(result.curves) if result.curves else None,
    }


def write_shard(folder: Path, rows: list[dict[str, Any]]) -> None:
    name = SHARD_FILES.replace("*", f"{time.time_ns():016x}-{os.urandom(6).hex()}")  # names sort by age
    table = pa.Table.from_pylist(rows, SCHEMA)
    with atomic_file(folder / name) as stream:
        pq.write_table(
            table,
            stream,
            compression="zstd",
            use_dictionary=False,
            write_statistics=False,
            write_page_checksum=True,
        )


def read_shard(path: Path, fields: Sequence[str]) -> pa.Table:
    try:
        with path.open("rb") as stream:
            file = pq.ParquetFile(stream, pre_buffer=False, page_checksum_verification=True)
            return file.read(fields, use_threads=False)
    except (OSError, pa.ArrowException) as error:
        raise RunError(
            f"The shard {path} is missing or damaged. Remove it, and the same `quasarfit fit` command will "
            "fit its spectra again."
        ) from error


def read_rows(path: Path, rows: Sequence[int], with_numbers: bool = True) -> Rows:
    table = read_shard(path, ["texts", "numbers"] if with_numbers else ["texts"])
    texts = np.array(table["texts"].to_pylist(), object)
    packed = b"".join(table["numbers"].to_pylist()) if with_numbers else b""
    numbers = np.frombuffer(packed, "<f8").reshape(len(texts), len(packed) // 8 // len(texts))
    return Rows(numbers[rows], texts[rows])


def read_results(path: Path, rows: Sequence[int], ids: Sequence[str], layout: Layout) -> Iterator[Result]:
    """The results in those rows, under their catalogue ids."""
    table = read_shard(path, ["numbers", "texts", "details", "draws", "curves"])
    names = frozenset(layout.columns)
    for row, catalog_id in zip(rows, ids, strict=True):
        (record,) = table.slice(row, 1).to_pylist()
        yield Result(
            values=layout.values(np.frombuffer(record["numbers"], "<f8"), record["texts"])
            | {"id": catalog_id},
            columns=names,
            curves=record["curves"] and decode_curves(record["curves"]),
            details=json.loads(record["details"]),
            draws=record["draws"] and {name: np.frombuffer(v, "<f8").copy() for name, v in record["draws"]},
        )
