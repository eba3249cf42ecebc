"""Agreement between a run and another catalogue."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from quasarfit.compare.join import join_rows, read_theirs
from quasarfit.compare.offsets import Agreement, agreement, pair_values

if TYPE_CHECKING:
    from quasarfit.runs import Run

__all__ = ["Agreement", "compare"]


def compare(
    run: "Run", table_path: str | PathLike[str], out: str | PathLike[str] | None = None
) -> list[Agreement]:
    """How the run's values differ from a table's (run minus table), for each measured column they share.

    The table names its objects in a column `id` or `file`, and its values by the catalogue's names and units.
    With `out`, the one-to-one plots, the histograms and the offsets against S/N are saved in that folder.
    """
    path = Path(table_path).expanduser()
    keys, shared = read_theirs(path, run.columns)
    ours = run.read_columns(list({"id", "file", "snr", *(column.name for column in shared)}))
    here, there = join_rows(ours, keys, path.name)
    pairs = [
        pair_values(column, ours[column.name][here], values[there], ours["snr"][here])
        for column, values in shared.items()
    ]
    if out is not None:
        from quasarfit.compare.plots import write_plots

        write_plots([pair for pair in pairs if pair.ours.size], path.name, Path(out).expanduser())
    return [agreement(pair) for pair in pairs]
