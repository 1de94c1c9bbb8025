import re
import subprocess
import sys
from copy import copy
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from sklearn.exceptions import NotFittedError

from gpuboruta import GPUBoruta, RecursiveEliminationCV
from gpuboruta.plotting import (
    inflation_factor,
    plot_importances,
    plot_manhattan,
    plot_pruning_curve,
    plot_qq,
)
from gpuboruta.plotting.labels import label_width, short_labels

NAMES = [r"$\frac{cost$", "_under", "two\nlines", "x" * 500 + "end", *(f"n{k}" for k in range(16))]


@pytest.fixture(scope="module")
def problem():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(200, 20)), columns=NAMES)
    return X, X.iloc[:, :4].sum(axis=1) > 0


@pytest.fixture(scope="module")
def fitted(problem):
    return GPUBoruta(random_state=0).fit(*problem)


@pytest.fixture
def ax():
    return Figure().subplots()


def dots(ax, *, filled):
    """The x and the row of each dot."""
    scatters = ax.findobj(PathCollection)
    layers = [layer for layer in scatters if bool(len(layer.get_facecolor())) == filled]
    x, y = np.vstack([np.asarray(layer.get_offsets()) for layer in layers]).T
    return x, y.round().astype(int)


def assert_dots_are_hits(selector, ax):
    (hit_x, hit_rows), (miss_x, _) = dots(ax, filled=True), dots(ax, filled=False)
    assert (hit_x > 1).all() and (miss_x <= 1).all()
    assert np.bincount(hit_rows, minlength=20).tolist() == selector.summary()["hits"].tolist()
    assert len(hit_x) + len(miss_x) == np.isfinite(selector.importance_history_).sum()


def test_dots_past_the_line_are_the_hits(fitted, ax):
    assert fitted.plot(ax=ax) is ax
    assert_dots_are_hits(fitted, ax)


@pytest.mark.parametrize("low_threshold", [1.0, 0.0])
def test_a_single_hit_in_a_round_with_a_low_threshold_shows(fitted, ax, low_threshold):
    selector = copy(fitted)
    selector.shadow_threshold_history_ = np.array([low_threshold, 10, 10, 10])
    selector.importance_history_ = np.zeros((4, 20))
    selector.importance_history_[:, 0] = [2, 9, 9, 10]  # Its smallest importance is its only hit.
    selector.hits_ = (np.arange(20) == 0).astype(int)
    assert_dots_are_hits(selector, plot_importances(selector, ax=ax))


def test_rounds_after_a_classic_rejection_are_left_out(problem, ax):
    selector = GPUBoruta(rule="classic", max_iter=25, random_state=0).fit(*problem)
    # In so small a fit, the rejections may all fall in the last round.
    selector.importance_history_[3:, selector.hits_ == 0] = np.nan
    assert np.isnan(selector.importance_history_).any()
    assert_dots_are_hits(selector, selector.plot(ax=ax))


def test_names_are_drawn_as_plain_text(fitted, ax):
    plot_importances(fitted, top=4, ax=ax).figure.draw_without_rendering()
    labels = {label.get_text() for label in ax.get_yticklabels()}
    (long,) = labels - {NAMES[0], "_under", "two lines"}
    assert re.fullmatch("x{8,20}…x{8,20}end", long)


@pytest.mark.parametrize("width", [13, 24])
def test_long_names_keep_the_places_where_they_differ(width):
    filler = "_of_the_household_survey_" * 3
    names = [f"wave{filler}{a}{filler}{b}{filler}end" for a in "AB" for b in "YZ"]
    labels = short_labels([*names, "short"], width)
    assert [re.findall("[A-Z]", label) for label in labels[:4]] == [
        *map(list, ["AY", "AZ", "BY", "BZ"])
    ]
    assert labels[4] == "short" and max(map(label_width, labels)) <= width


def test_names_that_look_alike_are_numbered():
    assert short_labels(["a\nb", "a b", "c"], 20) == ["a b (1)", "a b (2)", "c"]
    assert len(set(short_labels(["a" * (99 + k) for k in range(30)], 20))) == 30


def renamed(selector, names):
    selector = copy(selector)
    selector.feature_names_in_ = np.array(names, object)
    return selector


@pytest.mark.parametrize("inches", [4.4, 8])
def test_wide_names_leave_the_plot_its_room(fitted, inches):
    ax = Figure((inches, 5), layout="constrained").subplots()
    plot_importances(renamed(fitted, [f"{'W' * 80}{k}" for k in range(20)]), ax=ax)
    ax.figure.draw_without_rendering()
    assert ax.get_position().width > 0.45


