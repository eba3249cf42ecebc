"""Settings for a process of our own. It has one thread: the matrices of a fit are too small to share."""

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

GC_THRESHOLD = 20_000  # at Python's 700, collections take a tenth of the time to import JAX


def worker_environment(device: str) -> dict[str, str]:
    if device == "gpu":  # several workers may share the card, so none takes its memory in advance
        return ONE_THREAD | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    return ONE_THREAD | {"JAX_PLATFORMS": "cpu"}
