"""Compiled solvers, kept on disk. Loading one skips tracing too, and touches none of JAX's settings."""

import os
import pickle
import platform
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import jax
import jaxlib
from jax.experimental import serialize_executable
from numpy._core._multiarray_umath import __cpu_features__

from quasarfit.cache import cached
from quasarfit.model import banks

CPU_OPTIONS: dict[str, Any] = {"xla_cpu_prefer_vector_width": 512}  # a tenth faster with AVX-512
SOURCES = ("amplitudes", "columns", "compiled", "jacobian", "problem", "profiles", "steps")


@cache
def _build_identity() -> str:
    """Compiled code depends on the source, the libraries and the processor; a cache may be shared by many."""
    files = [*(Path(__file__).with_name(f"{name}.py") for name in SOURCES), Path(banks.__file__)]
    code = sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
    versions = (jax.__version__, jaxlib.__version__, platform.python_version(), platform.machine())
    return repr((code, versions, __cpu_features__, os.environ.get("XLA_FLAGS")))


def compiled(function: Callable[..., Any], name: str, device: Any, *arguments: Any) -> Callable[..., Any]:
    """`function` compiled for arguments shaped like these. `name` holds all that it closes over."""

    def build() -> bytes:
        with jax.default_device(device), jax.default_matmul_precision("highest"):
            executable = (
                jax.jit(function).lower(*arguments).compile(CPU_OPTIONS if device.platform == "cpu" else {})
            )
        return pickle.dumps(serialize_executable.serialize(executable))

    signature = [(leaf.shape, str(leaf.dtype)) for leaf in jax.tree.leaves(arguments)]
    key = repr((name, signature, device.device_kind, device.client.platform_version, _build_identity()))
    executable, inputs, outputs = pickle.loads(cached("solver", key, build))
    return serialize_executable.deserialize_and_load(executable, inputs, outputs, device.client, [device])


def prepare_libraries() -> None:
    """JAX links LAPACK when it first lowers a factorisation, which code from the cache never does."""
    from jaxlib.cpu import _lapack

    _lapack.initialize()
