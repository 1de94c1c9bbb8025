"""What the result files hold."""

import base64
import csv
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from gpuboruta import GPUBoruta, RecursiveEliminationCV
from gpuboruta.io import Dataset
from gpuboruta.report import correlation, page, wording
from gpuboruta.report.files import write_results
from gpuboruta.report.run import Run

FORMULAS = ["=1+1", "+x", "-log10(p)", "@home", " =2", "\tcell", "'=quoted"]
AWKWARD = [
    "</script><img src=x>",
    "$a_$",
    "a;=1+1",
    'say "hi", twice',
    "two\nlines",
    "基因\x01",
    "NA",
]


def fitted_run(X, y, target="y", **places):
    features = pd.DataFrame({"feature": X.columns, **places})
    dataset = Dataset(X, y, None, None, None, None, features, target, {}, [], [])
    return Run(dataset, GPUBoruta(random_state=0).fit(X, y))


def signal_among_noise(names, n_noise):
    rng = np.random.default_rng(0)
    y = rng.normal(size=150)
    X = pd.DataFrame(rng.normal(y[:, None], size=(150, len(names))), columns=names)
    return X.join(pd.DataFrame(rng.normal(size=(150, n_noise))).add_prefix("noise")), y


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data)

    def plots(self):
        """The words in each plot."""
        sources = [
            attributes["src"].partition(",")[2] for tag, attributes in self.tags if tag == "img"
        ]
        trees = [ElementTree.fromstring(base64.b64decode(source)) for source in sources]
        return [[text.text for text in tree.findall(".//{*}text")] for tree in trees]


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    X, y = signal_among_noise(FORMULAS + AWKWARD, 86)
    places = {"chromosome": ["=chr"] * 50 + ["2"] * 49 + [None], "position": np.arange(100)}
    folder = tmp_path_factory.mktemp("report")
    write_results(fitted_run(X, y, "<u>outcome</u>", **places), folder)
    return folder


def test_names_stay_text_in_the_spreadsheet(out):
    with open(out / "features.csv", encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert {row["feature"] for row in rows[:14]} == {f"'{name}" for name in FORMULAS} | {*AWKWARD}
    assert {row["chromosome"] for row in rows} == {"'=chr", "2", ""}
    assert '"a;=1+1"' in (out / "features.csv").read_text(encoding="utf-8")
    selected = (out / "selected.txt").read_text(encoding="utf-8").splitlines()
    assert set(selected[:14]) == {name.replace("\n", " ") for name in FORMULAS + AWKWARD}


def test_the_page_is_offline_and_names_stay_text_in_it(out):
    parsed = Page((out / "report.html").read_text(encoding="utf-8"))
    tags = [tag for tag, _ in parsed.tags]
    assert tags.count("script") == 1 and tags.count("img") == 3 and "u" not in tags
    addresses = [found[key] for _, found in parsed.tags for key in ("src", "href") if key in found]
    assert all(address.startswith("data:") for address in addresses)
    assert set(AWKWARD) <= set(parsed.texts)
    assert {"$a_$", AWKWARD[0]} <= set(parsed.plots()[2])


def test_the_search_box_works_in_a_browser(out, tmp_path):
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("chromium is not on the PATH")
    typing = '<script>search.value = "NOISE8"; search.dispatchEvent(new Event("input"))</script>'
    (tmp_path / "typed.html").write_bytes((out / "report.html").read_bytes() + typing.encode())
    off = ("gpu", "quic", "background-networking", "component-update", "sync")
    flags = ["--headless", "--no-first-run", *(f"--disable-{name}" for name in off)]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    flags += [f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"]
    command = [chromium, *flags, (tmp_path / "typed.html").as_uri()]
    shown = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120).stdout
    names = re.findall(r"<tr><td>(.*?)</td>", shown)
    assert sorted(names) == ["noise8", *(f"noise8{k}" for k in range(6))]


def test_the_page_stays_small_however_long_the_names():
    X, y = signal_among_noise(["signal"], 3000)
    text = page.render_page(fitted_run(X.head(40).add_suffix('"' * 400), y[:40]))
    assert len(text.encode()) < 5e6 and "All are in features.csv" in text


def test_the_page_stays_small_however_many_the_rounds():
    run = fitted_run(*signal_among_noise(["signal"], 40))
    selector = run.selector
    selector.importance_history_ = np.tile(selector.importance_history_, (100, 1))
    selector.shadow_threshold_history_ = np.tile(selector.shadow_threshold_history_, 100)
    assert len(page.render_page(run).encode()) < 1e6


def test_the_pruning_curve_shows_no_score():
    X, y = signal_among_noise(list("abcde"), 5)
    run = fitted_run(X, y)
    run.options["prune"] = "score"
    run.pruner = RecursiveEliminationCV(cv=2, random_state=0).fit(run.selector.transform(X), y)
    words = Page(page.render_page(run)).plots()[-1]
    assert "Number of features" in words and not any(re.search(r"\d\.\d", word) for word in words)


@pytest.mark.parametrize(("n_driven", "n_noise", "warned"), [(80, 200, True), (9, 2, False)])
def test_widely_spread_hits_point_to_covariates_and_groups(n_driven, n_noise, warned):
    run = fitted_run(*signal_among_noise([f"gene{k}" for k in range(n_driven)], n_noise))
    assert (
        any("--covariates" in text and "--groups" in text for text in wording.cautions(run))
        is warned
    )


def test_correlated_groups_are_led_by_their_best_member():
    rng = np.random.default_rng(0)
    a, b, c = rng.normal(size=(3, 400))
    levels = pd.Series(np.repeat(list("wxyz"), 100))
    X = pd.DataFrame(
        {
            "a_curved": np.exp(-3 * a),
            "alone": c,
            "b_as_words": np.where(b > 0, "high", "low"),
            "a": a,
            "b_with_blanks": np.where(rng.random(400) < 0.1, np.nan, b),
            "row": np.arange(400),
            "unordered": levels,
            "constant": 1,
        }
    )
    groups = correlation.correlated_groups(X, np.array([4, 1, 3, 0, 2, 5, 6, 7]), np.arange(400))
    assert groups["correlated_group"].to_dict() == {4: 1, 3: 2, 0: 2, 2: 1}
    assert groups["correlation"][[3, 0]].tolist() == [1, -1]


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("seed", range(3))
def test_correlations_are_spearmans_whatever_the_batches(monkeypatch, container, seed):
    monkeypatch.setattr(correlation, "BLOCK", 4)
    monkeypatch.setattr(correlation, "BATCH_CELLS", 500)
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(100, 40)).cumsum(axis=1)
    order = rng.permutation(40)
    groups = correlation.correlated_groups(container(X), order, np.arange(100))
    truth = pd.DataFrame(X).corr("spearman").to_numpy()
    leader = groups.index.to_series().groupby(groups["correlated_group"]).transform("first")
    np.testing.assert_allclose(groups["correlation"], truth[groups.index, leader], atol=1e-3)
    heads = np.setdiff1d(order, groups.index[groups.index != leader])
    assert (np.abs(np.triu(truth[np.ix_(heads, heads)], 1)) < correlation.STRONG).all()
    assert (groups["correlation"].abs() >= correlation.STRONG).all()
