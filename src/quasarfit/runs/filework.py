"""The work of a run: a worker reads its own files and writes its own shards."""

import os
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, groupby, islice, repeat, starmap
from pathlib import Path
from typing import Any, NamedTuple

from quasarfit.catalog.rows import Layout
from quasarfit.errors import RunError
from quasarfit.readers import ReadFailure, ReadOptions, read_file
from quasarfit.readers.registry import is_registered
from quasarfit.result import Result, failed_result
from quasarfit.runs.folder import SHARDS
from quasarfit.runs.ledger import Source
from quasarfit.runs.record import code_digest, identity, read_record
from quasarfit.runs.schedule import Step
from quasarfit.runs.shards import shard_row, write_shard
from quasarfit.runs.work import Fitting, death_message
from quasarfit.schema import columns
from quasarfit.spectrum import Spectrum

SAVE_SECONDS = 7.0  # the most work that a kill can cost, beyond the spectrum in hand
SHARD_ROWS = 256
READ_AHEAD = 256


class Item(NamedTuple):
    source: Source
    position: int  # of the spectrum in that file
    spectrum: Spectrum | ReadFailure | None = None  # None: the worker reads it


@dataclass(frozen=True)
class FileWork:
    """run: the folder. identity: that of its record when the job began."""

    fitting: Fitting
    options: ReadOptions
    run: Path
    identity: str

    def __call__(self, items: list[Item]) -> Iterator[Step]:
        if not (self.run / SHARDS).is_dir():
            raise RunError(f"A worker cannot see {self.run}. All must share the run folder and the inputs.")
        if read_record(self.run).get("code") != code_digest():
            raise RunError("A worker has another build of quasarfit than the run. Install the same for all.")
        inputs = self._read(items)
        if self.fitting.device == "gpu":
            inputs = _read_ahead(inputs)
        unsaved: list[dict[str, Any]] = []
        n_safe, saved_at = 0, time.monotonic()
        try:
            for n, (item, result) in enumerate(zip(items, self.fitting.results(inputs), strict=True), 1):
                unsaved.append(self._shard_row(item, result))
                is_due = len(unsaved) == SHARD_ROWS or time.monotonic() > saved_at + SAVE_SECONDS
                if is_due or n == len(items):
                    self._save(unsaved)
                    unsaved, n_safe, saved_at = [], n, time.monotonic()
                yield Step(n_safe)
        except (KeyboardInterrupt, GeneratorExit):
            if unsaved:
                self._save(unsaved)
            raise

    def items(self, pending: Iterable[tuple[Source, int]]) -> Iterator[Item]:
        """A reader that the user has registered exists only in this process, which then does the reading."""
        for source, group in groupby(starmap(Item, pending), lambda item: item.source):
            items = list(group)
            spectra = self._read(items) if is_registered(source.path) else repeat(None)
            yield from (item._replace(spectrum=read) for item, read in zip(items, spectra, strict=False))

    def give_up(self, item: Item, cause: str) -> None:
        """Save a failed row for a spectrum that kills its worker."""
        source, position, _ = item
        file = os.path.basename(source.path)
        name = Path(file.removesuffix(".gz")).stem + (f"[{position}]" if source.n_spectra > 1 else "")
        self._save([self._shard_row(item, failed_result(death_message(cause), id=name, file=file))])

    def _save(self, rows: list[dict[str, Any]]) -> None:
        # A worker can outlive a killed command, on Dask by a whole task, and holds no lock.
        if identity(read_record(self.run)) != self.identity:
            raise RunError(f"{self.run} has been started again with other settings.")
        write_shard(self.run / SHARDS, rows)

    @cached_property
    def _layout(self) -> Layout:
        return Layout(columns(self.fitting.settings))

    def _shard_row(self, item: Item, result: Result) -> dict[str, Any]:
        source, position, _ = item
        return shard_row(result, self._layout, source=source.key, count=source.n_spectra, position=position)

    def _read(self, items: list[Item]) -> Iterator[Spectrum | ReadFailure]:
        """Exactly one entry for each item. Neighbours in a file are read in one pass."""
        stretches = groupby(enumerate(items), lambda pair: (pair[1].source, pair[1].position - pair[0]))
        for (source, _), group in stretches:
            stretch = [item for _, item in group]
            if already_read := [item.spectrum for item in stretch if item.spectrum]:
                yield from already_read
                continue
            file = os.path.basename(source.path)
            vanished = ReadFailure(file, file, "The file changed during the run; run the command again.")
            found = read_file(source.path, self.options, stretch[0].position, stretch[-1].position + 1)
            yield from islice(chain(found, repeat(vanished)), len(stretch))


def _read_ahead(inputs: Iterator[Spectrum | ReadFailure]) -> Iterator[Spectrum | ReadFailure]:
    """Read the next spectra in a thread while the last ones are fitted."""
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(list, islice(inputs, READ_AHEAD))
        while batch := coming.result():
            coming = reader.submit(list, islice(inputs, READ_AHEAD))
            yield from batch
