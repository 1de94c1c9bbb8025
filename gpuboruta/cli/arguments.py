"""The command line. Only the standard library is imported here."""

import argparse
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from gpuboruta import __version__

# --prune's criteria, and the function of best_iteration_selection behind each but the first.
CRITERIA = {
    "score": None,
    "one-se": "select_best_by_one_standard_error",
    "size": "select_best_by_n_features_and_score",
    "overfit": "select_best_by_mean_test_score_and_overfit",
}
MIN_FDR = 0.001  # GPUBoruta's own limit, repeated since loading it would slow --help
DEFAULT_FOLDS = 5  # likewise
_UNESCAPED_COMMA = re.compile(r"(?<!\\),")
EXAMPLES = """examples:
  gpuboruta select train.csv --target Survived --out results
  gpuboruta select counts.tsv.gz --samples sheet.csv --target status --covariates age --out results
  gpuboruta select study.bed --samples study.pheno --target hdl --groups FID --out results
"""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        if "required: DATA" in message:
            message += ". Put DATA first, or a list such as --ignore's takes it for a column"
        self.exit(2, f"gpuboruta: error: {message}. See `{self.prog} --help`.\n")


class _Names(argparse.Action):
    """Collects names given with spaces or commas between them, or by repeating the option."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        args: argparse.Namespace,
        values: Any,
        option: str | None = None,
    ) -> None:
        parts = [part for value in values for part in _UNESCAPED_COMMA.split(value) if part]
        names = [part.replace("\\,", ",") for part in parts]
        setattr(args, self.dest, getattr(args, self.dest) + names)


class _Paths(argparse.Action):
    """One path as it is, and several as a list."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        args: argparse.Namespace,
        values: Any,
        option: str | None = None,
    ) -> None:
        paths = [*listed(getattr(args, self.dest)), *values]
        setattr(args, self.dest, paths[0] if len(paths) == 1 else paths)


def listed(paths: Path | list[Path] | None) -> list[Path]:
    return [paths] if isinstance(paths, Path) else paths or []


def parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(
        prog="gpuboruta", description="Find every feature that matters, on a GPU or a CPU."
    )
    parser.add_argument("--version", action="version", version=f"gpuboruta {__version__}")
    commands = parser.add_subparsers(dest="subcommand", metavar="COMMAND", required=True)

    def command(name: str, summary: str, **more: Any) -> argparse.ArgumentParser:
        layout = argparse.RawDescriptionHelpFormatter
        description = f"{summary[0].upper()}{summary[1:]}."
        return commands.add_parser(
            name, help=summary, description=description, formatter_class=layout, **more
        )

    usage = "%(prog)s DATA --target COLUMN [--samples SHEET] [options] --out DIR"
    select = command(
        "select", "select features from a file, and write a report", usage=usage, epilog=EXAMPLES
    )
    _add_inputs(select)
    _add_method(select)
    _add_running(select, demo=False)
    _add_applying(command("apply", "write the selected columns of new data to a file"))
    _add_running(command("demo", "find real measurements among added noise columns"), demo=True)
    _add_device(command("doctor", "say which device would be used, why, and how to fix it"))
    args = parser.parse_args(argv)
    args.command = ["gpuboruta", *argv]
    return args


def _add_inputs(parser: argparse.ArgumentParser) -> None:
    column: dict[str, Any] = {"metavar": "COLUMN"}
    add = parser.add_argument_group(
        "inputs (COLUMN: of DATA or of a sample sheet; in a list, PC1-PC10 is a range)"
    ).add_argument
    add(
        "data",
        **DATA,
        help="CSV, TSV, Parquet, Feather, Excel, .h5ad, a 10x folder or .h5, or .npy; or "
        "genotypes as VCF, BCF, .bgen, .pgen or .bed, in one file or one for each chromosome",
    )
    add(
        "--target",
        **column,
        help="the outcome, or COLUMN=LABEL for one class against the rest "
        "(PLINK: by default the .fam's or .psam's phenotype)",
    )
    add(
        "--samples",
        metavar="SHEET",
        type=_path,
        nargs=1,
        action=_Paths,
        help="a table of samples, joined on their IDs; repeat it for several",
    )
    add("--each-target", **COLUMNS, help="several outcomes in turn, into a folder each")
    add("--time", **column, help="survival time; with --event, in place of --target")
    add("--event", **column, help="1 or true marks an event; otherwise write COLUMN=LABEL")
    add("--covariates", **COLUMNS, help="confirm features only for what they add beyond these")
    add("--groups", **column, help="the subject or family, where rows are not independent")
    add("--weights", **column, help="relative weights of the samples")
    add("--id-column", **column, help="the sample IDs")
    add("--ignore", **COLUMNS, help="columns to leave out")
    add("--partial-join", action="store_true", help="let the sheet leave out most samples")

    add = _add_reading(parser)
    add("--real-values", **WORDS, help="outcomes, such as 999, that are no code for a blank")
    add(
        "--library-size",
        choices=["auto", "equalize", "covariate", "none"],
        default="auto",
        help="auto thins what are plainly read counts to one depth; equalize does so for any "
        "table, and covariate adjusts for depth instead",
    )
    add("--samples-encoding", metavar="NAME", help="of the sample sheet if not UTF-8")


