"""What the result files hold."""

import base64
import csv
import json
import re
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from gpuboruta import GPUBoruta, RecursiveEliminationCV
from gpuboruta.io import Dataset, load_dataset
from gpuboruta.report import correlation, index, lists, page, summary, tables, wording
from gpuboruta.report.cautions import cautions
from gpuboruta.report.files import write_results
from gpuboruta.report.loci import describe_loci
from gpuboruta.report.methods import methods_paragraph
from gpuboruta.report.run import Run
from gpuboruta.report.spreadsheet import as_csv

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

    def script_rows(self):
        """The texts of each column that the script gets."""
        (text,) = (text for text in self.texts if text.startswith('[{"name"'))
        return {column["name"]: column["texts"] for column in json.loads(text)}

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
    assert tags.count("script") == 2 and tags.count("img") == 3 and "u" not in tags
    addresses = [
        found[key] for _, found in parsed.tags for key in ("src", "srcset", "href") if key in found
    ]
    assert all(address.startswith(("data:", "#")) for address in addresses)
    assert set(AWKWARD) <= set(parsed.texts) & set(parsed.script_rows()["feature"])
    assert {"$a_$", AWKWARD[0]} <= set(parsed.plots()[2])


def test_the_spreadsheet_spells_numbers_as_python_does():
    rng = np.random.default_rng(0)
    floats = rng.normal(size=5000) * 10.0 ** rng.integers(-12, 22, 5000)
    floats[:8] = [0, 1, 1e-4, 1e-5, 1e9, 1e16, np.inf, 1e-300]
    table = pd.DataFrame(
        {
            "float": floats,
            "single": floats.astype(np.float32),
            "whole": pd.array(rng.integers(-(10**12), 10**12, 5000), "Int64"),
            "flag": floats > 0,
        }
    )
    expected = [",".join(map(str, row)) for row in table.astype(object).to_numpy()]
    assert as_csv(table).splitlines()[1:] == expected
    blanks = pd.DataFrame(
        {"a": [np.nan, 1], "b": [None, None], "c": pd.Series(["", "x\udc80"], dtype=object)}
    )
    assert as_csv(blanks) == "a,b,c\n,,\n1.0,,x?\n"


@pytest.fixture
def run():
    return fitted_run(*signal_among_noise(list("abcdef"), 30))


def test_q_is_never_shown_below_p(run):
    run.table["pvalue"] = np.r_[0.1235, np.linspace(0.9, 0.999, 35)]
    run.table["qvalue"] = np.nextafter(run.table["pvalue"], 0)
    table = tables.feature_table(run)
    shown = pd.DataFrame(table.first_rows(), columns=[column.heading for column in table.columns])
    assert shown["q"].equals(shown["p"])


def test_the_key_covers_every_column_and_says_that_a_hit_is_needed(run):
    text = page.render_page(run)
    headings = re.findall(r"<th .*?>(.*?)</th>", text)
    assert len(headings) > 8 and re.findall(r"<dt>([^<]*):</dt> <dd>\w", text) == headings
    assert "q ≤ 0.1. Both are needed" in text and "No hit, however low its q" in text


@pytest.mark.parametrize(
    ("count", "ending"), [(1, "0"), (6, "4 and 5"), (11, "9 and 10"), (12, "9 and 2 more")]
)
def test_a_list_is_whole_or_counts_the_rest(count, ending):
    assert wording.listed(range(count)).endswith(ending)


def test_the_summary_names_every_kept_feature_in_the_order_of_the_plot(run):
    assert "kept" not in summary.basis(run)
    run.table["selected"] = run.table["decision"] == "confirmed"
    kept = re.split(", | and ", summary.leaders(run)["Kept, by importance"])
    plotted = [word for word in Page(page.render_page(run)).plots()[0] if word in kept]
    assert kept == plotted and {*"abcdef"} <= {*kept}
    assert f"{len(kept)} kept" in summary.basis(run)


def test_the_summary_and_the_methods_say_what_was_adjusted_and_excluded(tmp_path):
    rng = np.random.default_rng(0)
    ids = [f"s{k}" for k in range(40)]
    counts = rng.poisson(rng.lognormal(3, 2, (2000, 1)) * rng.uniform(0.8, 1.2, 40))
    pd.DataFrame(counts, columns=ids).rename("gene{}".format).to_csv(tmp_path / "counts.csv")
    sheet = pd.DataFrame({"id": ids, "y": rng.normal(size=40), "age": rng.normal(size=40)})
    sheet.loc[:2, "y"] = np.nan
    sheet.head(39).to_csv(tmp_path / "sheet.csv", index=False)
    options = {"samples": tmp_path / "sheet.csv", "covariates": ["age"], "library_size": "equalize"}
    dataset = load_dataset(tmp_path / "counts.csv", "y", **options)
    selector = GPUBoruta(random_state=0).fit(dataset.X, dataset.y, covariates=dataset.covariates)
    run = Run(dataset, selector)
    assert summary.adjustment(run) == "Adjusted for age. The tests allow for library size."
    methods = methods_paragraph(run)
    assert "excluded 1 sample that the sample sheet did not list and 3 samples with a" in methods
    assert "To correct for library size, we took 2,000" in methods and "--library" not in methods
    plain = Run(replace(dataset, notes=[], exclusions={}, covariates=None), selector)
    assert summary.adjustment(plain) == "No covariates."
    assert not re.search("excluded|library", methods_paragraph(plain))


