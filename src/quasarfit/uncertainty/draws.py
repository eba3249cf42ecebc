"""Monte Carlo errors: the spectrum perturbed by its noise and fitted again."""

from hashlib import sha256

import numpy as np

from quasarfit.engine.fit import COLD, Fit
from quasarfit.engine.problem import Job
from quasarfit.measure.variations import Values, Variations
from quasarfit.spectrum import Array, Spectrum

DRAW_TOLERANCE = 0.3
WARM_STEPS, COLD_STEPS = 8, 80


def generator(spectrum: Spectrum, seed: int) -> np.random.Generator:
    """From the seed and the data alone, so that no batch, order or worker changes a result."""
    digest = sha256(np.ascontiguousarray(spectrum.flux).tobytes()).digest()
    return np.random.default_rng([seed, int.from_bytes(digest[:16], "little")])


def _root(precision: Array) -> Array:
    """Times a standard normal vector, and added to a prior's pull, it moves the prior's mean by its width."""
    values, vectors = np.linalg.eigh(precision)
    return vectors * np.sqrt(np.maximum(values, 0))


def draw_fits(fit: Fit, count: int, cold: bool, rng: np.random.Generator) -> Job[Variations]:
    """The best fit, then `count` refits. Priors are perturbed too, or what rests on them would seem exact."""
    problem, fits = fit.problem, [fit]
    noise = np.sqrt(fit.noise) / np.where(problem.weight > 0, problem.weight, np.inf)
    roots = {
        "theta_vector": _root(problem.priors.theta_matrix),
        "amplitude_vector": _root(problem.priors.amplitude_matrix),
    }
    changes = {
        "tolerance": np.float64(DRAW_TOLERANCE),
        "max_steps": np.int32(COLD_STEPS if cold else WARM_STEPS),
    }
    start = {}
    if cold:
        fresh = fit.target.problem(fit.layout, COLD)
        start = {"theta": _staggered(fit, fresh.theta), "amplitudes": fresh.amplitudes}
    for _ in range(count):
        data = (problem.data + noise * rng.standard_normal(len(noise))).astype(problem.data.dtype)
        pulls = {
            name: getattr(problem.priors, name) + root @ rng.standard_normal(len(root))
            for name, root in roots.items()
        }
        draw = yield from fit.redo(data=data, priors=problem.priors._replace(**pulls), **changes, **start)
        fits.append(draw.light())
    return Variations.of(*fits)


def _staggered(fit: Fit, theta: Array) -> Array:
    """The model's starts, with the copies of a component made unlike so that they can part."""
    for (_, copy, name), j in fit.layout.entry.items():
        theta[j] += (0.0, 0.7, -0.7)[copy % 3] * (name == "log_sigma")
    return theta


def scatter(values: Values) -> dict[str, float]:
    """Half the 16 to 84% range of the draws. Draws in which a quantity vanishes count as lowest."""
    table = np.array(list(values.values()))[:, 1:]
    table = np.where(np.isfinite(table), table, np.nan)
    with np.errstate(all="ignore"):
        lowest = np.fmin.reduce(table, axis=1, keepdims=True)
        low, high = np.percentile(
            np.where(np.isnan(table), lowest, table), [15.87, 84.13], axis=1, method="median_unbiased"
        )
    return dict(zip(values, ((high - low) / 2).tolist(), strict=True))
