"""`gpuboruta apply`: the selected columns of new data, in a file."""

import tempfile
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from gpuboruta.cli import console
from gpuboruta.cli.alleles import aligned
from gpuboruta.cli.arguments import listed
from gpuboruta.data.text.numbers import Spelling, is_exact_integer
from gpuboruta.errors import examples, printable
from gpuboruta.io.named_columns import NamedColumns, read_named_columns
from gpuboruta.io.samples.matching import SampleOptions
from gpuboruta.io.tables.options import FileOptions
from gpuboruta.report import folder
from gpuboruta.report.spreadsheet import FORMULA, as_csv
from gpuboruta.report.stored import StoredResult, read_result

SUFFIXES = (".csv", ".parquet")


def run(args: Namespace) -> int:
    own_files = [args.results / name for name in (*folder.NAMES, *folder.OPTIONAL_NAMES)]
    _check_out(args.out, args.overwrite, [*listed(args.data), *own_files])
    result = read_result(args.results)
    if not result.selected:
        raise ValueError(f"{args.results} selected no feature, so there is nothing to write.")
    new = _read(args, result)
    values, notes = aligned(new.values, new.features, result.alleles, args.same_strand)
    if new.ids is None:
        notes.append("Found no sample IDs, so the rows keep their order. --id-column names them.")
    if result.thinning and args.library_size == "none":
        notes.append(
            f"Warning: the selection saw counts at {result.thinning.depth:,.0f} reads a sample, "
            "and these values are written as they are."
        )
    for note in (*new.notes, *notes):
        console.say(note)
    _check_out(args.out, args.overwrite, new.files)  # A fileset has more files than were named.
    _write(pd.concat([new.ids, values], axis=1), args.out)
    print(
        printable(f"Wrote {values.shape[1]:,} column(s) of {len(values):,} samples to {args.out}")
    )
    return 0


def _read(args: Namespace, result: StoredResult) -> NamedColumns:
    """What the selection's options said of the values holds here too. The layout may differ."""
    before = result.options
    blanks = frozenset([*before.get("na_values", ()), *args.na_values])
    spelling = Spelling(blanks, args.decimal, date_order=args.date_order)
    layout = args.encoding, args.sheet, args.header_line, args.unnamed_column
    has_layers = listed(args.data)[0].suffix.lower() == ".h5ad"
    thinning = result.thinning and result.thinning._replace(
        is_forced=args.library_size == "equalize"
    )
    return read_named_columns(
        args.data,
        result.selected,
        [*before.get("categorical", ()), *args.categorical],
        FileOptions(spelling, *layout),
        SampleOptions(args.id_column, args.orientation, partial_join=False),
        args.layer or (before.get("layer") if has_layers else None),
        None if args.library_size == "none" else thinning,
    )


def _check_out(out: Path, overwrite: bool, inputs: Iterable[Path]) -> None:
    if out.suffix.lower() not in SUFFIXES:
        raise ValueError(f"--out must end in {' or '.join(SUFFIXES)}; got {out.name!r}.")
    if out.resolve() in {path.resolve() for path in inputs} or out.is_dir():
        raise FileExistsError(
            f"{out} is an input, a folder or a file of the result, so it is never replaced. Choose "
            "another --out."
        )
    if out.exists() and not overwrite:
        raise FileExistsError(f"{out} exists. Choose another --out, or pass --overwrite.")


def _write(table: pd.DataFrame, out: Path) -> None:
    """Whole or not at all."""
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{folder.PROGRAM}-", dir=out.parent) as staging:
        draft = Path(staging) / out.name
        if out.suffix.lower() == ".parquet":
            table.to_parquet(draft, index=False)
        else:
            cells = pd.DataFrame({name: _for_csv(column) for name, column in table.items()})
            _say_if_guarded(cells)
            draft.write_text(as_csv(cells), encoding="utf-8", newline="")
        draft.replace(out)


def _say_if_guarded(cells: pd.DataFrame) -> None:
    texts = cells.select_dtypes(exclude=["number", "bool"])
    words = [*cells.columns, *(word for name in texts for word in texts[name].dropna().unique())]
    if guarded := [word for word in words if FORMULA.match(word)]:
        console.say(
            f"Put an apostrophe before {examples(guarded)}, which a spreadsheet would run as a "
            "formula. A .parquet file keeps such text as it is."
        )


def _for_csv(column: pd.Series) -> pd.Series:
    """Numbers with no digit added, and anything else as text."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object).infer_objects()
    if column.dtype.kind == "f":
        numbers = column.dropna().to_numpy(float)
        if is_exact_integer(numbers).all():
            return column.astype("Int64")
        return column if column.dtype == float else column.astype(str).astype(float)
    return column if column.dtype.kind in "biu" else column.map(str).where(column.notna())
