"""`gpuboruta select`: refuse what can be refused at once, then read, select and write."""

import warnings
from argparse import Namespace
from contextlib import ExitStack

from gpuboruta.cli.arguments import listed
from gpuboruta.report.folder import INDEX, NAMES, check_folder

# The options that load_dataset takes by the same names.
READING = (
    *("target", "samples", "time", "event", "covariates", "groups", "weights", "id_column"),
    *("ignore", "categorical", "na_values", "sheet", "layer", "decimal", "encoding"),
    *("samples_encoding", "header_line", "unnamed_column", "orientation", "partial_join"),
    *("real_values", "task", "library_size", "date_order"),
)


def run(args: Namespace) -> int:
    _check_options(args)
    inputs = [*listed(args.data), *listed(args.samples), *listed(args.feature_groups)]
    check_folder(args.out, args.overwrite, inputs, [INDEX] if args.each_target else NAMES)
    # Only now, as these take seconds to load.
    from gpuboruta.backend.device import resolve_device
    from gpuboruta.backend.scheduler import connected
    from gpuboruta.cli.analysis import Analysis
    from gpuboruta.cli.each_target import run_each
    from gpuboruta.io import InputWarning, load_dataset, load_each_target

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
            options = {name: getattr(args, name) for name in READING}
            if args.each_target:
                del options["target"]
                datasets = load_each_target(args.data, args.each_target, **options)
            else:
                dataset = load_dataset(args.data, **options)
        if args.each_target:
            stack.enter_context(warnings.catch_warnings(action="ignore", category=InputWarning))
            return run_each(analysis, datasets)
        analysis.check_folder(args.out, dataset)
        result = analysis.select(dataset)
    analysis.finish(result)
    return 0


def _check_options(args: Namespace) -> None:
    survival = args.time is not None or args.event is not None
    if args.task == "survival" and not survival:
        raise ValueError("--task survival needs --time and --event.")
    if survival and args.task not in ("auto", "survival"):
        raise ValueError(f"--time and --event mean survival. Leave out --task {args.task}.")
    if args.each_target and (survival or args.target is not None):
        raise ValueError(
            "--each-target names the outcomes. Leave out --target, --time and --event."
        )
    if args.scoring is not None and (survival or args.validate is None):
        raise ValueError("--scoring is for --validate, with a class or a quantity. Leave it out.")
    if args.feature_groups is not None and not args.feature_groups.is_file():
        raise FileNotFoundError(f"There is no file {args.feature_groups}. Check the path.")
    if args.prune and (args.feature_groups is not None or args.keep == "tentative"):
        raise ValueError(
            "--prune cuts confirmed features one by one, and cannot be used with --feature-groups "
            "or --keep tentative. Use --max-features."
        )
    if args.prune and survival:
        raise ValueError(
            "--prune cannot be used with --time and --event: it scores predictions of a class or a "
            "quantity. Leave out --prune."
        )
