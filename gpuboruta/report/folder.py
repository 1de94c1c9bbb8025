"""Putting a result into its folder: whole or not at all, and harming nothing else there."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

PROGRAM = "gpuboruta"
RECORD = "run.json"
# The record goes in last and comes out first, so that it marks a whole result.
NAMES = ("features.csv", "selected.txt", "report.html", RECORD)


def check_folder(folder: Path, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuse a folder that cannot take a result, leaving no trace in it."""
    nearest = _nearest_existing(folder)
    if not nearest.is_dir():
        raise NotADirectoryError(f"{nearest} is not a folder. Choose another --out.")
    taken = _taken(folder)
    sources = {path.resolve() for path in inputs}
    for path in taken:
        if path.resolve() in sources or not (path.is_file() and _is_result(folder)):
            raise FileExistsError(
                f"{path} is in the way, and is an input or no part of a gpuboruta result, so it is "
                "never replaced. Move it, or choose another --out."
            )
    if taken and not overwrite:
        raise FileExistsError(
            f"{folder} holds an earlier result. Choose another --out, or pass --overwrite."
        )
    try:
        _new_stage(nearest).rmdir()
    except OSError as error:
        raise PermissionError(
            f"Cannot write in {nearest}: {error.strerror}. Choose another --out."
        ) from None


def write_folder(folder: Path, files: Mapping[str, str], overwrite: bool) -> None:
    """Write `files`, a text for each of NAMES, to a hidden folder and then move them in."""
    folder = folder.resolve()
    stage = _new_stage(_nearest_existing(folder))
    try:
        new = stage / "new"
        new.mkdir()
        for name in NAMES:
            _write(new / name, files[name], folder)
        check_folder(folder, overwrite)  # Another run may have finished meanwhile.
        if folder.exists():
            moves = [(path, stage / path.name) for path in reversed(_taken(folder))]
            _move_all(moves + [(new / name, folder / name) for name in NAMES])
        else:
            folder.parent.mkdir(parents=True, exist_ok=True)
            new.rename(folder)
    finally:
        # If even moving back failed, the stage holds the only copy of an earlier file.
        if all((folder / name).exists() for name in NAMES if (stage / name).exists()):
            shutil.rmtree(stage, ignore_errors=True)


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


def _new_stage(parent: Path) -> Path:
    """On the result's own file system, where a move is one step."""
    return Path(tempfile.mkdtemp(prefix=f".{PROGRAM}-", dir=parent))


def _taken(folder: Path) -> list[Path]:
    return [folder / name for name in NAMES if os.path.lexists(folder / name)]


def _is_result(folder: Path) -> bool:
    try:
        record = json.loads((folder / RECORD).read_bytes())
    except (OSError, ValueError):
        return False
    return isinstance(record, dict) and record.get("program") == PROGRAM
