"""The only place where the stages meet: one spectrum in, one result out."""

from collections.abc import Iterable, Iterator

from quasarfit.engine.problem import Job
from quasarfit.errors import QuasarfitError
from quasarfit.pipeline.amaru import wavelet_fit
from quasarfit.pipeline.row import column_sets, identity, make_result
from quasarfit.pipeline.search import find_fit
from quasarfit.prepare.observation import observe
from quasarfit.result import Result, failed_result
from quasarfit.settings import Settings
from quasarfit.spectrum import Spectrum


def fit_job(spectrum: Spectrum, settings: Settings) -> Job[Result]:
    try:
        search = wavelet_fit if settings.selection == "wavelet" else find_fit
        found = yield from search(observe(spectrum, settings.model, settings.dust_law), settings)
        return (yield from make_result(spectrum, settings, found))
    except QuasarfitError as error:
        failed = failed_result(str(error))
        return Result(failed.values | identity(spectrum), column_sets(settings)[0])


def fit_spectra(spectra: Iterable[Spectrum], settings: Settings, device: str = "cpu") -> Iterator[Result]:
    """Results in the order of the spectra, which are taken as they are needed."""
    from quasarfit.engine import batch, executor  # these import JAX

    column_sets(settings)  # a recipe that names no column stops here, not once for each spectrum
    jobs = (fit_job(spectrum, settings) for spectrum in spectra)
    return map(executor.run, jobs) if device == "cpu" else batch.run_all(jobs, device)
