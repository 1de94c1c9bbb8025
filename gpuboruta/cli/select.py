"""`gpuboruta select`: refuse what can be refused at once, then read, select and write."""

import warnings
from argparse import Namespace
from contextlib import ExitStack

from gpuboruta.cli.arguments import listed
from gpuboruta.cli.console import say
from gpuboruta.report.folder import check_folder

# The options that load_dataset takes by the same names.
READING = (
    *("target", "samples", "time", "event", "covariates", "groups", "weights", "id_column"),
    *("ignore", "categorical", "na_values", "sheet", "layer", "decimal", "encoding"),
    *("samples_encoding", "header_line", "unnamed_column", "orientation", "partial_join"),
    *("real_values", "task", "library_size"),
)


def run(args: Namespace) -> int:
    _check_options(args)
    check_folder(args.out, args.overwrite, [*listed(args.data), *listed(args.samples)])
    # Only now, as these take seconds to load.
    from gpuboruta.backend.device import resolve_device
    from gpuboruta.backend.scheduler import connected
    from gpuboruta.cli.analysis import Analysis
    from gpuboruta.io import InputWarning, load_dataset

    if args.device != "auto" and args.scheduler is None:  # A cluster's workers check their own.
        resolve_device(args.device)
    analysis = Analysis(args)
    with ExitStack() as stack:
        if args.scheduler is not None:
            n_workers = stack.enter_context(connected(args.scheduler))
            analysis.progress(f"Connected to {args.scheduler}, with {n_workers} worker(s)")
        # The results repeat its warnings, where they will be seen.
        with (
            analysis.stage("read", f"Reading {', '.join(map(str, listed(args.data)))}"),
            warnings.catch_warnings(action="ignore", category=InputWarning),
        ):
            dataset = load_dataset(args.data, **{name: getattr(args, name) for name in READING})
        for note in dataset.notes:
            say(note)
        result = analysis.select(dataset)
    analysis.finish(result)
    return 0


def _check_options(args: Namespace) -> None:
    survival = args.time is not None or args.event is not None
    if args.task == "survival" and not survival:
        raise ValueError("--task survival needs --time and --event.")
    if survival and args.task not in ("auto", "survival"):
        raise ValueError(f"--time and --event mean survival. Leave out --task {args.task}.")
    if args.prune and (survival or args.covariates):
        raise ValueError(
            f"--prune cannot be used with {'--time and --event' if survival else '--covariates'}: "
            "it scores plain predictions of a class or a quantity. Leave out --prune."
        )
