"""Putting a result into its folder: whole or not at all, and harming nothing else there."""

import json
import os
import shutil
import tempfile
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

PROGRAM = "gpuboruta"
RECORD = "run.json"
FORMAT_VERSION = 2  # It rises when a key or a column goes, or changes its meaning.
# The record goes in last and comes out first, so that it marks a whole result.
NAMES = ("features.csv", "selected.txt", "report.html", RECORD)
LOCI, GROUPS = "loci.csv", "feature_groups.csv"
OPTIONAL_NAMES = frozenset({LOCI, GROUPS})  # They are ours only where the record lists them.
INDEX = "index.html"  # above the folders of several targets
INDEX_MARK = f'<meta name="generator" content="{PROGRAM}">'.encode()


INDEX_HEAD_BYTES = 2**12  # The mark is among the page's first lines.


def check_folder(
    folder: Path, overwrite: bool, inputs: Iterable[Path] = (), names: Collection[str] = NAMES
) -> None:
    """Refuse a folder that cannot take the files with these `names`, leaving no trace in it."""
    nearest = _nearest_existing(folder)
    if not nearest.is_dir():
        raise NotADirectoryError(f"{nearest} is not a folder. Choose another --out.")
    taken, ours = _existing_files(folder, names), _our_names(folder)
    sources = {path.resolve() for path in inputs}
    for path in taken:
        if path.resolve() in sources or not (path.is_file() and path.name in ours):
            raise FileExistsError(
                f"{path} is in the way, and is an input or no part of a gpuboruta result, so it is "
                "never replaced. Move it, or choose another --out."
            )
    if taken and not overwrite:
        raise FileExistsError(
            f"{folder} holds an earlier result. Choose another --out, or pass --overwrite."
        )
    try:
        _new_staging_folder(nearest).rmdir()
    except OSError as error:
        raise PermissionError(
            f"Cannot write in {nearest}: {error.strerror}. Choose another --out."
        ) from None


def write_folder(folder: Path, files: Mapping[str, str], overwrite: bool) -> None:
    """Write `files`, a text for each name, to a hidden folder and then move them in."""
    folder = folder.resolve()
    names = sorted(files, key=lambda name: name == RECORD)  # The record comes last.
    staging = _new_staging_folder(_nearest_existing(folder))
    try:
        new = staging / "new"
        new.mkdir()
        for name in names:
            _write(new / name, files[name], folder)
        check_folder(folder, overwrite, names=names)  # Another run may have finished meanwhile.
        if folder.exists():
            moves = [
                (path, staging / path.name) for path in reversed(_existing_files(folder, names))
            ]
            _move_all(moves + [(new / name, folder / name) for name in names])
        else:
            folder.parent.mkdir(parents=True, exist_ok=True)
            new.rename(folder)
    finally:
        # If even moving back failed, staging holds the only copy of an earlier file.
        if all((folder / name).exists() for name in names if (staging / name).exists()):
            shutil.rmtree(staging, ignore_errors=True)


def _write(path: Path, text: str, folder: Path) -> None:
    try:
        with open(path, "w", encoding="utf-8", errors="replace", newline="") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:  # A full disk's own error names no file.
        raise OSError(
            f"Cannot write {folder / path.name}: {error.strerror or error}. Make room there, or "
            "choose another --out."
        ) from error


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """Rename each source to its target, or else move back those that were renamed."""
    begun = []
    try:
        for source, target in moves:
            begun.append((source, target))
            source.rename(target)
    except BaseException:
        for source, target in reversed(begun):
            if not os.path.lexists(source):
                target.rename(source)
        raise


def _nearest_existing(folder: Path) -> Path:
    return next(path for path in (folder, *folder.parents) if os.path.lexists(path))


def _new_staging_folder(parent: Path) -> Path:
    """On the result's own file system, where a move is one step."""
    return Path(tempfile.mkdtemp(prefix=f".{PROGRAM}-", dir=parent))


def _existing_files(folder: Path, names: Collection[str]) -> list[Path]:
    """The files that would be replaced or left stale, with the record last."""
    stale = _our_names(folder) & OPTIONAL_NAMES if RECORD in names else set()
    ordered = sorted({*names, *stale}, key=lambda name: (name == RECORD, name))
    return [folder / name for name in ordered if os.path.lexists(folder / name)]


def _our_names(folder: Path) -> set[str]:
    """Those of the files that an earlier run wrote."""
    names: set[str] = set()
    with suppress(OSError), (folder / INDEX).open("rb") as page:
        if INDEX_MARK in page.read(INDEX_HEAD_BYTES):
            names.add(INDEX)
    with suppress(OSError, ValueError, TypeError):
        record = json.loads((folder / RECORD).read_bytes())
        if isinstance(record, dict) and record.get("program") == PROGRAM:
            names |= {*NAMES, *OPTIONAL_NAMES.intersection(record.get("files", ()))}
    return names
