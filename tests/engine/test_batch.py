"""The batched executor on the CPU device, against the loop. One small model keeps compilation short."""

from itertools import count, islice

import numpy as np
import pytest

from quasarfit.engine import batch, executor
from quasarfit.engine.fit import Target
from quasarfit.engine.layout import full_choice
from quasarfit.engine.problem import Status
from quasarfit.engine.scope import make_scope
from quasarfit.model import Model
from quasarfit.pipeline import fit_job
from quasarfit.prepare.observation import observe
from quasarfit.settings import make_settings
from quasarfit.spectrum import Spectrum

SLOTS = 10  # more than one transfer holds
MODEL = Model(
    select="auto",
    range=(1400, 1700),
    refine_redshift=False,
    components={"civ": {"kind": "broad", "lines": ["civ"], "count": 1, "max_count": 3}},
)


def quasar(seed, z=2.0):
    """C IV on a power law; odd seeds have a second, blueshifted component."""
    rng = np.random.default_rng(seed)
    rest = np.geomspace(1390, 1710, 900)
    velocity = 299_792.458 * np.log(rest / 1549.06)
    flux = (rest / 1450) ** -1.5 + 1.5 * np.exp(-0.5 * (velocity / rng.uniform(1000, 1600)) ** 2)
    flux += seed % 2 * 0.6 * np.exp(-0.5 * ((velocity + 2500) / 4000) ** 2)
    flux += rng.normal(0, 0.05, len(rest))
    return Spectrum(rest * 3, 1e-16 * flux, np.full(len(rest), 5e-18**-2), z=z, ebv=0, id=str(seed))


@pytest.fixture(scope="module")
def request_():
    observation = observe(quasar(1), MODEL)
    scope = make_scope(MODEL, observation)
    return next(Target.of(observation, scope, final=False).fit(full_choice(scope.coverage) | {"civ": 2}))


def asking(request, times=1, **changes):
    """A job that returns its last solution."""
    solution = None
    for _ in range(times):
        solution = yield request._replace(problem=request.problem._replace(**changes))
    return solution


@pytest.mark.parametrize(("errors", "n"), [("fast", 14), ("mc", 4)])
def test_values_equal_those_of_the_loop(errors, n):
    settings = make_settings(MODEL, errors=errors, draws=12)
    spectra = [quasar(seed) for seed in range(n)]
    batched = list(batch.run_all((fit_job(spectrum, settings) for spectrum in spectra), "cpu", SLOTS))
    assert [result["id"] for result in batched] == [spectrum.id for spectrum in spectra]
    assert {result["n_broad"] for result in batched} == {1, 2}
    for spectrum, result in zip(spectra, batched, strict=True):
        looped = executor.run(fit_job(spectrum, settings))
        assert (result["n_broad"], result["flags"]) == (looped["n_broad"], looped["flags"])
        for name in ("civ_broad_fwhm", "civ_broad_flux", "civ_broad_shift", "log_l1450", "slope"):
            error = looped[f"{name}_err"]
            assert abs(result[name] - looped[name]) < 0.1 * error
            assert result[f"{name}_err"] == pytest.approx(error, rel=0.1)


def test_a_result_does_not_depend_on_its_neighbours():
    settings = make_settings(MODEL, errors="none")
    spectra = [quasar(3), quasar(4, z=None), quasar(5), quasar(6)]
    *_, failed, _, together = batch.run_all((fit_job(one, settings) for one in spectra), "cpu", SLOTS)
    (alone,) = batch.run_all([fit_job(spectra[-1], settings)], "cpu", SLOTS)
    assert failed["status"] == "failed"
    np.testing.assert_array_equal(together.curves.model, alone.curves.model)


def test_each_way_of_ending_is_that_of_the_loop(request_):
    cases = [{"data": request_.problem.data * np.float32("nan")}, {"max_steps": np.int32(1)}, {}] * SLOTS
    solutions = list(batch.run_all((asking(request_, **case) for case in cases), "cpu", SLOTS))
    assert [one.status for one in solutions[:3]] == [Status.NOT_FINITE, Status.OUT_OF_STEPS, Status.CONVERGED]
    assert solutions[2].steps > batch.STEPS_PER_TURN
    for case, solution in zip(cases, solutions, strict=True):
        looped = executor.run(asking(request_, **case))
        assert solution.status == looped.status
        np.testing.assert_allclose(solution.loss, looped.loss, rtol=1e-3)


def test_a_slow_fit_holds_only_its_own_slot(request_):
    ended = []

    def job(name, **changes):
        yield from asking(request_, **changes)
        ended.append(name)
        return name

    slow = job("slow", tolerance=np.float64(-1), max_steps=np.int32(60))
    quick = [job(i, max_steps=np.int32(1)) for i in range(3 * SLOTS)]
    assert list(batch.run_all([slow, *quick], "cpu", SLOTS)) == ["slow", *range(3 * SLOTS)]
    assert ended[-1] == "slow"


def test_jobs_are_taken_only_as_there_is_room(request_):
    taken = count()
    jobs = (asking(request_, times=20 if i == 0 else 1, max_steps=np.int32(1)) for i in taken)
    assert len(list(islice(batch.run_all(jobs, "cpu", SLOTS, in_flight=2), 1))) == 1
    assert next(taken) == 2 * batch.RESULTS_PER_JOB


def test_an_exception_comes_after_the_results_before_it(request_):
    def broken():
        yield request_
        raise ZeroDivisionError

    results = batch.run_all([asking(request_, times=3), broken()], "cpu", SLOTS)
    assert next(results).status == Status.CONVERGED
    with pytest.raises(ZeroDivisionError):
        next(results)


def test_no_jobs_give_no_results():
    assert list(batch.run_all([], "cpu")) == []
