"""What the commands print: results to standard output, progress to standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

LOG_SECONDS = 30.0


def say(text: str = "") -> None:
    """Print, with the control characters that an id or a file name may hold spelt out."""
    shown = "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)
    sys.stdout.write(shown + "\n")


def counted(n: int, one: str, many: str = "") -> str:
    return f"{n:,} {one if n == 1 else many or one + 's'}"


@contextmanager
def progress(quiet: bool) -> Iterator[Callable[[int, int], None]]:
    """A function of (done, total): a bar on a terminal, and a line now and then in a log."""
    if quiet:
        yield lambda done, total: None
    elif sys.stderr.isatty():
        with _bar() as update:
            yield update
    else:
        yield _log()


@contextmanager
def _bar() -> Iterator[Callable[[int, int], None]]:
    from rich import progress
    from rich.console import Console

    parts = ["{task.description}", progress.BarColumn(), progress.MofNCompleteColumn()]
    clocks = [progress.TimeElapsedColumn(), progress.TimeRemainingColumn()]
    with progress.Progress(*parts, *clocks, console=Console(stderr=True), refresh_per_second=2) as bar:  # type: ignore[arg-type]
        task = bar.add_task("Finding spectra", total=None)

        def update(done: int, total: int) -> None:
            if bar.tasks[0].total is None:  # earlier commands' work must not count towards the speed
                bar.reset(task, total=total, completed=done, description="Fitting")
            bar.update(task, completed=done)

        yield update


def _log() -> Callable[[int, int], None]:
    due = 0.0

    def update(done: int, total: int) -> None:
        nonlocal due
        if time.monotonic() >= due and done < total:
            due = time.monotonic() + LOG_SECONDS
            sys.stderr.write(f"Fitting: {done:,} of {total:,} done\n")

    return update
