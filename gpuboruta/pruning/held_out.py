"""The held-out score of the default trees on a few given sets of columns, for any outcome."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from sklearn.metrics import get_scorer

from gpuboruta.backend.arrays import as_rows, chunks
from gpuboruta.backend.workers import Workers
from gpuboruta.data.codebook import Codebook
from gpuboruta.data.containers import Table
from gpuboruta.data.outcomes import Outcome
from gpuboruta.null.adjustment import Adjustment
from gpuboruta.null.survival import Survival
from gpuboruta.pruning.baseline import constant_output
from gpuboruta.pruning.coding import Coded, code_splits
from gpuboruta.pruning.early_stopping import EarlyStopping
from gpuboruta.pruning.sample import Sample
from gpuboruta.pruning.scoring import PassThroughRegressor, Scoring, score_output
from gpuboruta.pruning.splits import Split, holdout_splits
from gpuboruta.pruning.tree_training import TreeTrainer

MAX_COMPARED_EVENTS = 2**12  # They give a concordance to under 0.005.
BATCH_PAIRS = 2**22


@dataclass(frozen=True)
class HeldOut:
    X: Table
    covariates: Table | None  # in every model
    sample: Sample  # For survival, its classes are the events.
    survival: Outcome | None  # with an entry for each row of X
    scoring: Scoring
    workers: Workers
    seed: int

    def scores(self, split: Split, subsets: Mapping[str, np.ndarray]) -> dict[str, float]:
        """For each named set of ascending columns. With no column at all, a constant is scored."""
        sample, xp = self._training_sample(split), self.workers.device.xp
        coded = self._code(sample, split)
        covariates = np.arange(self.X.shape[1], len(coded.train))
        (holdouts,) = holdout_splits(sample, [split], self.seed)
        # One trainer at a time, on all threads: the model of all columns is most of the work.
        trainer = TreeTrainer(coded, sample, covariates, self.workers.n_threads)

        def score(own: tuple[int, ...]) -> float:
            columns = np.r_[np.array(own, int), covariates]
            if not len(columns):
                return self._score(constant_output(sample, split), split.test)
            model, _ = trainer.train(columns, EarlyStopping(trainer, holdouts).min_gain(columns))
            raw = model.boosted.predict(as_rows(coded.test[xp.asarray(columns)]))
            return self._score(model.output(raw), split.test)

        keys = {name: tuple(columns.tolist()) for name, columns in subsets.items()}
        found = {key: score(key) for key in dict.fromkeys(keys.values())}
        return {name: found[key] for name, key in keys.items()}

    def _training_sample(self, split: Split) -> Sample:
        """For survival the trees learn deviance residuals, which only the training rows shape."""
        if self.survival is None:
            return self.sample
        rows, risks = split.train, np.zeros(len(self.sample.y))
        outcome = Outcome("survival", self.survival.values[rows], self.sample.y[rows])
        model = Survival(outcome, self.sample.weights_at(rows), Adjustment.of(len(rows)))
        risks[rows] = model.deviance_residuals()[0]
        return replace(self.sample, y=risks, numbers=risks, classes=None)

    def _code(self, sample: Sample, split: Split) -> Coded:
        """X's columns, and then the covariates. The book has only their cuts."""
        tables = [self.X] if self.covariates is None else [self.X, self.covariates]
        parts = [code_splits(one, sample, [split], self.workers, self.seed)[0] for one in tables]
        if len(parts) == 1:
            return parts[0]
        cuts = np.concatenate([part.book.cuts for part in parts])
        book = Codebook(cuts, np.concatenate([part.book.blank_codes for part in parts]))
        join = self.workers.device.xp.concatenate
        return Coded(split, book, join([p.train for p in parts]), join([p.test for p in parts]))

    def _score(self, output: np.ndarray, rows: np.ndarray) -> float:
        if self.survival is None:
            return score_output(self.scoring, output, self.sample, rows)
        event, time = self.sample.y[rows], self.survival.values[rows]
        if self.scoring is None:
            return concordance(output, event, time, self.sample.weights_at(rows))
        y = np.rec.fromarrays([event, time], [("event", bool), ("time", float)])
        return float(get_scorer(self.scoring)(PassThroughRegressor(), output, y))


def concordance(
    risk: np.ndarray, event: np.ndarray, time: np.ndarray, weights: np.ndarray | None
) -> float:
    """Harrell's C: the share of pairs in which the earlier event had more risk. A tie is half."""
    weights = np.ones(len(risk)) if weights is None else weights
    events = np.flatnonzero(event)
    events = np.random.default_rng(0).permutation(events)[:MAX_COMPARED_EVENTS]
    agreeing = comparable = 0.0
    for part in chunks(len(events), BATCH_PAIRS // len(risk)):
        first = events[part][:, None]
        outlives = (time > time[first]) | ((time == time[first]) & ~event)
        pairs = outlives * weights * weights[first]
        agreeing += (pairs * (1 + np.sign(risk[first] - risk))).sum() / 2
        comparable += pairs.sum()
    return agreeing / comparable if comparable else np.nan
