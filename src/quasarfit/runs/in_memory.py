"""Fitting many spectra without a run folder."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import NDArray

from quasarfit.catalog.rows import Layout, distinct_id
from quasarfit.catalog.table import astropy_table
from quasarfit.readers import ReadFailure
from quasarfit.result import Result, failed_result
from quasarfit.runs.resources import Resources
from quasarfit.runs.work import Fitter, Fitting, death_message, pipeline_fitter
from quasarfit.schema import Column, columns
from quasarfit.settings import Settings
from quasarfit.spectrum import Spectrum

if TYPE_CHECKING:
    from astropy.table import Table


class Results(Sequence[Result]):
    """One `Result` for each input, in input order. `results["log_mbh"]` is a column of `results.table`."""

    def __init__(self, results: Sequence[Result], columns: tuple[Column, ...]) -> None:
        self._results = results
        self.columns = columns

    def __len__(self) -> int:
        return len(self._results)

    @overload
    def __getitem__(self, key: int) -> Result: ...
    @overload
    def __getitem__(self, key: "slice | NDArray[Any]") -> "Results": ...
    @overload
    def __getitem__(self, key: str) -> Any: ...
    def __getitem__(self, key: "int | slice | str | NDArray[Any]") -> Any:
        """A result by its position, a column by its name, or the results of a slice, mask or index array."""
        if isinstance(key, str):
            return self.table[key]
        if isinstance(key, int | np.integer):
            return self._results[key]
        return Results([self._results[i] for i in np.arange(len(self))[key]], self.columns)

    def __repr__(self) -> str:
        n_failed = sum(result["status"] != "ok" for result in self)
        return f"<Results: {len(self)} spectra, {n_failed} failed; see .table>"

    @cached_property
    def table(self) -> "Table":
        """The catalogue, with units and descriptions."""
        layout = Layout(self.columns)
        rows = layout.pack([result.values for result in self])
        return astropy_table(self.columns, layout.block(rows, list(layout.columns)))


def fit_in_memory(
    inputs: Sequence[Spectrum | ReadFailure],
    settings: Settings,
    resources: Resources,
    fitter: Fitter = pipeline_fitter,
) -> Results:
    work = Fitting(settings, resources.device, fitter)
    catalog_columns = columns(settings)
    names = frozenset(column.name for column in catalog_columns)
    found: dict[int, Result] = {}

    def keep(number: int, result: Result) -> None:
        found[number] = replace(result, columns=names)  # one copy of the names for all

    def give_up(item: tuple[int, Spectrum | ReadFailure], cause: str) -> None:
        keep(item[0], failed_result(death_message(cause), id=item[1].id, file=item[1].file))

    for number, result in resources.map(work, enumerate(inputs), len(inputs), give_up=give_up):
        keep(number, result)
    return Results(list(_with_distinct_ids([found[n] for n in range(len(inputs))])), catalog_columns)


def _with_distinct_ids(results: list[Result]) -> Iterator[Result]:
    """A spectrum without an id is named by its place in the input."""
    claims = [str(result.values.get("id") or number) for number, result in enumerate(results)]
    claimed, seen = set(claims), Counter[str]()
    for claim, result in zip(claims, results, strict=True):
        seen[claim] += 1
        yield replace(
            result, values=result.values | {"id": distinct_id(claim, seen[claim], claimed.__contains__)}
        )
