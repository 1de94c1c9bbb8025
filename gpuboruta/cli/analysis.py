"""The steps that `select` and `demo` share: from a data set to the results."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

import gpuboruta
from gpuboruta.cli import console
from gpuboruta.cli.arguments import listed
from gpuboruta.cli.pruning import prune
from gpuboruta.data.sources import declares
from gpuboruta.errors import printable
from gpuboruta.io import Dataset, read_feature_groups
from gpuboruta.io.tables.names import loose, suggest
from gpuboruta.report import folder, summary, validation, wording
from gpuboruta.report.cautions import cautions
from gpuboruta.report.run import SUBSAMPLE, Run, fingerprint, timed
from gpuboruta.selectors.base import draw_seed
from gpuboruta.selectors.boruta import GPUBoruta
from gpuboruta.selectors.notices import COMMAND, without_notices
from gpuboruta.selectors.parameters import check_folds_and_scoring
from gpuboruta.selectors.validation import Validation, validate_selection

# What `demo` runs with, as it has no such options.
DEFAULTS = {"fdr": 0.1, "task": "auto", "prune": None, "stability": None, "scheduler": None}
DEFAULTS |= {"pairs": "auto", "dependence": "auto", "keep": "relevant", "always_keep": []}
DEFAULTS |= {"importance": "gain"}
DEFAULTS |= dict.fromkeys(("max_features", "feature_groups", "validate", "scoring"))

# These are passed on to the selector as they are.
METHOD = ("fdr", "task", "pairs", "dependence", "keep", "max_features", "importance")


class Analysis:
    """The command's options, with what is shared by its targets: the seed, hashes and notes."""

    def __init__(self, args: Namespace) -> None:
        self.args = Namespace(**DEFAULTS | vars(args))
        check_folds_and_scoring(self.args.validate, self.args.scoring)
        self.timings: dict[str, float] = {}
        self._fingerprint = cache(fingerprint)  # Several targets share their files.
        self._said: set[str] = set()
        self.shared = {"device": args.device, "n_jobs": args.jobs, "verbose": int(not args.quiet)}
        self.shared["random_state"] = draw_seed(args.seed)
        if args.out is not None:  # Slow to load, but a broken install must show before the work.
            self.files = import_module("gpuboruta.report.files")

    def progress(self, message: str) -> None:
        if not self.args.quiet:
            console.say(message)

    def say_once(self, note: str) -> None:
        if note not in self._said:
            self._said.add(note)
            console.say(note)

    def check_folder(self, out: Path, dataset: Dataset) -> None:
        """Now that the data shows which files the result will have."""
        names = list(folder.NAMES)
        if declares(dataset.X, "holds_genotypes"):
            names.append(folder.LOCI)
        if self.args.feature_groups is not None:
            names.append(folder.GROUPS)
        folder.check_folder(out, self.args.overwrite, self._files(dataset), names)

    def _files(self, dataset: Dataset) -> list[Path]:
        return [*dataset.files, *listed(self.args.feature_groups)]

    @contextmanager
    def stage(self, name: str, message: str) -> Iterator[None]:
        self.progress(message)
        with timed(self.timings, name):
            yield

    def select(self, dataset: Dataset) -> Run:
        """Fit the selector. Then prune, measure stability and validate, if the options ask."""
        args = self.args
        n_rows, n_columns = dataset.X.shape
        # Each target is timed afresh, but for the read that all share.
        self.timings = {"read": self.timings["read"]} if "read" in self.timings else {}
        for note in dataset.notes:
            self.say_once(note)
        with timed(self.timings, "hash"):  # Now, as a file may be edited during a long fit.
            inputs = [self._fingerprint(path) for path in self._files(dataset)]
        method = {name: getattr(args, name) for name in METHOD}
        about_groups = []
        if args.feature_groups is not None:
            method["feature_groups"] = read_feature_groups(args.feature_groups, dataset.features)
            about_groups = [_coverage(method["feature_groups"], n_columns, args.feature_groups)]
        selector = GPUBoruta(
            **method, always_keep=_always_kept(dataset, args.always_keep), **self.shared
        )
        X = dataset.X if args.scheduler is None else gpuboruta.OnCluster(dataset.X)
        message = (
            f"Selecting among {wording.counted(n_columns, 'feature')} of {n_rows:,} samples, "
            f"with seed {selector.random_state}"
        )
        # The results say so themselves, and in the command's terms.
        with without_notices():
            with self.stage("select", message):
                y = dataset.y if args.task == "regression" else dataset.labelled_y
                selector.fit(X, y, **_design(dataset))
            options = {k: v for k, v in vars(args).items() if k not in ("command", "subcommand")}
            run = Run(dataset, selector, options, args.command, inputs, timings=self.timings)
            sentences = [*selector.dependence_.values(), *run.notices.about_limits(COMMAND)]
            sentences += about_groups
            run.notes += [*dataset.notes, *sentences]
            for sentence in sentences:
                console.say(sentence)
            if args.prune:
                message = f"Pruning {selector.n_features_:,} features"
                with _optional_step(run, "Nothing was pruned"), self.stage("prune", message):
                    run.pruner = prune(run, args.prune, **self.shared)
            if args.stability:
                with _optional_step(run, "Stability was not measured"):
                    run.stability = self._stability(selector, X, dataset)
            if args.validate:
                with _optional_step(run, "The selection was not validated"):
                    run.validation = self._validation(selector, X, dataset)
        return run

    def _validation(self, selector: GPUBoruta, X: object, dataset: Dataset) -> Validation:
        n_folds, scoring = self.args.validate, self.args.scoring
        with self.stage("validate", f"Selecting and scoring in {n_folds} folds"):
            options = {"cv": n_folds, "scoring": scoring, "verbose": selector.verbose}
            return validate_selection(selector, X, dataset.y, **options, **_design(dataset))

    def _stability(self, selector: GPUBoruta, X: object, dataset: Dataset) -> np.ndarray:
        """For each feature, the share of subsamples in which it is selected."""
        count = self.args.stability
        with self.stage("stability", f"Repeating the selection on {count} subsamples"):
            shares = gpuboruta.selection_stability(
                selector,
                X,
                dataset.y,
                n_subsamples=count,
                fraction=SUBSAMPLE,
                verbose=selector.verbose,
                **_design(dataset),
            )
        return shares.to_numpy()

    def write(self, run: Run, out: Path | None) -> None:
        """The results, where a folder was named, and their warnings."""
        if out is not None:
            self.progress(f"Writing {out}")
            self.files.write_results(run, out, self.args.overwrite)
        for caution in cautions(run):
            console.say(f"Warning: {caution}")

    def finish(self, run: Run) -> None:
        """Write the results, and then print the short version."""
        out = self.args.out
        self.write(run, out)
        lines = [f"{summary.verdict(run)}.", summary.basis(run), summary.outcome(run)]
        lines += [*summary.feature_groups(run), *summary.loci(run), *validation.lines(run)]
        print(*map(printable, [*lines, ""]), sep="\n")
        n_with_hits = run.counts["features"] - run.counts["rejected"]
        rows = console.leading_rows(run.table, n_with_hits)
        console.print_table(rows, n_with_hits)
        for line in summary.effect_measures(rows):
            print(printable(line))
        if out is not None:
            print(f"\nReport: {out / 'report.html'}")