def _add_reading(parser: argparse.ArgumentParser) -> Callable[..., argparse.Action]:
    """The options of any data file. Returns what adds more to their group."""
    add = parser.add_argument_group("reading").add_argument
    add("--categorical", **COLUMNS, help="columns to read as categories")
    add("--na-values", **WORDS, help="more spellings of a blank cell")
    add("--sheet", metavar="NAME", help="the worksheet of an Excel file")
    add("--layer", metavar="NAME", help="the layer of an .h5ad file, or raw, in place of X")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: . or ,")
    add("--date-order", choices=["day-first", "month-first"], help="of dates such as 1/2/2015")
    add("--encoding", metavar="NAME", help="of DATA if not UTF-8, such as cp1252")
    add("--header-line", metavar="N", type=_at_least(1), help="the line of DATA's header")
    add("--unnamed-column", choices=["first", "last"], help="where the header is one name short")
    add("--orientation", choices=["samples-in-rows", "samples-in-columns"], help="of DATA")
    return add


def _add_applying(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("results", metavar="RESULTS", type=_path, help="the folder that select wrote")
    add("data", **DATA, help="new samples, in any format that select reads")
    add("--out", metavar="FILE", type=_path, required=True, help="a .csv or .parquet file")
    add("--overwrite", action="store_true", help="replace FILE")
    add("--id-column", metavar="COLUMN", help="the sample IDs")
    add("--same-strand", action="store_true", help="turn swapped A/T and C/G variants too")
    add(
        "--library-size",
        choices=["auto", "equalize", "none"],
        default="auto",
        help="where the selection thinned its counts, auto thins these to the same depth; equalize "
        "does so even if genes are missing, and none writes them as they are",
    )
    add("--debug", action="store_true", help="show the traceback of an error")
    _add_reading(parser)


def _add_method(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("method").add_argument
    add(
        "--fdr",
        type=_fdr,
        default=0.1,
        help="the share of false discoveries to allow (default 0.1); none confirms on one hit",
    )
    add(
        "--keep",
        choices=["relevant", "needed", "tentative"],
        default="relevant",
        help="needed selects only the confirmed features that a model needs beside each other; "
        "tentative selects the tentative too",
    )
    add("--max-features", metavar="K", type=_at_least(1), help="keep the best K together")
    add(
        "--feature-groups",
        metavar="FILE",
        type=_path,
        help="decide features together: two columns (feature, group), .gmt sets or .bed regions",
    )
    add("--importance", choices=["gain", "shap"], default="gain", help="what the hits go by")
    add(
        "--always-keep",
        metavar="COLUMN",
        nargs="+",
        action=_Names,
        default=[],
        help="select these in any case, and judge the others beside them",
    )
    add("--task", choices=["auto", "classification", "regression", "survival"], default="auto")
    add(
        "--pairs",
        choices=["auto", "all"],
        default="auto",
        help="all searches every pair of features for an interaction, however many there are",
    )
    add(
        "--dependence",
        choices=["auto", "series", "none"],
        default="auto",
        help="auto allows for copied rows, time series and kinship; series says that the order of "
        "the rows is time; none shuffles rows freely",
    )
    add(
        "--prune",
        nargs="?",
        const="score",
        choices=CRITERIA,
        metavar="CRITERION",
        help="cut the selection to a small set by cross-validation: score (as good as the best; "
        "default), one-se (the fewest within a standard error of it), size (weighs score against "
        "size) or overfit (weighs it against overfitting)",
    )
    add(
        "--validate",
        nargs="?",
        const=DEFAULT_FOLDS,
        type=_at_least(2),
        metavar="K",
        help=f"select inside K folds (default {DEFAULT_FOLDS}), and score on the held-out samples",
    )
    add("--scoring", metavar="NAME", help="a scikit-learn scorer for --validate")
    add("--stability", metavar="N", type=_at_least(2), help="repeat on N subsamples")
    add("--scheduler", metavar="ADDRESS", help="select on this Dask scheduler's workers")


def _add_running(parser: argparse.ArgumentParser, *, demo: bool) -> None:
    group = parser.add_argument_group("running and results")
    add = group.add_argument
    seed = "0" if demo else "drawn, and recorded in run.json"
    add("--out", metavar="DIR", type=_path, required=not demo, help="the folder for the results")
    add("--overwrite", action="store_true", help="replace an earlier result in DIR")
    add(
        "--seed",
        metavar="N",
        type=_at_least(0),
        default=0 if demo else None,
        help=f"default: {seed}",
    )
    add("--jobs", metavar="N", type=_at_least(1), help="threads (default: all cores)")
    add("--quiet", action="store_true", help="show no progress")
    _add_device(group)


def _add_device(parser: argparse.ArgumentParser | argparse._ArgumentGroup) -> None:
    parser.add_argument("--device", default="auto", help="auto (default), cpu, cuda or cuda:N")
    parser.add_argument("--debug", action="store_true", help="show the traceback of an error")


def _path(text: str) -> Path:
    if not text:  # An unset shell variable must not come to mean the current folder.
        raise argparse.ArgumentTypeError("the path is empty")
    return Path(text).expanduser()


def _at_least(least: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of {least} or more")
        return int(text)

    return whole_number


def _fdr(text: str) -> float | None:
    if text.lower() == "none":
        return None
    with suppress(ValueError):
        if MIN_FDR <= float(text) <= 1:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a share from {MIN_FDR} to 1, or none")


COLUMNS: dict[str, Any] = {"metavar": "COLUMN", "nargs": "+", "action": _Names, "default": []}
WORDS: dict[str, Any] = {"metavar": "WORD", "nargs": "+", "action": "extend", "default": []}
DATA: dict[str, Any] = {"metavar": "DATA", "type": _path, "nargs": "+", "action": _Paths}
