"""`Curves` in about 25 kB: each is rounded to a step far below the noise, differenced and compressed."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from quasarfit.result import Curves

STEPS_PER_SIGMA = 32  # of the least noisy pixel
STEPS_PER_PEAK = 2048  # so that a component weaker than the noise is still drawn smoothly
MAX_STEPS = 2.0**52
LOG_WAVE_STEP = 2e-7  # 0.06 km/s
LOG_ERROR_STEP = 2e-3
COMPONENT = "component:"

CURVE_TYPE = pa.struct(
    [
        ("name", pa.string()),
        ("length", pa.int32()),
        ("step", pa.float64()),
        ("order", pa.int8()),
        ("data", pa.binary()),
        ("gaps", pa.binary()),
    ]
)


def encode_curves(curves: Curves) -> list[dict[str, Any]]:
    with np.errstate(divide="ignore", invalid="ignore"):
        log_error = np.log(curves.error, dtype=float)
    least_error = np.exp(log_error.min(where=np.isfinite(log_error), initial=np.inf))
    models = {COMPONENT + name: values for name, values in curves.components.items()}
    if curves.first_model is not None:
        models["first_model"] = curves.first_model
    return [
        _encode("log_wave_rest", np.log(curves.wave_rest, dtype=float), LOG_WAVE_STEP, order=2),
        _encode("log_error", log_error, LOG_ERROR_STEP, order=1),
        _encode("pixels", curves.pixels, 1.0, order=0),
        _encode("flux", curves.flux, _flux_step(curves.flux, least_error), order=1),
        *(_encode(name, values, _flux_step(values, least_error), order=2) for name, values in models.items()),
    ]


def decode_curves(encoded: list[dict[str, Any]]) -> Curves:
    arrays = {curve["name"]: _decode(curve) for curve in encoded}
    return Curves(
        wave_rest=np.exp(arrays["log_wave_rest"]),
        flux=arrays["flux"],
        error=np.exp(arrays["log_error"]),
        pixels=arrays["pixels"].astype(np.uint8),
        components={n.removeprefix(COMPONENT): v for n, v in arrays.items() if n.startswith(COMPONENT)},
        first_model=arrays.get("first_model"),
    )


def _flux_step(values: NDArray[Any], least_error: float) -> float:
    peak = float(np.abs(values).max(where=np.isfinite(values), initial=0.0))
    return max(min(least_error / STEPS_PER_SIGMA, peak / STEPS_PER_PEAK), peak / MAX_STEPS) or 1.0


def _encode(name: str, values: NDArray[Any], step: float, order: int) -> dict[str, Any]:
    gaps = ~np.isfinite(values)
    counts = np.rint(np.where(gaps, 0.0, values.astype(float)) / step).astype(np.int64)
    for _ in range(order):
        counts[1:] = counts[1:] - counts[:-1]
    zigzag = (counts << 1) ^ (counts >> 63)  # small numbers of either sign get zero high bytes
    planes = zigzag.astype("<i8").view(np.uint8).reshape(-1, 8).T.tobytes()
    data = pa.compress(planes, "zstd", asbytes=True)
    gap_bits = np.packbits(gaps).tobytes() if gaps.any() else b""
    return {"name": name, "length": len(values), "step": step, "order": order, "data": data, "gaps": gap_bits}


def _decode(curve: dict[str, Any]) -> NDArray[np.float64]:
    length = curve["length"]
    planes = np.frombuffer(pa.decompress(curve["data"], 8 * length, "zstd"), np.uint8)
    zigzag = planes.reshape(8, length).T.copy().view("<i8")[:, 0]
    counts = (zigzag >> 1) ^ -(zigzag & 1)
    for _ in range(curve["order"]):
        counts = counts.cumsum()
    values: NDArray[np.float64] = counts * curve["step"]
    if curve["gaps"]:
        values[np.unpackbits(np.frombuffer(curve["gaps"], np.uint8), count=length).astype(bool)] = np.nan
    return values