def _design(dataset: Dataset) -> dict[str, Any]:
    """The keyword arguments of `fit`."""
    return {
        "sample_weight": dataset.sample_weight,
        "covariates": dataset.covariates,
        "groups": dataset.groups,
    }


def _coverage(groups: dict[str, list[str]], n_columns: int, path: Path) -> str:
    n_grouped = len(set().union(*groups.values()))
    rest = " Each of the others was judged alone." if n_grouped < n_columns else ""
    return (
        f"{path.name} puts {n_grouped:,} of {wording.counted(n_columns, 'feature')} in "
        f"{wording.counted(len(groups), 'group')}.{rest}"
    )


def _always_kept(dataset: Dataset, wanted: list[str]) -> list[str] | None:
    """The features' own spellings of --always-keep's names."""
    names = dataset.features["feature"].tolist() if wanted else []
    spellings = {loose(name): name for name in names} | {name: name for name in names}
    for name in wanted:
        if name not in spellings and loose(name) not in spellings:
            raise ValueError(f"--always-keep: {name!r} is no feature. {suggest(name, names)}")
    return [spellings.get(name) or spellings[loose(name)] for name in wanted] or None


@contextmanager
def _optional_step(run: Run, outcome: str) -> Iterator[None]:
    """A step that the data is too small or too large for must not cost the selection before it."""
    try:
        yield
    except (ValueError, MemoryError, ConnectionError) as refusal:
        run.notes.append(f"{outcome}. {str(refusal) or 'The memory ran out.'}")
        console.say(run.notes[-1])
