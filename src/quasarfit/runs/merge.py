"""Join the jobs of an array that wrote to folders of their own."""

import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from quasarfit.catalog.atomic import atomic_file
from quasarfit.errors import RunError
from quasarfit.runs import folder, parts
from quasarfit.runs.export import check_formats, write_catalogs
from quasarfit.runs.ledger import open_ledger
from quasarfit.runs.record import describe_difference, read_record, refuse_foreign_files, write_record
from quasarfit.runs.stored import Run


def merge_runs(paths: Sequence[Path], out: Path, formats: Sequence[str] = ()) -> Run:
    """Copy the results of `--shard` jobs into `out`, which may be one of their folders, and finish it."""
    check_formats(formats)
    refuse_foreign_files(out)
    record = read_record(paths[0])
    for path in [*paths, out] if (out / folder.RECORD).exists() else paths:
        if difference := describe_difference(record, read_record(path)):
            raise RunError(f"{paths[0]} and {path} were fitted with different settings: {difference}.")
    arrays = {parts.latest_array(path) for path in paths}
    if len(arrays) > 1:
        raise RunError("These folders come from --shard jobs with different inputs, or a different N.")
    ((n_parts, listing),) = arrays
    missing = [set(parts.missing_parts(path, n_parts, listing)) for path in paths]
    if absent := sorted(set.intersection(*missing)):
        raise RunError(f"Of {n_parts} shards, these have not finished: {', '.join(map(str, absent))}.")
    with ExitStack() as stack, folder.gate(out):
        folder.claim(out, folder.WHOLE_RUN, stack)
        write_record(out, record)
        for path, lacking in zip(paths, missing, strict=True):
            for shard in (path / folder.SHARDS).glob(folder.SHARD_FILES):
                if not (out / folder.SHARDS / shard.name).exists():
                    _copy(shard, out / folder.SHARDS)
            for number in set(range(1, n_parts + 1)) - lacking:
                _copy(parts.Part(number, n_parts).file(path), out / folder.PARTS)
        ledger = stack.enter_context(open_ledger(out))
        ledger.set_inputs(parts.all_sources(out, n_parts))
        return write_catalogs(out, ledger, formats)


def _copy(file: Path, into: Path) -> None:
    with file.open("rb") as source, atomic_file(into / file.name) as stream:
        shutil.copyfileobj(source, stream)
