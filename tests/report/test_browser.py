"""What report.html does in real browsers."""

import base64
import os
from copy import copy

import numpy as np
import pandas as pd
import pytest

from gpuboruta.report.files import write_results
from gpuboruta.report.loci import describe_loci
from tests.report import browsers
from tests.report.test_files import AWKWARD, fitted_run, signal_among_noise

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")
DESK, PHONE, PAPER = 1280, 390, 703  # pixels; the last is A4 within the page's margins


@pytest.fixture(scope="module")
def run():
    """Variants a megabase apart on three chromosomes, whose first twelve mark three classes."""
    rng = np.random.default_rng(0)
    y = np.repeat(["a", "b", "c"], 60)
    X = rng.binomial(2, 0.2, (180, 300)).astype(float)
    for k in range(12):
        X[y == "abc"[k % 3], k] = rng.binomial(2, 0.8, 60)
    names = [f"rs{k}" for k in range(300, 0, -1)]
    names[20 : 20 + len(AWKWARD)] = AWKWARD
    places = {
        "chromosome": np.repeat(["2", "X", "10"], 100),
        "position": np.tile(np.arange(1, 101) * 10**6, 3),
    }
    run = fitted_run(pd.DataFrame(X, columns=names), y, **places)
    table = run.table
    table["selected"] = np.arange(300) < 3
    table["stand_in"] = np.where(np.arange(300) == 3, table["feature"].iloc[0], None)
    return run


