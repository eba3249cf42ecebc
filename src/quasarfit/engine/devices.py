"""Which device fits. Nothing here imports JAX unless a GPU is in question."""

from importlib.util import find_spec

from quasarfit.errors import ModelError


def _has_gpu() -> bool:
    if find_spec("jax_plugins") is None:
        return False
    import jax

    return jax.default_backend() == "gpu"


def default_device() -> str:
    return "gpu" if _has_gpu() else "cpu"


def require_device(device: str) -> None:
    if device not in ("cpu", "gpu"):
        raise ModelError(f"The device must be cpu or gpu, not {device!r}.")
    if device == "gpu" and not _has_gpu():
        raise ModelError("JAX sees no GPU. Install quasarfit[cuda], or use --device cpu.")
