"""`--each-target`: one analysis for each of several outcomes, on data that was read once."""

from collections.abc import Iterable

from gpuboruta.cli import console
from gpuboruta.cli.analysis import Analysis
from gpuboruta.errors import printable
from gpuboruta.io import Dataset
from gpuboruta.report import folder, index, summary


def run_each(analysis: Analysis, datasets: Iterable[Dataset]) -> int:
    """A target that cannot be analysed costs only its own result, and the exit status."""
    out = analysis.args.out
    entries: list[index.Entry] = []
    for dataset in datasets:
        target, name = dataset.target, index.folder_name(dataset.target, entries)
        analysis.progress(f"Target {len(entries) + 1}: {target}")
        try:
            analysis.check_folder(out / name, dataset)
            run = analysis.select(dataset)
        except (ValueError, MemoryError, FileExistsError, NotADirectoryError) as refusal:
            reason = console.with_command_options(str(refusal)) or "The memory ran out."
            console.say(f"gpuboruta: error: {target} has no result. {reason}")
            entries.append(index.Entry(target, remarks=[reason]))
            continue
        run.index = folder.INDEX
        analysis.write(run, out / name)
        sentences = [f"{summary.verdict(run)}.", *summary.loci(run)]
        print(printable(" ".join(sentences)))
        entries.append(index.Entry.of(run, name))
    index.write_entries(entries, out, analysis.args.overwrite)
    print(f"\nIndex: {out / folder.INDEX}")
    return int(any(entry.folder is None for entry in entries))