@pytest.fixture(scope="module")
def address(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    write_results(run, folder)
    return (folder / "report.html").as_uri()


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    if getattr(browsers, request.param.upper()) is None:
        pytest.skip(f"needs {request.param} on the PATH")
    with getattr(browsers, request.param)(tmp_path_factory.mktemp("profile")) as browser:
        yield browser


@pytest.fixture
def emulation(browser):
    if not isinstance(browser, browsers.Chromium):
        pytest.skip("only Chromium emulates other devices")


@pytest.fixture
def page(browser, address):
    browser.visit("about:blank")
    browser.emulate(DESK)
    browser.visit(address)
    yield browser
    errors, browser.errors = browser.errors, []
    assert not errors


def test_every_column_sorts_both_ways_with_its_blanks_last(page, run):
    own_order = page.column("Feature")
    assert own_order == run.table["feature"].head(50).tolist()
    for heading in page.headings():
        assert page.sort(heading)[0] != "" and page.sort(heading)[0] != ""
        assert page.each("[aria-sort]") == [heading]
    for heading, name, sign in (("p", "pvalue", 1), ("Effect", "effect", -1), ("Hits", "hits", -1)):
        for direction in (sign, -sign):
            shown = [float(text) for text in page.sort(heading) if text]
            expected = run.table[name].dropna().sort_values(ascending=direction > 0).head(50)
            np.testing.assert_allclose(shown, expected, rtol=0.006)
    page.sort("Hits")
    assert page.column("Feature") == own_order and not page.each("[aria-sort]")


def test_names_and_places_sort_as_people_count(page):
    assert page.sort("Position")[:2] == ["1,000,000", "2,000,000"]
    assert set(page.column("Chr")) == {"2"} and set(page.sort("Chr")) == {"2"}
    assert set(page.sort("Chr")) == {"X"}
    page.sort("Feature")
    assert page.search("rs")[:11] == [f"rs{k}" for k in range(1, 12)]


def test_the_filters_combine_and_reset(page, run):
    table = run.table
    assert page.each("[name=chromosome] option") == ["any", "2", "10", "X"]
    page.choose("chromosome", "2")
    page.choose("decision", "confirmed")
    page.choose("marks", "b")
    expected = table.query("chromosome == '2' and decision == 'confirmed' and marks == 'b'")
    assert len(expected) >= 4 and page.column("Feature") == expected["feature"].tolist()
    assert "Class: b" in page.each("#count")[0]
    page.each("#reset", "e.click()")
    page.choose("selected", "yes")
    assert page.column("Feature") == table["feature"].head(3).tolist()
    page.choose("selected", "no")
    assert page.column("Stand-in")[0] == table["feature"].iloc[0]
    assert set(page.column("Decision")) == {"confirmed"}


def test_an_exact_name_comes_first_even_under_a_sort(page):
    assert page.search(" RS29")[0] == "rs29" and len(page.column("Feature")) == 11
    page.sort("Importance")
    assert page.column("Feature")[0] == "rs29"
    assert page.search("no such name") == [] and "No feature" in page.each("#count")[0]


def test_places_are_found_as_people_write_them(page):
    searches = {
        "10:71000000": [30],
        "chr10:71,000,000": [30],
        "10 71000000": [30],
        "10:70-72 Mb": [29, 30, 31],
        "Chr10: 69.5M \N{EN DASH} 72000 kb": [29, 30, 31],
        "10:72000000..70000000": [29, 30, 31],
        "10:71.0 Mb": [30],
        "x:71000000": [130],
        "71000000": [30, 130, 230],
        "10:71000001": [],
        "7:71000000": [],
    }
    for text, numbers in searches.items():
        assert set(page.search(text)) == {f"rs{k}" for k in numbers}, text
    page.search("chrX")
    assert set(page.column("Chr")) == {"X"} and "50 of 100" in page.each("#count")[0]


def test_back_restores_the_search_the_filters_the_order_and_the_length(page):
    page.choose("decision", "rejected")
    page.sort("Hits")
    page.search("rs1")
    page.each("#more", "e.click()")
    before = page.column("Feature")
    assert 50 < len(before) <= 111
    page.visit("about:blank")
    page.back()
    assert page.column("Feature") == before
    assert page.each("#search, [name=decision]", "e.value") == ["rs1", "rejected"]


def test_a_class_links_to_its_markers_and_back_undoes_that(page):
    name = page.each("#markers a")[0]
    page.each("#markers tr:first-child a", "e.click()")
    page.settle()
    assert set(page.column("Class")) == {name}
    page.back()
    assert len(page.column("Feature")) == 50 and page.each("[name=marks]", "e.value") == [""]


def test_a_locus_links_to_all_of_its_variants_even_off_the_map(page, run, tmp_path):
    run = copy(run)
    run.table = table = run.table.copy()
    table["locus"] = pd.Series([1, 1, 1, 2], table.index[:4], "Int64")
    table.loc[table.index[1], "position"] = 0
    run.loci = describe_loci(table.head(4))
    write_results(run, tmp_path)
    page.visit((tmp_path / "report.html").as_uri())
    page.each("#loci tr:first-child a", "e.click()")
    page.settle()
    assert page.column("Feature") == table["feature"].head(3).tolist()


def test_the_headings_stay_in_sight(page):
    page.each("#features tr:last-child", "e.scrollIntoView(false)")
    tops = page.each("table:has(#features) th", "e.getBoundingClientRect().top")
    assert 0 <= min(tops) == max(tops) < page.run("innerHeight")


def test_print_has_the_confirmed_rows_that_the_screen_leaves_out(page, tmp_path):
    run = fitted_run(*signal_among_noise([f"gene{k}" for k in range(60)], 0))
    write_results(run, tmp_path)
    page.visit((tmp_path / "report.html").as_uri())
    assert "10 confirmed are not shown" in page.each("#count")[0]
    page.run("dispatchEvent(new Event('beforeprint'))")
    assert len(page.column("Feature")) == 60 and page.each("#count") == ["Showing 60 of 60"]
    page.run("dispatchEvent(new Event('afterprint'))")
    assert len(page.column("Feature")) == 50


def test_names_stay_text_in_the_rows_that_the_script_makes(page):
    for name in AWKWARD:
        assert page.search(name.split("\n")[0][:8].rstrip("\x01")) == [name]
        assert not page.each("#features img")


@pytest.mark.usefixtures("emulation")
def test_without_scripts_the_first_rows_are_the_same(page, address):
    rows = page.each("#features td")
    page.send("Emulation.setScriptExecutionDisabled", value=True)
    try:
        page.visit("about:blank")
        page.visit(address)
        assert page.each("#features td") == rows
        assert page.each("#controls", "e.checkVisibility()") == [False]
    finally:
        page.send("Emulation.setScriptExecutionDisabled", value=False)


@pytest.mark.usefixtures("emulation")
def test_a_phone_gets_legible_plots_and_a_cue_for_hidden_columns(page):
    assert not any(page.each(".cue", "e.checkVisibility()"))
    page.emulate(PHONE)
    page.run("Promise.all([...document.images].map(image => image.decode()))")
    assert page.each(".cue", "e.checkVisibility()") == [True]
    assert page.run("document.documentElement.scrollWidth") <= PHONE
    pixels_per_point = 4 / 3
    scales = page.each("img", "e.width / e.naturalWidth")
    assert len(scales) == 3 and min(scales) * pixels_per_point * 9 > 9.5


@pytest.mark.usefixtures("emulation")
def test_print_has_every_column_and_no_controls(page):
    page.emulate(PAPER, "print", "dark")
    assert max(page.each("th", "e.getBoundingClientRect().right")) <= PAPER
    printed = page.each("th[data-heading]", "getComputedStyle(e, '::after').content")
    assert printed == [f'"{heading}"' for heading in page.headings()]
    controls = "input, select, button, a[download], .cue"
    assert not any(page.each(controls, "e.checkVisibility()"))
    assert set(page.each("img", "getComputedStyle(e).filter")) == {"none"}


@pytest.mark.usefixtures("emulation")
def test_dark_mode_turns_the_plots_but_not_the_saved_files(page):
    page.emulate(PHONE, scheme="dark")
    assert page.each("body", "getComputedStyle(e).backgroundColor") == ["rgb(20, 20, 20)"]
    assert all("invert" in style for style in page.each("img", "getComputedStyle(e).filter"))
    saved = page.each("a[download]", "e.href")
    assert saved == page.each("img", "e.src")
    assert b"fill: #ffffff" in base64.b64decode(saved[0].partition(",")[2])


def test_copied_references_keep_their_numbers(page):
    copied = page.run("getSelection().selectAllChildren(document.body), `${getSelection()}`")
    assert "[2] Kursa MB" in copied and "Boruta algorithm [2]" in copied
