"""What a user must know before trusting a fit: why it is empty, and what the rows may hide."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator

from gpuboruta.data.study import Study
from gpuboruta.effects.leaks import Leaks
from gpuboruta.errors import examples
from gpuboruta.null.dependence import Findings

# With fewer, even a perfect split is within the reach of a wide table's shadows.
FEW_ROWS, FEW_GROUPS = 20, 12
# Confounding is suspected from 40 confirmed and 5% of the columns, or from 15 and 75%.
BROAD_SIGNALS = ((40, 0.05), (15, 0.75))  # counts and shares
# So many columns come from one assay, which a batch moves as a whole. In a narrower table each was
# put there because it may matter.
MIN_ASSAY_COLUMNS = 500
MOSTLY_ANCESTRY = 0.75  # of the target's variance: little is then left to test
MAX_NAMED = 8  # features in one warning, so that it stays a few lines long


class EmptySelectionWarning(UserWarning):
    """No feature was confirmed.

    Examples
    --------
    >>> import warnings
    >>> from gpuboruta import EmptySelectionWarning
    >>> warnings.simplefilter("error", EmptySelectionWarning)  # Stop a pipeline there.
    """


class DependenceWarning(UserWarning):
    """The way in which the rows are related may have changed the selection.

    Examples
    --------
    >>> import warnings
    >>> from gpuboruta import DependenceWarning
    >>> warnings.simplefilter("ignore", DependenceWarning)  # once you have checked the causes
    """


class SmallSampleWarning(UserWarning):
    """The rows or the groups are so few that most effects are missed.

    Examples
    --------
    >>> import warnings
    >>> from gpuboruta import SmallSampleWarning
    >>> warnings.simplefilter("error", SmallSampleWarning)  # Stop a pipeline there.
    """


class LeakWarning(UserWarning):
    """A confirmed feature all but gives y away, was encoded from it, or numbers the rows.

    Examples
    --------
    >>> import warnings
    >>> from gpuboruta import LeakWarning
    >>> warnings.simplefilter("error", LeakWarning)  # Stop a pipeline there.
    """


class OptionNames(NamedTuple):
    """The options, as the user would type them."""

    groups: str
    covariates: str
    all_pairs: str
    dependence_none: str
    dependence_auto: str
    dependence_series: str


PYTHON = OptionNames(
    "groups",
    "covariates",
    "pairs='all'",
    "dependence='none'",
    "dependence='auto'",
    "dependence='series'",
)
COMMAND = OptionNames(
    "--groups",
    "--covariates",
    "--pairs all",
    "--dependence none",
    "--dependence auto",
    "--dependence series",
)


@dataclass(frozen=True)
class Notices:
    """The facts behind the warnings, which Python and the command word in their own terms."""

    n_features: int
    n_confirmed: int
    n_tentative: int
    n_units: int  # groups, or else distinct rows
    has_groups: bool
    has_covariates: bool
    is_free: bool  # the rows were taken as independent, unchecked
    was_discounted: bool  # as copies, or for kinship
    is_constant: bool
    has_genotypes: bool
    searched_pairs: bool
    structured_share: float  # of the target's variance, that ancestry and kinship predict
    trends: list[str]  # features that only drift with the target
    giveaways: Sequence[str] = ()  # features that all but determine the target
    counters: Sequence[str] = ()  # confirmed row numbers and IDs
    expects_redundancy: bool = False
    has_spared_drift: bool = False
    encodings: Sequence[str] = ()  # features that hold the target's mean

    @classmethod
    def of(cls, selector: BaseEstimator, study: Study, findings: Findings, leaks: Leaks) -> Self:
        def named(columns: np.ndarray | Sequence[int]) -> list[str]:
            return list(map(str, selector._feature_names()[columns])) if len(columns) else []

        n_rows = study.n_rows - findings.n_copies
        trends = findings.trends[np.argsort(-selector.scores_[findings.trends], kind="stable")]
        ties_with_shadows = selector.shadow_threshold_history_ == selector.importance_history_.T
        return cls(
            n_features=selector.n_features_in_,
            n_confirmed=int(selector.confirmed_.sum()),
            n_tentative=int(selector.support_weak_.sum()),
            n_units=n_rows if study.groups is None else int(study.groups.max()) + 1,
            has_groups=study.groups is not None,
            has_covariates=study.covariates is not None,
            is_free=selector.dependence == "none",
            was_discounted=bool(findings.n_copies or findings.kinship),
            is_constant=bool(ties_with_shadows.all()),
            has_genotypes=findings.has_genotypes,
            searched_pairs=findings.searched_pairs,
            structured_share=findings.kinship.structured_share if findings.kinship else 0.0,
            trends=named(trends),
            giveaways=named(leaks.giveaways),
            counters=named(leaks.counters),
            encodings=named(leaks.encodings),
            expects_redundancy=selector.keep == "needed" or selector.feature_groups is not None,
            has_spared_drift=findings.has_spared_drift,
        )

    @property
    def is_small(self) -> bool:
        return self.n_units <= (FEW_GROUPS if self.has_groups else FEW_ROWS)

    def warn(self, *, is_empty: bool) -> None:
        if is_empty:
            ending = f"{self.n_tentative} are tentative (see summary()), and transform will return"
            message = " ".join([self.why_empty(PYTHON), *self.about_limits(PYTHON), ending])
            message += " no columns."
            warnings.warn(message, EmptySelectionWarning, stacklevel=3)
        elif self.is_small:
            warnings.warn(self.about_size(), SmallSampleWarning, stacklevel=3)
        for message in self.about_dependence(PYTHON):
            warnings.warn(message, DependenceWarning, stacklevel=3)
        for message in self.about_leaks():
            warnings.warn(message, LeakWarning, stacklevel=3)

    def about_size(self) -> str:
        units, test = ("groups", "a pseudobulk test") if self.has_groups else ("rows", "limma")
        return (
            f"{self.n_units} {units} are too few for trees and shuffles to tell most effects from "
            f"chance, or to rank them well. A method that shares variances between features, such "
            f"as {test}, finds more."
        )

    def about_limits(self, options: OptionNames) -> Iterator[str]:
        """What this fit did not look for, or could not tell. They are no reason to distrust it."""
        if not self.searched_pairs:
            yield (
                "Pairs of features that matter only together were not searched, as there are too "
                f"many: {options.all_pairs} searches them."
            )
        if self.has_spared_drift:
            yield (
                "Some features drift along the rows, and were kept as in a sorted table. If the "
                f"order of the rows is time, use {options.dependence_series}."
            )

    def about_leaks(self) -> Iterator[str]:
        if self.giveaways:
            yield (
                f"The target can all but be read off {examples(self.giveaways)}. That is a leak if "
                "the feature was made from the target, or is known only afterwards. Otherwise it "
                "is just a very strong feature, and belongs in the selection."
            )
        if self.encodings:
            yield (
                f"The values of {examples(self.encodings)} follow these rows' own targets more "
                "closely than chance allows, as a target encoding made on the same rows does, even "
                "one that leaves each row out. That is a leak. If it is one, pass the category "
                "itself, or encode it out of fold."
            )
        if self.counters:
            yield (
                f"Likely leak: {examples(self.counters)} looks like a row counter or an ID, and "
                "was confirmed. New rows will not share its link to the target. Leave it out, "
                "unless it is a time or a rank."
            )

    def why_empty(self, options: OptionNames) -> str:
        if self.is_small:
            return f"No feature was confirmed: {self.about_size()}"
        if self.is_constant:
            return "No feature was confirmed: no column could be split, so all may be constant."
        message = "No feature was confirmed: no column had enough evidence to rule out chance."
        if self.was_discounted:
            message += (
                " The rows were taken to be copies or relatives. If they are independent, use "
                f"{options.dependence_none}."
            )
        return message

    def about_dependence(self, options: OptionNames) -> Iterator[str]:
        if self.trends:
            names = ", ".join(self.trends[:MAX_NAMED])
            if len(self.trends) > MAX_NAMED:
                names += f" and {len(self.trends) - MAX_NAMED:,} more"
            yield (
                f"{len(self.trends):,} feature(s) drift with the target along the rows, no more "
                f"closely than unrelated series can by chance: {names}. They are tentative, and a "
                "model may still want them. If the rows are independent, use "
                f"{options.dependence_none}."
            )
        if self.structured_share > MOSTLY_ANCESTRY:
            yield (
                f"Ancestry and kinship predict {self.structured_share:.0%} of the target, so "
                "little can be left once they are taken out. To find the variants that mark "
                f"ancestry itself, use {options.dependence_none}."
            )
        share = 0 if self.expects_redundancy else self.n_confirmed / self.n_features
        is_broad = any(self.n_confirmed >= count and share >= s for count, s in BROAD_SIGNALS)
        if is_broad and (cause := self._likely_cause(options)):
            yield (
                f"A large share of the features is confirmed: {self.n_confirmed:,} of "
                f"{self.n_features:,} ({share:.0%}). So broad a signal can be real, but {cause}"
            )

    def _likely_cause(self, options: OptionNames) -> str | None:
        if self.is_free:
            cause = (
                "relatives or ancestry" if self.has_genotypes else "a time series or copied rows"
            )
            return f"{cause} give the same picture. {options.dependence_auto} checks for that."
        if self.has_spared_drift:
            return (
                "features drift along the rows, and unrelated time series would give the same "
                f"picture. If the order of the rows is time, use {options.dependence_series}."
            )
        if self.n_features < MIN_ASSAY_COLUMNS:
            return None
        causes = []
        if not self.has_groups and not self.has_genotypes:
            causes.append(("several rows from one subject", f"subjects with {options.groups}"))
        if not self.has_covariates:
            causes.append(("a batch effect", f"batches with {options.covariates}"))
        if not causes:
            return None
        kinds, remedies = zip(*causes, strict=True)
        return f"{' or '.join(kinds)} would give the same picture. Name {' and '.join(remedies)}."


@contextmanager
def without_notices() -> Iterator[None]:
    """For fits whose caller reports on them in its own way."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", EmptySelectionWarning)
        warnings.simplefilter("ignore", DependenceWarning)
        warnings.simplefilter("ignore", LeakWarning)
        warnings.simplefilter("ignore", SmallSampleWarning)
        yield
