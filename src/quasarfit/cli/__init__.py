"""The `quasarfit` command. Nothing heavier than argparse is imported until the arguments are accepted."""

import gc
import io
import os
import sys
from importlib import import_module

from quasarfit.cli.arguments import parse
from quasarfit.errors import QuasarfitError

BAD_USE = 2  # as argparse exits
INTERRUPTED = 130


def main() -> None:
    from quasarfit.runs.threads import GC_THRESHOLD, ONE_THREAD

    gc.set_threshold(GC_THRESHOLD)
    os.environ.update(ONE_THREAD)  # before NumPy or JAX is loaded
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a terminal without Greek letters
    try:
        status = run_command(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:  # `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 1
    gc.freeze()  # spares the last collection, which is slow once JAX is loaded
    sys.exit(status)


def run_command(argv: list[str]) -> int:
    """Run one command line, and return its exit status."""
    command, arguments = parse(argv)
    try:
        module = import_module("quasarfit.cli.fit" if command == "fit" else "quasarfit.cli.commands")
        return getattr(module, command)(arguments) or 0
    except BrokenPipeError:
        raise
    except (QuasarfitError, OSError) as error:
        sys.stderr.write(f"quasarfit {command}: {error}\n")
        return BAD_USE
    except KeyboardInterrupt:
        sys.stderr.write("Interrupted." + (" The same command resumes.\n" if command == "fit" else "\n"))
        return INTERRUPTED