def test_features_that_need_each_other_share_a_line():
    partners = {"a": "b", "b": "a", "c": "a | d"}
    table = pd.DataFrame({"feature": [*partners], "partners": partners.values()})
    found = lists.with_others(table.assign(matters="with others", pvalue=[1e-9, 2e-9, 1e-3]))
    assert found == ([("a", "b", "2e-09"), ("c", "a and d", "0.001")], 0)


def test_markers_are_split_by_sign_and_a_class_without_any_is_named():
    table = {"feature": list("abcd"), "marks": list("TTBT")}
    table["direction"] = ["higher", "lower", "higher", np.nan]
    found = lists.markers(pd.DataFrame(table), ["B", "NK", "T"])
    assert found == ([("T", "a", "b"), ("B", "c", "")], 0, "NK")


def test_two_classes_get_their_markers_and_the_leads_their_directions():
    X, y = signal_among_noise(["up", "down"], 5)
    X["down"] *= -1
    X["sex"] = np.where(np.random.default_rng(1).normal(y) > 0, "f", "<m>")
    parsed = Page(page.render_page(fitted_run(X, np.where(y > 0, "case", "control"), "status")))
    text = " ".join("".join(parsed.texts).split())
    assert "Higher up goes with higher odds of class case." in text
    assert "Higher down goes with lower odds of class case." in text
    assert "sex (f) goes with higher odds of class case." in text
    assert re.search(r"case (up and sex \(f\)|sex \(f\) and up) control down", text)
    assert "status" in parsed.plots()[0]


def test_a_pair_is_tabled_with_its_pvalue():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 6)), columns=list("abcdef"))
    text = page.render_page(fitted_run(X, X.a * X.b > 0))
    assert re.search(r'"With">[ab]</td>\s*<td class="number" data-label="p">[\d.]+e-\d+<', text)


def test_an_unplaced_variant_leads_its_locus_but_names_no_peak():
    X, y = signal_among_noise(["placed", "unplaced"], 20)
    X["unplaced"] = y
    run = fitted_run(X, y, chromosome=["3", "0", *"3" * 20], position=[50, 0, *range(60, 80)])
    locus = describe_loci(run.table.head(2).assign(locus=1)).iloc[0]
    assert (locus.lead, locus.chromosome, locus.start) == ("unplaced", "3", 50)
    assert pd.isna(locus.position)
    assert {"placed", "unplaced"} & {*Page(page.render_page(run)).plots()[0]} == {"placed"}


def test_the_index_says_a_shared_warning_once(run, tmp_path):
    entry = replace(index.Entry.of(run, "y"), remarks=["Beware."])
    index.write_entries([entry, replace(entry, target="z", folder="z")], tmp_path, False)
    texts = Page((tmp_path / "index.html").read_text(encoding="utf-8")).texts
    assert texts.count(" Beware.") == 1 and "y and z." in texts and texts.count("150") == 2


def test_the_page_stays_small_however_long_the_names():
    X, y = signal_among_noise(["signal"], 3000)
    text = page.render_page(fitted_run(X.head(40).add_suffix("<" * 400), y[:40]))
    assert 4e6 < len(text.encode()) < 5e6 and "All are in features.csv" in text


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


@pytest.mark.parametrize(("n_driven", "n_noise", "warned"), [(80, 500, True), (80, 20, False)])
def test_widely_spread_hits_point_to_covariates_and_groups(n_driven, n_noise, warned):
    run = fitted_run(*signal_among_noise([f"gene{k}" for k in range(n_driven)], n_noise))
    assert any("--covariates" in text and "--groups" in text for text in cautions(run)) is warned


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


def test_each_measure_of_the_printed_effects_is_named():
    rows = pd.DataFrame(
        {
            "feature": ["a", "b", "c", "d"],
            "effect": [1.0, 2.0, 3.0, np.nan],
            "effect_measure": ["slope", "contrast", "slope", "unused"],
        }
    )
    assert summary.effect_measures(rows.iloc[[0, 2, 3]]) == ["Effect: the slope."]
    assert summary.effect_measures(rows) == [
        "Effect of a and c: the slope.",
        "Effect of b: the contrast.",
    ]
    assert summary.effect_measures(rows.tail(1)) == []
