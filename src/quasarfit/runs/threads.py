"""One thread a process. The matrices of a fit are too small to share, and idle threads spin."""

ONE_THREAD = dict.fromkeys(
    [
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
        "PJRT_NPROC",  # the size of XLA's thread pool on the CPU
    ],
    "1",
)


def worker_environment(device: str) -> dict[str, str]:
    if device == "gpu":  # several workers may share the card, so none takes its memory in advance
        return ONE_THREAD | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    return ONE_THREAD | {"JAX_PLATFORMS": "cpu"}
