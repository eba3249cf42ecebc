"""Run folders: fitting many spectra into one, resuming it, and reading it back."""

TYPE_CHECKING = False  # type checkers know the name; importing `typing` would slow `quasarfit --help`
if TYPE_CHECKING:
    from quasarfit.runs.stored import Run, open_run

__all__ = ["Run", "open_run"]


def __getattr__(name: str) -> object:
    # Imported on request, so that fitting in memory does not load the Parquet library.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from quasarfit.runs import stored

    return getattr(stored, name)
