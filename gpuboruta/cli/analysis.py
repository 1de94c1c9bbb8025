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
from gpuboruta.cli.pruning import prune
from gpuboruta.data.sources import declares
from gpuboruta.errors import printable
from gpuboruta.io import Dataset
from gpuboruta.io.tables.names import loose, suggest
from gpuboruta.report import folder, summary, wording
from gpuboruta.report.cautions import cautions
from gpuboruta.report.run import SUBSAMPLE, Run, fingerprint, timed
from gpuboruta.selectors.base import draw_seed
from gpuboruta.selectors.boruta import GPUBoruta
from gpuboruta.selectors.notices import COMMAND, without_notices

# What `demo` runs with, as it has no such options.
DEFAULTS = {"fdr": 0.1, "task": "auto", "prune": None, "stability": None, "scheduler": None}
DEFAULTS |= {"pairs": "auto", "dependence": "auto", "keep": "relevant", "always_keep": []}


METHOD = ("fdr", "task", "pairs", "dependence", "keep")  # passed on to the selector as they are


class Analysis:
    """The command's options, with what is shared by its targets: the seed, hashes and notes."""

    def __init__(self, args: Namespace) -> None:
        self.args = Namespace(**DEFAULTS | vars(args))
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
        folder.check_folder(out, self.args.overwrite, dataset.files, names)

    @contextmanager
    def stage(self, name: str, message: str) -> Iterator[None]:
        self.progress(message)
        with timed(self.timings, name):
            yield

    def select(self, dataset: Dataset) -> Run:
        """Fit the selector, and then prune and measure stability if the options ask for it."""
        args = self.args
        n_rows, n_columns = dataset.X.shape
        # Each target is timed afresh, but for the read that all share.
        self.timings = {"read": self.timings["read"]} if "read" in self.timings else {}
        for note in dataset.notes:
            self.say_once(note)
        with timed(self.timings, "hash"):  # Now, as a file may be edited during a long fit.
            inputs = [self._fingerprint(path) for path in dataset.files]
        method = {name: getattr(args, name) for name in METHOD}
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
                selector.fit(X, dataset.y, **_design(dataset))
            options = {k: v for k, v in vars(args).items() if k not in ("command", "subcommand")}
            run = Run(dataset, selector, options, args.command, inputs, timings=self.timings)
            sentences = [*selector.dependence_.values(), *run.notices.about_limits(COMMAND)]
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
        return run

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
        print(*map(printable, [*lines, *summary.loci(run), ""]), sep="\n")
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
