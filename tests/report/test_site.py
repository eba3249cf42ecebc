import pytest
from report.made_up import MadeUpRun, made_up_failure, made_up_result

from quasarfit.errors import QuasarfitError
from quasarfit.report.listing import read_listing, suspicion_order
from quasarfit.report.site import build_report


@pytest.fixture
def run(tmp_path):
    fits = [made_up_result(f"../q{i}", size=76, misfit=float(i)) for i in range(30)]
    return MadeUpRun(tmp_path / "run", [*fits, made_up_failure("lost")])


def drawn_rows(index):
    return {int(script.stem) for script in (index.parent / "objects").glob("*.js")}


def test_failures_then_misfits_bad_chi_squares_and_unreliable_rows_come_first(tmp_path):
    changes = {
        "good": {},
        "unreliable": {"reliable": False},
        "noisy": {"chi2_red": 4.0},
        "misfit": {"misfit": 20.0},
    }
    results = [made_up_result(name, size=76, **values) for name, values in changes.items()]
    columns = read_listing(MadeUpRun(tmp_path, [*results, made_up_failure("lost")]))
    assert list(columns["id"][suspicion_order(columns)]) == ["lost", "misfit", "noisy", "unreliable", "good"]


def test_a_small_run_is_drawn_whole_and_no_id_becomes_a_path(run, tmp_path):
    index = build_report(run)
    assert index == run.path / "report" / "index.html"
    assert drawn_rows(index) == set(range(30))
    assert 'id="sampling"' not in index.read_text("utf-8")
    assert all(index.parent in file.parents for file in tmp_path.rglob("*") if file.is_file())


def test_a_large_run_draws_the_worst_a_sample_and_those_asked_for(run):
    sample = drawn_rows(build_report(run, limit=8))
    assert len(sample) == 8 and sample >= {26, 27, 28, 29}
    extra = min(set(range(30)) - sample)
    index = build_report(run, ids=[f"../q{extra}", "lost"], limit=8)
    assert drawn_rows(index) == sample | {extra}
    assert "9 of the 30 fits: the 4 most suspicious, 4 at random, and 1 asked for" in " ".join(
        index.read_text("utf-8").split()
    )


def test_rebuilding_drops_old_objects_and_keeps_the_users_files(run):
    notes = build_report(run).parent / "objects" / "notes.js"
    notes.write_text("mine")
    build_report(run, limit=0)
    assert list(notes.parent.iterdir()) == [notes]


@pytest.mark.parametrize(("options", "words"), [({"ids": ["typo"]}, "'typo'"), ({"limit": -1}, "negative")])
def test_a_refusal_leaves_the_last_report_whole(run, options, words):
    index = build_report(run, limit=2)
    with pytest.raises(QuasarfitError, match=words):
        build_report(run, **options)
    assert index.exists() and len(drawn_rows(index)) == 2
