"""Recall and false discoveries at default settings, over seeds, on problems of many kinds."""

import argparse
import warnings

import numpy as np

from benchmarks import crossed, dependent, designs, harness, kinds, needed, textbook
from gpuboruta import GPUBoruta


def _by_name(makers):
    return {make.__name__: make for make in makers}


FAMILIES = {
    "noise": _by_name(kinds.NOISE),
    "kinds": _by_name(kinds.KINDS),
    "needed": _by_name(needed.NEEDED),
    "designs": _by_name(designs.DESIGNS),
    "dependent": _by_name(dependent.DEPENDENT),
    "crossed": crossed.CROSSED,
}


def supports(make, n_seeds, **params):
    """For each seed, the selected among the true columns and among the others."""
    for seed in range(n_seeds):
        X, y, n_true, *design = make(np.random.default_rng(seed))
        selector = GPUBoruta(random_state=seed, **params).fit(X, y, **dict(*design))
        yield np.split(selector.support_, [n_true])


def recall_and_false_share(make, n_seeds, **params):
    """Means over the seeds. With no true column, the second is the share of fits that select."""
    return _means(supports(make, n_seeds, **params))


def textbook_recall_and_false_share(name, n_seeds):
    """The same for the textbook's test of one of the crossed designs."""
    fits = []
    for seed in range(n_seeds):
        X, y, n_true, design = crossed.CROSSED[name](np.random.default_rng(seed))
        found = textbook.discoveries(X, y, is_series="order" in name, **design)
        fits.append(np.split(found, [n_true]))
    return _means(fits)


def _means(fits):
    pairs = [
        (true.sum() / max(len(true), 1), rest.sum() / max(true.sum() + rest.sum(), 1))
        for true, rest in fits
    ]
    return np.mean(pairs, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=40)
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--save", action="store_true", help="write results/calibration.json")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    results = {"seeds": args.seeds}
    for family in args.families:
        results[family] = {}
        for name, make in FAMILIES[family].items():
            recall, share = recall_and_false_share(make, args.seeds).round(3)
            results[family][name] = {"recall": recall, "false_share": share}
            line = f"{name:38} recall {recall:.2f}   false share {share:.3f}"
            if family == "crossed":
                recall, share = textbook_recall_and_false_share(name, args.seeds).round(3)
                results[family][name]["textbook"] = {"recall": recall, "false_share": share}
                line += f"   textbook {recall:.2f}, {share:.3f}"
            print(line, flush=True)
    if args.save:
        harness.save("calibration", results)


if __name__ == "__main__":
    main()