@pytest.mark.parametrize("inches", [4.4, 10])
@pytest.mark.parametrize("seed", range(3))
def test_the_names_of_peaks_and_chromosomes_do_not_overprint(fitted, inches, seed):
    selector = renamed(fitted, [f"a_long_name_of_a_variant_{k}" for k in range(20)])
    selector.support_ = np.ones(20, bool)
    selector.pvalues_ = np.random.default_rng(seed).uniform(1e-9, 1.2e-9, 20)
    selector.pvalues_[10:] *= 1000
    ax = Figure((inches, 3.5), layout="constrained").subplots()
    plot_manhattan(selector, [f"scaffold{k}" for k in range(20)], ax=ax)
    ax.figure.draw_without_rendering()
    for labels in (ax.texts, ax.get_xticklabels()):
        boxes = [label.get_window_extent() for label in labels]
        assert boxes and not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert all(ax.bbox.contains(*label.get_window_extent().max) for label in ax.texts)


def test_manhattan_orders_chromosomes_and_positions(fitted, ax):
    chromosome = np.repeat(["X", "10", "$^$", "2", None], 4)
    plot_manhattan(fitted, chromosome, np.tile([400, 300, 200, 100], 5), ax=ax)
    ax.figure.draw_without_rendering()
    assert [label.get_text() for label in ax.get_xticklabels()] == ["2", "10", "X", "$^$", "?"]
    x, height = np.vstack([line.get_xydata() for line in ax.lines]).T
    expected = np.concatenate([np.arange(4 * k, 4 * k + 4)[::-1] for k in (3, 1, 0, 2)])
    expected = np.r_[expected, 16:20]  # Without a chromosome, a position says nothing.
    np.testing.assert_allclose(height[np.argsort(x)], -np.log10(fitted.pvalues_[expected]))


@pytest.mark.parametrize("places", [(), (["1"] * 20,), (["0"] * 20, [0] * 20)])
def test_manhattan_without_positions_keeps_the_order_of_the_columns(fitted, ax, places):
    plot_manhattan(fitted, *places, ax=ax)
    x, height = np.vstack([line.get_xydata() for line in ax.lines]).T
    np.testing.assert_allclose(height[np.argsort(x)], -np.log10(fitted.pvalues_))


def test_pruning_curve_shows_scores_unless_told_not_to(problem, ax):
    X, y = problem
    pruner = RecursiveEliminationCV(cv=2, random_state=0).fit(X.iloc[:, 2:6], y)
    curve, chosen, _ = plot_pruning_curve(pruner, ax=ax).lines
    results = pruner.cv_results_
    expected = sorted(zip(results["n_features"], results["mean_test_score"], strict=True))
    np.testing.assert_allclose(curve.get_xydata(), expected)
    assert chosen.get_xdata()[0] == pruner.n_features_ and len(ax.get_yticks())
    assert not len(plot_pruning_curve(pruner, Figure().subplots(), show_scores=False).get_yticks())


def test_bad_arguments_are_named(fitted, ax):
    with pytest.raises(ValueError, match="top must be"):
        fitted.plot(top=0)
    with pytest.raises(ValueError, match="chromosome must have one entry for each of the 20"):
        plot_manhattan(fitted, ["1", "2"], ax=ax)
    for plot in (plot_importances, plot_manhattan, plot_pruning_curve):
        with pytest.raises(NotFittedError):
            plot(GPUBoruta(), ax=ax)


def test_matplotlib_loads_only_for_a_new_figure():
    code = "import sys, gpuboruta.plotting; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_manhattan_sets_variants_of_unknown_position_apart(fitted, ax):
    chromosome, position = np.repeat(["1", "2", "2", "0"], 5), np.arange(1, 21) * 1000
    position[10:15] = 0
    plot_manhattan(fitted, chromosome, position, ax=ax)
    assert [label.get_text() for label in ax.get_xticklabels()] == ["1", "2", "?"]
    x, height = np.vstack([line.get_xydata() for line in ax.lines]).T
    np.testing.assert_allclose(height[np.argsort(x)], -np.log10(fitted.pvalues_))


def test_the_inflation_factor_is_one_for_noise_and_shows_a_batch(ax):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 4000)), rng.normal(size=200)
    noise = GPUBoruta(random_state=0).fit(X, y)
    assert inflation_factor(noise) == pytest.approx(1, abs=0.12)
    expected, observed = plot_qq(noise, ax=ax).lines[-1].get_xydata().T
    assert np.abs(observed - expected)[expected < 2].max() < 0.25
    batch = np.outer(y, rng.normal(0, 0.1, 4000))
    assert inflation_factor(GPUBoruta(random_state=0).fit(X + batch, y)) > 1.8
