"""A worker process, and the pipe to it.

It is a fresh interpreter, not a `multiprocessing` child: that would run the caller's script again, and
could not be given its own environment.
"""

import gc
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import IO, Any

from quasarfit.errors import QuasarfitError, RunError
from quasarfit.runs.schedule import Finished, Step, Work, WorkerDied
from quasarfit.runs.threads import GC_THRESHOLD, worker_environment

# Ctrl-C reaches the whole process group, and is the parent's to deal with.
BOOTSTRAP = (
    "import sys; sys.path[:] = sys.argv[1:]; import signal; signal.signal(signal.SIGINT, signal.SIG_IGN); "
    "from quasarfit.runs.worker import serve; serve()"
)
READY = "ready"
START_ATTEMPTS = 3


def events(work: Work, items: list[Any]) -> Iterator[Step | Finished]:
    """Do one task. An error that no one spectrum can have caused ends the run; others are traced to one."""
    try:
        yield from work(items)
    except (QuasarfitError, ImportError, OSError) as error:
        yield Finished(RunError(str(error)))
    except Exception as error:
        yield Finished(WorkerDied(f"{type(error).__name__}: {error}"))
    else:
        yield Finished()


def serve() -> None:
    """Do tasks from standard input until the parent closes it, or dies."""
    gc.set_threshold(GC_THRESHOLD)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not enter the replies
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        while True:
            work, items = pickle.load(sys.stdin.buffer)
            _send(READY, replies)
            for event in events(work, items):
                _send(event, replies)
    os._exit(0)  # nothing is left to save, and JAX is slow to shut down


def _send(message: Any, stream: IO[bytes]) -> None:
    stream.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
    stream.flush()


class Worker:
    """The parent's end. The process starts with the first task, and again after a death."""

    def __init__(self, device: str) -> None:
        self.device = device
        self._process: subprocess.Popen[bytes] | None = None
        self._closed = False

    def events(self, work: Work, items: list[Any]) -> Iterator[Step | Finished]:
        for _ in range(START_ATTEMPTS):
            with closing(self._replies(work, items)) as replies:
                if (first := next(replies)) == READY:
                    yield from replies
                    return
        yield Finished(RunError(f"A worker process cannot start: {first.error}."))

    def kill(self) -> None:
        """End the process for good; safe to call from another thread."""
        self._closed = True
        if process := self._process:
            process.kill()

    def reap(self) -> str:
        """End the process, release it, and say how it ended."""
        process, self._process = self._process, None
        if process is None:
            return "it was stopped"
        process.kill()
        with suppress(OSError), process:  # leaving the block closes the pipes
            pass
        code = process.wait()
        return f"{signal.strsignal(-code)}, signal {-code}" if code < 0 else f"exit status {code}"

    def _replies(self, work: Work, items: list[Any]) -> Any:
        if self._process is None:
            command = [sys.executable, "-c", BOOTSTRAP, *map(str, sys.path)]
            environment = os.environ | worker_environment(self.device)
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment
            )
        if self._closed:
            self._process.kill()
        assert self._process.stdin and self._process.stdout
        reply = None
        try:
            _send((work, items), self._process.stdin)
            while not isinstance(reply, Finished):
                reply = pickle.load(self._process.stdout)
                yield reply
        except (EOFError, OSError, pickle.UnpicklingError):
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(5)  # the pipe closes just before the status is known
            yield Finished(WorkerDied(self.reap()))
