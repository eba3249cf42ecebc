"""Read a run folder back. This needs neither JAX nor the input files."""

import io
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from quasarfit.catalog.rows import Block, Layout, Rows
from quasarfit.catalog.table import astropy_table
from quasarfit.errors import RunError
from quasarfit.result import Result
from quasarfit.runs import folder
from quasarfit.runs.ledger import open_ledger
from quasarfit.runs.record import read_record
from quasarfit.runs.shards import read_results, read_rows
from quasarfit.schema import Column
from quasarfit.settings import Settings

if TYPE_CHECKING:
    from astropy.table import Table

BLOCK_ROWS = 512
INDEX_SCHEMA = pa.schema([("id", pa.string()), ("shard", pa.string()), ("row", pa.int32())])


class Entry(NamedTuple):
    id: str
    shard: str
    row: int


def write_index(entries: Iterator[tuple[str, str, int]], stream: BinaryIO) -> None:
    with pq.ParquetWriter(stream, INDEX_SCHEMA, compression="zstd") as writer:
        while group := list(islice(entries, 16 * BLOCK_ROWS)):
            writer.write_batch(pa.record_batch(list(zip(*group, strict=True)), schema=INDEX_SCHEMA))


class Run:
    """The results in a run folder: `len(run)`, `run.table`, `run[id]`, `for result in run`.

    record: the content of run.json.
    finished: False until the catalogue has been written. Such a run shows the spectra fitted so far.
    """

    def __init__(self, path: Path, entries: Iterator[tuple[str, str, int]] | None = None) -> None:
        self.path = path
        self.record = read_record(path)
        self.columns = tuple(Column(**column) for column in self.record["columns"])
        self.finished = (path / folder.INDEX).exists()
        self._layout = Layout(self.columns)
        if entries is not None:
            self._index = _index_bytes(entries)
        elif self.finished:
            self._index = (path / folder.INDEX).read_bytes()
        else:
            with open_ledger(path) as ledger:
                self._index = _index_bytes(ledger.index(every_row=True))

    def __repr__(self) -> str:
        return f"<Run {self.path}: {len(self)} spectra{'' if self.finished else ' so far'}>"

    def __len__(self) -> int:
        return int(self._open_index().metadata.num_rows)

    def __iter__(self) -> Iterator[Result]:
        return self.results()

    def __contains__(self, id: object) -> bool:
        return str(id) in self._by_id

    def __getitem__(self, id: str) -> Result:
        return next(self.results([id]))

    @cached_property
    def settings(self) -> Settings:
        return Settings.model_validate(self.record["settings"])

    @cached_property
    def table(self) -> "Table":
        """The whole catalogue in memory, with units and descriptions."""
        return astropy_table(self.columns, self.read_columns(self._layout.columns))

    def read_columns(self, names: Iterable[str]) -> dict[str, np.ndarray]:
        """Those columns, in catalogue order."""
        names = list(names)
        blocks = list(self.blocks(names)) or [self._layout.block(self._layout.pack([]), names)]
        return {
            name: np.concatenate([block[name] for block in blocks]).astype(self._layout.columns[name].dtype)
            for name in names
        }

    def blocks(self, names: Sequence[str] | None = None) -> Iterator[Block]:
        """Those columns (default: all) a few hundred rows at a time, in catalogue order."""
        names = list(self._layout.columns) if names is None else names
        if unknown := [name for name in names if name not in self._layout.columns]:
            raise RunError(f"The run {self.path} has no column {unknown[0]!r}.")
        with_numbers = any(name in self._layout.number_index for name in names)
        for entries in self._entries():
            yield self._layout.block(self._rows(entries, with_numbers), names)

    def results(self, ids: Iterable[str] | None = None) -> Iterator[Result]:
        """Whole results, curves included, in the order of `ids` or else of the catalogue."""
        entries = (e for block in self._entries() for e in block) if ids is None else map(self._entry, ids)
        for shard, neighbours in groupby(entries, lambda entry: entry.shard):
            names, _, rows = zip(*neighbours, strict=True)
            yield from read_results(self.path / folder.SHARDS / shard, rows, names, self._layout)

    def _rows(self, entries: list[Entry], with_numbers: bool) -> Rows:
        slots_in = defaultdict(list)
        for slot, entry in enumerate(entries):
            slots_in[entry.shard].append(slot)
        numbers = np.empty((len(entries), len(self._layout.number_index) * with_numbers))
        texts = np.empty((len(entries), len(self._layout.text_index)), object)
        for shard, slots in slots_in.items():
            rows = [entries[slot].row for slot in slots]
            numbers[slots], texts[slots] = read_rows(self.path / folder.SHARDS / shard, rows, with_numbers)
        texts[:, self._layout.text_index["id"]] = [entry.id for entry in entries]
        return Rows(numbers, texts)

    def _entry(self, id: str) -> Entry:
        if id not in self:
            raise RunError(f"The run {self.path} has no object {id!r}; the `id` column lists those it has.")
        return self._by_id[str(id)]

    @cached_property
    def _by_id(self) -> dict[str, Entry]:
        return {entry.id: entry for entries in self._entries() for entry in entries}

    def _entries(self) -> Iterator[list[Entry]]:
        for batch in self._open_index().iter_batches(BLOCK_ROWS, use_threads=False):
            yield list(map(Entry, *batch.to_pydict().values()))

    def _open_index(self) -> Any:
        try:
            return pq.ParquetFile(pa.BufferReader(self._index), pre_buffer=False)
        except pa.ArrowException as error:
            message = f"{self.path / folder.INDEX} is damaged; the same `quasarfit fit` command rewrites it."
            raise RunError(message) from error


def _index_bytes(entries: Iterator[tuple[str, str, int]]) -> bytes:
    stream = io.BytesIO()
    write_index(entries, stream)
    return stream.getvalue()


def open_run(path: str | os.PathLike[str]) -> Run:
    """Open the folder that `quasarfit fit -o` or `quasarfit.run` wrote."""
    given = Path(path).expanduser()
    return Run(given.parent if given.name == folder.CATALOGS["fits"] else given)
