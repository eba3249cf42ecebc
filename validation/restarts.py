"""Whether random restarts find a better minimum than the search did."""

import numpy as np

from quasarfit.engine.executor import run
from quasarfit.errors import FitError
from quasarfit.pipeline.search import find_fit
from quasarfit.prepare.observation import observe
from quasarfit.settings import make_settings
from validation.tables import sdss, share, show


def random_theta(fit, rng):
    """Each parameter drawn from its prior, or evenly between its bounds if it has none."""
    theta = np.zeros_like(fit.solution.theta)
    for j, free in enumerate(fit.layout.free):
        theta[j] = rng.normal(free.start, free.prior) if free.prior else rng.uniform(free.low, free.high)
    return theta


def best_restart(fit, rng, count):
    cold = {"amplitudes": np.zeros_like(fit.solution.amplitudes), "max_steps": np.int32(80)}
    restarts = (run(fit.redo(theta=random_theta(fit, rng), **cold)) for _ in range(count))
    return min(restarts, key=lambda restart: restart.solution.loss)


def main(count=20, seed=105, every=1):
    rng, settings, gains = np.random.default_rng(seed), make_settings(), []
    for spectrum in sdss("agn")[::every]:
        try:
            fit = run(find_fit(observe(spectrum, settings.model), settings)).fit
        except FitError:
            continue
        observation = fit.target.observation
        per_pixel = (observation.y - fit.model) ** 2 @ observation.ivar / observation.used.sum()
        gains.append((fit.chi2 - best_restart(fit, rng, count).chi2) / per_pixel)
    rows = [(f"over {limit}", share(np.array(gains) > limit)) for limit in (10, 30, 100)]
    show(
        f"{count} random restarts on {len(gains)} AGN", ("Gain in rescaled chi-square", "Share of AGN"), rows
    )
