"""The steps that `select` and `demo` share: from a data set to the results."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import numpy as np

import gpuboruta
from gpuboruta import best_iteration_selection
from gpuboruta.cli import console
from gpuboruta.cli.arguments import CRITERIA
from gpuboruta.data.containers import select_columns
from gpuboruta.io import Dataset
from gpuboruta.pruning.scoring import mean_auc_scorer
from gpuboruta.report import wording
from gpuboruta.report.run import SUBSAMPLE, Run, fingerprint, timed
from gpuboruta.selectors.base import draw_seed
from gpuboruta.selectors.boruta import GPUBoruta
from gpuboruta.selectors.notices import without_notices

# What `demo` runs with, as it has no such options.
DEFAULTS = {"fdr": 0.1, "task": "auto", "prune": None, "stability": None, "scheduler": None}
DEFAULTS |= {"pairs": "auto", "dependence": "auto"}


class Analysis:
    def __init__(self, args: Namespace) -> None:
        self.args = Namespace(**DEFAULTS | vars(args))
        self.timings: dict[str, float] = {}
        self.shared = {"device": args.device, "n_jobs": args.jobs, "verbose": int(not args.quiet)}
        self.shared["random_state"] = draw_seed(args.seed)
        if args.out is not None:  # Slow to load, but a broken install must show before the work.
            self.files = import_module("gpuboruta.report.files")

    def progress(self, message: str) -> None:
        if not self.args.quiet:
            console.say(message)

    @contextmanager
    def stage(self, name: str, message: str) -> Iterator[None]:
        self.progress(message)
        with timed(self.timings, name):
            yield

    def select(self, dataset: Dataset) -> Run:
        args, (n_rows, n_columns) = self.args, dataset.X.shape
        with timed(self.timings, "hash"):  # Now, as a file may be edited during a long fit.
            inputs = [fingerprint(path) for path in dataset.files]
        method = {name: getattr(args, name) for name in ("fdr", "task", "pairs", "dependence")}
        selector = GPUBoruta(**method, **self.shared)
        X = dataset.X if args.scheduler is None else gpuboruta.OnCluster(dataset.X)
        design = {
            name: getattr(dataset, name) for name in ("sample_weight", "covariates", "groups")
        }
        message = (
            f"Selecting among {wording.counted(n_columns, 'feature')} of {n_rows:,} samples, "
            f"with seed {selector.random_state}"
        )
        # The results say so themselves, and in the command's terms.
        with without_notices():
            with self.stage("select", message):
                selector.fit(X, dataset.y, **design)
            options = {k: v for k, v in vars(args).items() if k not in ("command", "subcommand")}
            run = Run(dataset, selector, options, args.command, inputs, timings=self.timings)
            run.notes += [*dataset.notes, *selector.dependence_.values()]
            for sentence in selector.dependence_.values():
                console.say(sentence)
            if args.prune:
                with _optional(run, "Nothing was pruned"):
                    run.pruner = self._prune(run)
            if args.stability:
                with _optional(run, "Stability was not measured"):
                    run.stability = self._stability(selector, X, dataset.y, design)
        return run

    def _prune(self, run: Run) -> Any:
        dataset, confirmed = run.dataset, np.flatnonzero(run.selector.support_)
        if len(confirmed) < 2:
            raise ValueError("Fewer than two features were confirmed.")
        name, classes = CRITERIA[self.args.prune], np.unique(np.asarray(dataset.y)[run.rows])
        pruner = gpuboruta.RecursiveEliminationCV(
            best_iteration_selection_criteria=(
                getattr(best_iteration_selection, name) if name else "mean_test_score"
            ),
            scoring="r2" if run.selector.task_ == "regression" else mean_auc_scorer(classes),
            task=run.selector.task_,
            **self.shared,
        )
        with self.stage("prune", f"Pruning {len(confirmed):,} confirmed features"):
            X = select_columns(dataset.X, confirmed)
            return pruner.fit(X, dataset.y, dataset.sample_weight, groups=dataset.groups)

    def _stability(self, selector: GPUBoruta, X: Any, y: Any, design: dict[str, Any]) -> np.ndarray:
        count = self.args.stability
        plan = {"n_subsamples": count, "fraction": SUBSAMPLE, "verbose": selector.verbose}
        with self.stage("stability", f"Repeating the selection on {count} subsamples"):
            return gpuboruta.selection_stability(selector, X, y, **plan, **design).to_numpy()

    def finish(self, run: Run) -> None:
        """Write the results, where a folder was named, and then print the short version."""
        if (out := self.args.out) is not None:
            self.progress(f"Writing {out}")
            self.files.write_results(run, out, self.args.overwrite)
        for caution in wording.cautions(run):
            console.say(f"Warning: {caution}")
        print(f"{console.printable(wording.verdict(run))}.\n{wording.basis(run)}")
        print(f"{console.printable(wording.outcome(run))}\n")
        console.print_leaders(run.table, run.counts["confirmed"] + run.counts["tentative"])
        if out is not None:
            print(f"\nReport: {out / 'report.html'}")


@contextmanager
def _optional(run: Run, outcome: str) -> Iterator[None]:
    """A step that the data is too small or too large for must not cost the selection before it."""
    try:
        yield
    except (ValueError, MemoryError, ConnectionError) as refusal:
        run.notes.append(f"{outcome}. {str(refusal) or 'The memory ran out.'}")
        console.say(run.notes[-1])
