"""Job arrays: each job fits one stretch of the input files, and leaves a list of them when it ends."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from quasarfit.catalog.atomic import atomic_file
from quasarfit.errors import ModelError, RunError
from quasarfit.runs.folder import PART_FILES, PARTS
from quasarfit.runs.ledger import Source


class Part(NamedTuple):
    number: int  # from 1
    of: int

    @classmethod
    def parse(cls, text: str) -> "Part":
        """0/N is N/N, so that an array may count from 0 or from 1."""
        match = re.fullmatch(r"\s*(\d{1,9})\s*/\s*([1-9]\d{0,8})\s*", text)
        if not match or int(match[1]) > int(match[2]):
            raise ModelError(f"shard must be I/N with I from 1 to N, such as 3/16, not {text!r}.")
        return cls(int(match[1]) or int(match[2]), int(match[2]))

    @property
    def name(self) -> str:
        return f"{self.number}-of-{self.of}"

    def span(self, n_files: int) -> tuple[int, int]:
        return (self.number - 1) * n_files // self.of, self.number * n_files // self.of

    def file(self, run: Path) -> Path:
        return run / PARTS / PART_FILES.replace("*", self.name)


def write_part(run: Path, part: Part, listing: str, sources: Iterable[Source]) -> None:
    """`listing` is a digest of all the array's inputs, by which its jobs know each other."""
    with atomic_file(part.file(run)) as stream:
        stream.write(json.dumps({"of": part.of, "listing": listing}).encode() + b"\n")
        stream.writelines(json.dumps(source).encode() + b"\n" for source in sources)


def latest_array(run: Path) -> tuple[int, str]:
    """The number of jobs and the listing of the array whose job ended last."""
    files = list((run / PARTS).glob(PART_FILES))
    if not files:
        raise RunError(f"No --shard job has finished in {run}, so there is nothing to merge.")
    return _head(max(files, key=lambda file: file.stat().st_mtime_ns))


def missing_parts(run: Path, of: int, listing: str) -> list[int]:
    files = {number: Part(number, of).file(run) for number in range(1, of + 1)}
    return [number for number, file in files.items() if not file.exists() or _head(file) != (of, listing)]


def all_sources(run: Path, of: int) -> Iterator[Source]:
    for number in range(1, of + 1):
        with Part(number, of).file(run).open() as lines:
            next(lines)
            yield from (Source(*json.loads(line)) for line in lines)


def _head(file: Path) -> tuple[int, str]:
    with file.open() as lines:
        head = json.loads(next(lines))
    return head["of"], head["listing"]
