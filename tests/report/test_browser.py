"""The report, opened from disk in headless Chromium."""

import os
import shutil

import numpy as np
import pytest
from report.made_up import MadeUpRun, made_up_failure, made_up_result, with_wavelet_record

from quasarfit.report.site import build_report
from quasarfit.result import Result

sync_api = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
expect = sync_api.expect
expect.set_options(timeout=30_000)

MARKUP = '</script><script>window.ran = 1</script><a href="x">&amp;%{y}'


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("chromium is not on PATH")
    with sync_api.sync_playwright() as playwright:
        is_root = hasattr(os, "geteuid") and os.geteuid() == 0
        yield playwright.chromium.launch(executable_path=chromium, args=["--no-sandbox"] if is_root else [])


@pytest.fixture
def page(browser):
    """A page that must log no error and ask for nothing but files."""
    page, problems = browser.new_page(viewport={"width": 1400, "height": 900}, offline=True), []
    page.on("console", lambda message: message.type in ("error", "warning") and problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("request", lambda request: request.url.startswith("file:") or problems.append(request.url))
    yield page
    page.close()
    assert problems == []


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    results = [
        made_up_result("q10", size=760, snr=30.0, misfit=1.0),
        with_wavelet_record(made_up_result("q2", size=760, snr=5.0, misfit=9.0, flags="not_dereddened")),
        made_up_failure("lost", "The file <b>lost</b> is truncated."),
        made_up_result(MARKUP, size=760, snr=12.0, misfit=2.0, n_broad=2),
    ]
    return build_report(MadeUpRun(tmp_path_factory.mktemp("run #1"), results)).as_uri()


def expect_ids(page, ids):
    expect(page.locator("#rows tbody a")).to_have_text(ids)


def x_range(page):
    return page.evaluate("document.getElementById('spectrum').layout.xaxis.range")


def test_the_overview_counts_and_leads_to_the_rows(page, report):
    page.goto(report)
    expect(page.locator("#chart-quality .point")).to_have_count(3)
    expect(page.locator("#chart-models .ytick")).to_have_text(["2 broad + host", "1 broad + host"])
    point = page.locator("#chart-quality .point").nth(1).bounding_box()
    page.mouse.move(point["x"] + 3, point["y"] + 3)
    expect(page.locator(".hovertext")).to_contain_text(MARKUP)
    page.get_by_role("link", name="not_dereddened").click()
    expect_ids(page, ["q2"])
    page.go_back()
    page.get_by_role("link", name="The file <b>lost</b> is truncated.").click()
    expect_ids(page, ["lost"])
    page.go_back()
    page.click("#see-worst")
    expect(page.locator("#object-id")).to_have_text("q2")


def test_the_table_sorts_searches_and_filters(page, report):
    page.goto(f"{report}#table")
    expect_ids(page, ["lost", "q2", MARKUP, "q10"])
    page.get_by_role("button", name="S/N").click()
    expect_ids(page, ["q10", MARKUP, "q2", "lost"])
    page.get_by_role("button", name="S/N").click()
    expect_ids(page, ["q2", MARKUP, "q10", "lost"])
    page.get_by_role("button", name="Id", exact=True).click()
    page.fill("#search", " Q")
    expect_ids(page, ["q2", "q10"])
    page.click("#reset")
    page.select_option("#filter-status", "failed")
    expect_ids(page, ["lost"])
    page.click("#reset")
    page.select_option("#filter-column", "snr")
    page.fill("#filter-min", "12")
    expect_ids(page, [MARKUP, "q10"])
    page.select_option("#filter-model", "2 broad + host")
    expect_ids(page, [MARKUP])


def test_an_object_zooms_toggles_and_steps(page, report):
    page.goto(f"{report}#table")
    page.get_by_role("link", name="q2").click()
    for text in ("4510 ± 130", "[O III] outflow?", "Score of the refit", "3000 to 9000"):
        expect(page.locator("#object-tables")).to_contain_text(text)
    drawn = page.evaluate("document.getElementById('spectrum').data.find((t) => t.name === 'Model').y")
    model = with_wavelet_record(made_up_result(size=760)).curves.model / 1e-17
    np.testing.assert_allclose(drawn[20:], model[20:], rtol=1e-5)

    whole = x_range(page)
    box = page.locator("#spectrum").bounding_box()
    page.mouse.move(box["x"] + 500, box["y"] + 150)
    page.mouse.down()
    page.mouse.move(box["x"] + 700, box["y"] + 300, steps=3)
    page.mouse.up()
    page.wait_for_function(f"document.getElementById('spectrum').layout.xaxis.range[0] > {whole[0] + 1000}")
    assert np.ptp(x_range(page)) < np.ptp(whole) / 4
    page.get_by_role("button", name="Hα").click()
    assert 6200 < x_range(page)[0] < 6564 < x_range(page)[1] < 6900

    host = page.locator("#spectrum .traces", has_text="Host")
    host.locator(".legendtoggle").click()
    expect(host).to_have_css("opacity", "0.5")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#object-id")).to_have_text(MARKUP)
    expect(host).to_have_css("opacity", "0.5")
    assert x_range(page)[0] > 6200
    assert page.evaluate("window.ran") is None

    page.keyboard.press("ArrowLeft")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#object-notices")).to_have_text("The file <b>lost</b> is truncated.")
    expect(page.locator("#spectrum")).to_be_hidden()


def test_a_large_run_lists_every_row_and_says_what_is_drawn(page, tmp_path):
    one = made_up_result(size=76)
    results = [
        Result(one.values | {"id": f"q{i}", "misfit": i / 100}, one.columns, one.curves)
        for i in range(20_000)
    ]
    page.goto(build_report(MadeUpRun(tmp_path, results), limit=4).as_uri())
    expect(page.locator("#sampling")).to_contain_text("4 of the 20,000 fits")
    expect(page.locator("#overview")).to_contain_text("of 20,000")
    page.click("#tab-table")
    page.click("#page-on")
    expect(page.locator("#row-count")).to_have_text("101–200 of 20,000")
    page.get_by_role("link", name="q19850").click()
    expect(page.locator("#object-notices")).to_contain_text("not among those drawn")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#object-id")).to_have_text("q19998")


def test_a_run_of_failures_has_a_report(page, tmp_path):
    page.goto(build_report(MadeUpRun(tmp_path, [made_up_failure("lost")])).as_uri())
    expect(page.locator("#failure-counts")).to_contain_text("truncated")
    page.click("#tab-object")
    expect(page.locator("#object-id")).to_have_text("lost")
