"""What a worker does with a task: fit its spectra, and keep their order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import chain
from typing import Any

from quasarfit.readers import ReadFailure
from quasarfit.result import Result, failed_result
from quasarfit.runs.schedule import Step
from quasarfit.settings import Settings
from quasarfit.spectrum import Spectrum

Fitter = Callable[[Iterable[Spectrum], Settings, str], Iterator[Result]]


def pipeline_fitter(spectra: Iterable[Spectrum], settings: Settings, device: str) -> Iterator[Result]:
    """The real pipeline. Only a process that calls this loads JAX."""
    from quasarfit.pipeline import fit_spectra

    with _thread_pools().limit(limits=1):  # for the user's own process, which was not started with one thread
        yield from fit_spectra(spectra, settings, device)


@cache
def _thread_pools() -> Any:
    import scipy.linalg  # noqa: F401 - JAX's LAPACK, which must be loaded to be found
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def death_message(cause: str) -> str:
    return f"This spectrum crashed its worker each time it was tried ({cause})."


@dataclass(frozen=True)
class Fitting:
    """How to fit. Called with numbered spectra, it is the work of a job whose results stay in memory."""

    settings: Settings
    device: str
    fitter: Fitter = pipeline_fitter

    def __call__(self, items: list[tuple[int, Spectrum | ReadFailure]]) -> Iterator[Step]:
        for n_safe, result in enumerate(self.results(spectrum for _, spectrum in items), 1):
            yield Step(n_safe, (items[n_safe - 1][0], result))

    def results(self, inputs: Iterable[Spectrum | ReadFailure]) -> Iterator[Result]:
        """One result for each input, in order. The fitter may draw far ahead of what it has yielded."""
        waiting: deque[Result | None] = deque()  # None holds the place of a spectrum being fitted

        def spectra() -> Iterator[Spectrum]:
            for item in inputs:
                if isinstance(item, Spectrum):
                    waiting.append(None)
                    yield item
                else:
                    waiting.append(failed_result(item.message, id=item.id, file=item.file))

        stream = spectra()
        if first := next(stream, None):
            for result in self.fitter(chain([first], stream), self.settings, self.device):
                while (failure := waiting.popleft()) is not None:
                    yield failure
                yield result
        yield from filter(None, waiting)
