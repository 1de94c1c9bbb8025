"""The warnings that a run's results carry."""

from gpuboruta.data.genome import is_placed, known_chromosomes
from gpuboruta.report.run import Run
from gpuboruta.report.validation import about_fragile_features
from gpuboruta.selectors.notices import COMMAND


def cautions(run: Run) -> list[str]:
    """What a reader must know before trusting the list."""
    notices = run.notices
    found = [*run.dataset.warnings, *notices.about_leaks(), *notices.about_dependence(COMMAND)]
    found += [*_about_local_kinship(run), *about_fragile_features(run)]
    if run.selector.fdr is None:
        found.append(
            "With no false discovery guard, one hit confirms. That rule confirms a few features "
            "even in pure noise."
        )
    if not run.counts["confirmed"]:
        found.append(
            f"{notices.why_empty(COMMAND)} That does not show that none matters: weak effects need "
            "more samples. Tentative features are leads, not findings."
        )
    elif notices.is_small:
        found.append(notices.about_size())
    return found


def _about_local_kinship(run: Run) -> list[str]:
    """A caution on proximal contamination (Listgarten et al., 2012).

    A kinship from just the tested region absorbs that region's own effects.
    """
    features = run.dataset.features
    has_mixed_model = run.notices.structured_share > 0
    if not has_mixed_model or "position" not in features:
        return []
    placed = is_placed(features["chromosome"], features["position"])
    chromosomes = known_chromosomes(features["chromosome"][placed])
    if len(chromosomes) != 1:
        return []
    return [
        f"All placed variants lie on chromosome {chromosomes.pop()}, so kinship was estimated "
        "from the region that was tested, and may have absorbed its peaks. Pass the files of all "
        "chromosomes together."
    ]
