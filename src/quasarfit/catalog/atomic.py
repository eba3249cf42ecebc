"""Files that appear whole or not at all."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from quasarfit.errors import RunError

PARTIAL_FILES = ".quasarfit-*.partial"


@contextmanager
def atomic_file(path: Path) -> Iterator[BinaryIO]:
    """A stream that replaces `path` once all of it is on disk."""
    if path.exists() and not path.is_file():
        raise RunError(f"Cannot write {path}: it is not an ordinary file.")
    partial = path.with_name(PARTIAL_FILES.replace("*", os.urandom(8).hex()))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("xb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        remedy = " Free some space, and give the same command again." if full else ""
        raise RunError(f"Cannot write {path}: {error.strerror or error}.{remedy}") from error
    finally:
        with suppress(OSError):
            partial.unlink()
