"""Line widths, luminosities and black-hole masses from spectra of active galactic nuclei.

    import quasarfit as qf
    result = qf.fit(qf.read(qf.example_files()[0])[0])
    result["log_mbh"], result.components, result.plot()

Each name is imported when it is first used, so importing the package is instant. __init__.pyi lists
the names for editors and type checkers.
"""

__version__ = "0.2.0"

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
