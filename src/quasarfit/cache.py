"""The per-user cache of compiled code and prepared templates. Deleting it is always safe."""

import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

DIGEST_SIZE = sha256().digest_size


def folder() -> Path:
    return Path(os.environ.get("QUASARFIT_CACHE") or user_cache_path("quasarfit"))


def _load(path: Path) -> bytes | None:
    with suppress(OSError):
        stored = path.read_bytes()
        if sha256(stored[DIGEST_SIZE:]).digest() == stored[:DIGEST_SIZE]:
            return stored[DIGEST_SIZE:]
    return None


def cached(kind: str, key: str, make: Callable[[], bytes]) -> bytes:
    """The bytes stored under `key`, made first if need be. A cache that cannot be written only costs time."""
    path = folder() / f"{kind}-{sha256(key.encode()).hexdigest()[:32]}"
    content = _load(path)
    if content is None:
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            with FileLock(f"{path}.lock"):  # one worker makes it while the others wait
                content = _load(path)
                if content is None:
                    content = make()
                    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as partial:
                        partial.write(sha256(content).digest() + content)
                    os.replace(partial.name, path)
    return make() if content is None else content
