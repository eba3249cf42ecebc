import os
import subprocess
import sys
from dataclasses import replace

import matplotlib
import numpy as np
import pytest
from matplotlib.image import imread
from report.made_up import MadeUpRun, made_up_failure, made_up_result, with_wavelet_record

from quasarfit.errors import QuasarfitError
from quasarfit.report.figure import file_stems, plot, plot_run
from quasarfit.report.view import flux_unit, make_view, shaded_spans, zooms
from quasarfit.result import Pixel

pytestmark = pytest.mark.filterwarnings("error")


def panels(figure):
    return {axes.get_label(): axes for axes in figure.axes if axes.get_label()}


@pytest.mark.parametrize(("suffix", "start"), [("png", b"\x89PNG"), ("PDF", b"%PDF"), ("svg", b"<?xml")])
def test_saves_each_format_and_leaves_the_settings_alone(tmp_path, suffix, start):
    before = matplotlib.rcParams["pdf.fonttype"]
    file = tmp_path / "new" / f"fit.{suffix}"
    made_up_result(r"$\nonsense{$ 100%", size=760).plot(file)
    assert file.read_bytes().startswith(start)
    assert b"/Type3" not in file.read_bytes()
    assert matplotlib.rcParams["pdf.fonttype"] == before


def test_shows_itself_in_jupyter_without_pyplot():
    script = (
        "import sys; from quasarfit.report.canvas import Canvas; import quasarfit.report.figure;"
        "assert Canvas()._repr_png_().startswith(b'\\x89PNG');"
        "assert not {'matplotlib.pyplot', 'jax'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_draws_the_model_and_zooms_on_each_covered_main_line():
    result = made_up_result()
    found = panels(plot(result))
    assert list(found) == ["spectrum", "Hβ", "Hα"]
    low, high = found["Hβ"].get_xlim()
    assert low < 4700 and 5020 < high < 5200
    model = next(line for line in found["spectrum"].lines if line.get_label() == "Model")
    fitted = result.curves.pixels != Pixel.EXCLUDED
    np.testing.assert_allclose(model.get_ydata()[fitted], result.curves.model[fitted] / 1e-17)
    assert "10⁻¹⁷ erg s⁻¹ cm⁻² Å⁻¹" in found["spectrum"].get_ylabel()
    assert {"Hβ", "[O III]"} <= {text.get_text() for text in found["Hβ"].texts}


def test_zooms_follow_the_redshift_and_the_width():
    high_z = made_up_result(z=2.0)
    assert [zoom.label for zoom in zooms(high_z, make_view(high_z))] == ["C IV", "C III]", "Mg II"]
    wide = made_up_result(hbeta_broad_fwhm=15000.0)
    assert zooms(wide, make_view(wide))[0].span[0] < 4500


@pytest.mark.parametrize("height", [1e-12, -1e-12])
def test_an_unmasked_spike_does_not_move_the_limits(height):
    clean, spiked = made_up_result(), made_up_result()
    at = np.searchsorted(spiked.curves.wave_rest, 4750)
    spiked.curves.flux[at : at + 3] = height
    for expected, found in zip(plot(clean).axes, plot(spiked).axes, strict=True):
        np.testing.assert_allclose(found.get_ylim(), expected.get_ylim(), rtol=0.02)


def test_an_unknown_flux_unit_is_not_labelled_as_physical():
    assert flux_unit(make_view(made_up_result(unit=1.0, flags="flux_uncalibrated"))) == "file units"
    assert flux_unit(make_view(made_up_result(unit=1e-14))) == "10⁻¹³ erg s⁻¹ cm⁻² Å⁻¹"


def test_masks_are_shaded_over_exactly_their_pixels():
    view = make_view(made_up_result())
    for code in (Pixel.EXCLUDED, Pixel.BAD, Pixel.TROUGH):
        (span,) = shaded_spans(view, code)
        np.testing.assert_array_equal(view.within(span), view.pixels == code)


def test_a_bare_result_with_its_own_template_is_drawn(tmp_path):
    result = made_up_result(z=15.0, size=76)
    curves = replace(result.curves, components={"_my $template": result.curves.model})
    figure = plot(replace(result, values={}, details={}, curves=curves), tmp_path / "bare.png")
    assert list(panels(figure)) == ["spectrum"]


def test_stages_show_the_first_fit_above_the_final_one(tmp_path):
    result = with_wavelet_record(made_up_result())
    figure = plot(result, tmp_path / "stages.png", kind="stages")
    first, final = (axes for axes in figure.axes if axes.get_label() == "spectrum")
    fitted = result.curves.pixels != Pixel.EXCLUDED
    for axes, expected in ((first, result.curves.first_model), (final, result.curves.model)):
        model = next(line for line in axes.lines if line.get_label() == "Model")
        np.testing.assert_allclose(model.get_ydata()[fitted], expected[fitted] / 1e-17)
    assert first.get_ylim() == final.get_ylim()


def test_the_wavelet_figure_marks_the_deviations_that_were_stored(tmp_path):
    result = with_wavelet_record(made_up_result())
    first = result.details["wavelet"]["first"]
    low, high = first["regions"]["OIII"]
    marked = {}
    for axes in plot(result, tmp_path / "wavelet.png", kind="wavelet").axes[1:]:
        wave = next(line for line in axes.lines if line.get_label() == "Deviations").get_xdata()
        marked[axes.get_ylabel()] = np.count_nonzero((wave > low) & (wave < high))
    assert marked == first["deviations"]["OIII"]
    assert sum(marked.values()) > 0


@pytest.mark.parametrize(
    ("result", "options", "words"),
    [
        (made_up_failure("lost"), {}, "lost has no fit to show: The file is truncated"),
        (made_up_result(size=76), {"kind": "pie"}, "choose from fit, stages, wavelet"),
        (made_up_result(size=76), {"kind": "stages"}, "--select wavelet"),
        (made_up_result(size=76), {"file": "fit.doc"}, r"\.png, \.pdf or \.svg"),
        (made_up_result(size=76), {"file": f"{__file__}/fit.png"}, "Cannot write"),
    ],
)
def test_refusals_name_the_cause(result, options, words):
    with pytest.raises(QuasarfitError, match=words):
        plot(result, **options)


def test_file_names_are_safe_and_distinct():
    ids = ["J1234+56.7", "../up", "a/b", "a_b", "a:b", "Mrk", "MRK", "", "..", "-rf", "x" * 300, "x" * 301]
    stems = file_stems(ids)
    assert stems["J1234+56.7"] == "J1234+56.7"
    assert len({stem.lower() for stem in stems.values()}) == len(ids)
    assert all("/" not in stem and stem[0] not in ".-" and len(stem) < 200 for stem in stems.values())


@pytest.mark.parametrize("workers", [1, 2])
def test_plot_run_draws_every_fit_inside_its_folder(tmp_path, workers):
    fits = [made_up_result(name, z=15.0, size=76) for name in ("plain", "../../escape")]
    run = MadeUpRun(tmp_path / "a" / "run", [*fits, made_up_failure("lost")])
    folder = plot_run(run, workers)
    written = sorted(tmp_path.rglob("*.png"))
    assert [file.parent for file in written] == [folder, folder]
    assert folder / "plain.png" in written


def test_plot_run_leaves_nothing_of_one_fit_on_the_next(tmp_path):
    fits = [
        made_up_result("first", size=760, unit=1e-14, flags="misfit"),
        made_up_result("second", size=760, z=0.15),
    ]
    assert [len(zooms(fit, make_view(fit))) for fit in fits] == [2, 2]
    folder = plot_run(MadeUpRun(tmp_path, fits))
    plot(fits[1], tmp_path / "alone.png")
    np.testing.assert_array_equal(imread(folder / "second.png"), imread(tmp_path / "alone.png"))


def test_plot_run_draws_again_only_what_changed_or_was_cut_short(tmp_path):
    fits = [made_up_result(name, z=15.0, size=76) for name in ("same", "cut", "changed")]
    folder = plot_run(MadeUpRun(tmp_path, fits))
    whole = (folder / "cut.png").read_bytes()
    (folder / "cut.png").write_bytes(whole[:1000])
    for file in folder.iterdir():
        os.utime(file, (0, 0))
    plot_run(MadeUpRun(tmp_path, [*fits[:2], made_up_result("changed", z=14.0, size=76)]))
    assert [file.name for file in folder.iterdir() if not file.stat().st_mtime] == ["same.png"]
    assert (folder / "cut.png").read_bytes() == whole
