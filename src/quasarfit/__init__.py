"""Line widths, luminosities and black-hole masses from spectra of active galactic nuclei.

    import quasarfit as qf
    result = qf.fit(qf.read(qf.example_files()[0])[0])
    result["log_mbh"], result.components, result.plot()

Each name is imported when it is first used, so importing the package is instant.
"""

__version__ = "0.1.0"

TYPE_CHECKING = False  # type checkers know the name; importing `typing` would slow `quasarfit --help`
if TYPE_CHECKING:
    from quasarfit.api import Results as Results
    from quasarfit.api import build_report as build_report
    from quasarfit.api import compare_run as compare_run
    from quasarfit.api import example_files as example_files
    from quasarfit.api import export as export
    from quasarfit.api import fit as fit
    from quasarfit.api import merge as merge
    from quasarfit.api import open as open
    from quasarfit.api import run as run
    from quasarfit.errors import QuasarfitError as QuasarfitError
    from quasarfit.model import Model as Model
    from quasarfit.model import load_model as load_model
    from quasarfit.readers import as_spectrum as as_spectrum
    from quasarfit.readers import join_arms as join_arms
    from quasarfit.readers import read as read
    from quasarfit.readers import register_reader as register_reader
    from quasarfit.result import Result as Result
    from quasarfit.runs import Run as Run
    from quasarfit.select.wavelet import wavelet_test as wavelet_test
    from quasarfit.simulate import write_mocks as write_mocks
    from quasarfit.spectrum import Spectrum as Spectrum

# No name here may be a submodule's (report, compare, simulate): importing the submodule would replace it.
_EXPORTS = {
    "api": [
        "Results",
        "build_report",
        "compare_run",
        "example_files",
        "export",
        "fit",
        "merge",
        "open",
        "run",
    ],
    "errors": ["QuasarfitError"],
    "model": ["Model", "load_model"],
    "readers": ["as_spectrum", "join_arms", "read", "register_reader"],
    "result": ["Result"],
    "runs": ["Run"],
    "select.wavelet": ["wavelet_test"],
    "simulate": ["write_mocks"],
    "spectrum": ["Spectrum"],
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}

__all__ = [name for name in _MODULE_OF if name != "open"]  # `import *` must not hide the built-in


def __getattr__(name: str) -> object:
    from importlib import import_module

    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*_MODULE_OF, "__version__"])
