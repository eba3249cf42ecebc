"""What the errors owe to the choice of model, which no refit of that one model can show."""

from functools import cache
from math import hypot, isfinite, log

from quasarfit.engine.fit import Fit
from quasarfit.engine.problem import Job
from quasarfit.select.grow import Record, planted

RIVAL_STEPS = 2
RIVAL_GAIN = 4.0  # an unusual component that gains less is what noise gives anywhere
# These were set by `validation/coverage.py` on seeds below 100.
RIVAL_WEIGHT = 0.7  # of the rival's difference, in quadrature
FLOOR = 0.0055  # dex, on fluxes and luminosities: for what no model of this family can match


def rival_fit(fit: Fit, record: Record) -> Job[Fit | None]:
    """The fit with everything that selection turned down put back."""
    seeds = [
        seed
        for group, seed in record.declined.items()
        if fit.layout.choice[group[0]] == seed.copy and (seed.usual or seed.gain > RIVAL_GAIN)
    ]
    changes, start = planted(fit, seeds)
    changes |= dict.fromkeys(record.dropped, 1)
    if not changes:
        return None
    own = {key: value for key, value in start.parameters.items() if key not in fit.layout.entry}
    start = record.before_dropping.updated(fit.start).updated(start._replace(parameters=own))
    return (yield from fit.target.fit(fit.choice | changes, start, 0.5, RIVAL_STEPS))


@cache
def _floor(name: str) -> tuple[float, float]:
    """(absolute, relative) for a column."""
    if name.endswith(("_flux", "_ew")):
        return 0.0, FLOOR * log(10)
    return FLOOR * (name.endswith("_log_l") or name.startswith(("log_", "host_log_l"))), 0.0


def with_doubt(value: dict[str, float], error: dict[str, float], rival: dict[str, float]) -> dict[str, float]:
    total = {}
    for name, spread in error.items():
        absolute, relative = _floor(name)
        difference = rival.get(name, value[name]) - value[name]
        doubt = RIVAL_WEIGHT * difference if isfinite(difference) else 0
        total[name] = hypot(spread, absolute, relative * value[name], doubt)
    return total
