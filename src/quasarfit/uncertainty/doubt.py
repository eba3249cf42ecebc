"""What the errors owe to the choice of model, which no refit of that one model can show."""

from math import hypot, isfinite

from quasarfit.engine.fit import Fit
from quasarfit.engine.problem import Job
from quasarfit.select.grow import Record, planted

RIVAL_STEPS = 4
RIVAL_WEIGHT = 0.7  # of the rival's difference, in quadrature
# Floors for what no model of this family can match, by the end of a column's name: (absolute, relative).
FLOORS = {
    "_fwhm": (0.0, 0.015),
    "_sigma": (0.0, 0.02),
    "_flux": (0.0, 0.015),
    "_ew": (0.0, 0.02),
    "_log_l": (0.006, 0.0),
}
CONTINUUM_FLOOR = 0.004
MASS_FLOOR = 0.013


def rival_fit(fit: Fit, record: Record) -> Job[Fit | None]:
    """The fit with everything that selection turned down put back."""
    seeds = [
        seed
        for group, seed in record.declined.items()
        if fit.layout.choice[group[0]] == seed.copy and seed.gain > 0
    ]
    changes, start = planted(fit, seeds)
    changes |= dict.fromkeys(record.dropped, 1)
    if not changes:
        return None
    own = {key: value for key, value in start.parameters.items() if key not in fit.layout.entry}
    start = record.before_dropping.updated(fit.start).updated(start._replace(parameters=own))
    return (yield from fit.target.fit(fit.choice | changes, start, 0.5, RIVAL_STEPS))


def with_doubt(value: dict[str, float], error: dict[str, float], rival: dict[str, float]) -> dict[str, float]:
    total = {}
    for name, spread in error.items():
        absolute, relative = FLOORS.get(
            name[name.rfind("_") :] if not name.endswith("_log_l") else "_log_l", (0.0, 0.0)
        )
        if name.startswith(("log_l", "log_mbh", "log_edd")):
            absolute = CONTINUUM_FLOOR if name.startswith("log_l") else MASS_FLOOR
        difference = rival.get(name, value[name]) - value[name]
        total[name] = hypot(
            spread, absolute, relative * value[name], RIVAL_WEIGHT * difference if isfinite(difference) else 0
        )
    return total
