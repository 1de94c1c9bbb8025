"""A result is written whole or not at all, and harms nothing else."""

import json
import os
from pathlib import Path

import pytest

from gpuboruta.report.folder import NAMES, check_folder, write_folder


def result(mark):
    return dict.fromkeys(NAMES, mark) | {"run.json": json.dumps({"program": "gpuboruta", "": mark})}


def contents(root):
    return {str(p.relative_to(root)): p.is_file() and p.read_text() for p in root.rglob("*")}


def test_a_new_folder_holds_just_the_result(tmp_path):
    out = tmp_path / "deep" / "out"
    check_folder(out, overwrite=False)
    assert not contents(tmp_path)
    write_folder(out, result("new"), overwrite=False)
    assert contents(out) == result("new") and os.listdir(tmp_path) == ["deep"]
    assert out.stat().st_mode == out.parent.stat().st_mode


def test_overwriting_must_be_asked_for_and_spares_other_files(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    write_folder(tmp_path, result("old"), overwrite=False)
    with pytest.raises(FileExistsError, match="--overwrite"):
        write_folder(tmp_path, result("new"), overwrite=False)
    assert contents(tmp_path) == result("old") | {"notes.txt": "mine"}
    write_folder(tmp_path, result("new"), overwrite=True)
    assert contents(tmp_path) == result("new") | {"notes.txt": "mine"}


@pytest.mark.parametrize("name", NAMES)
def test_a_users_file_with_one_of_our_names_is_never_replaced(tmp_path, name):
    (tmp_path / name).write_text("[1]")
    with pytest.raises(FileExistsError, match="never replaced"):
        write_folder(tmp_path, result("new"), overwrite=True)
    assert contents(tmp_path) == {name: "[1]"}


def test_an_input_is_never_replaced(tmp_path):
    write_folder(tmp_path, result("old"), overwrite=False)
    with pytest.raises(FileExistsError, match="never replaced"):
        check_folder(tmp_path, True, [tmp_path / "features.csv"])


def test_a_file_is_no_folder(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(NotADirectoryError, match="not a folder"):
        check_folder(tmp_path / "file" / "out", overwrite=True)


def failing(real, at, error, after):
    """`real`, but its call number `at` raises, before or after doing its work."""
    calls = iter(range(100))

    def call(*arguments):
        fails = next(calls) == at
        if after or not fails:
            real(*arguments)
        if fails:
            raise error

    return call


@pytest.mark.parametrize("after", [False, True])
@pytest.mark.parametrize("step", range(2 * len(NAMES)))
def test_an_interruption_at_any_move_restores_the_earlier_result(
    tmp_path, monkeypatch, step, after
):
    write_folder(tmp_path, result("old"), overwrite=False)
    monkeypatch.setattr(Path, "rename", failing(Path.rename, step, KeyboardInterrupt, after))
    with pytest.raises(KeyboardInterrupt):
        write_folder(tmp_path, result("new"), overwrite=True)
    assert contents(tmp_path) == result("old")


@pytest.mark.parametrize("step", range(len(NAMES)))
def test_a_full_disk_leaves_nothing(tmp_path, monkeypatch, step):
    monkeypatch.setattr(os, "fsync", failing(os.fsync, step, OSError("No space left"), False))
    with pytest.raises(OSError, match=f"Cannot write .*out.{NAMES[step]}: No space"):
        write_folder(tmp_path / "deep" / "out", result("new"), overwrite=False)
    assert not contents(tmp_path)


def with_loci(mark):
    record = json.dumps({"program": "gpuboruta", "files": ["loci.csv"]})
    return result(mark) | {"loci.csv": mark, "run.json": record}


def test_an_earlier_results_loci_go_with_it(tmp_path):
    write_folder(tmp_path, with_loci("old"), overwrite=False)
    write_folder(tmp_path, result("new"), overwrite=True)
    assert contents(tmp_path) == result("new")


def test_a_users_loci_beside_a_result_stay(tmp_path):
    (tmp_path / "loci.csv").write_text("mine")
    write_folder(tmp_path, result("old"), overwrite=False)
    with pytest.raises(FileExistsError, match="never replaced"):
        write_folder(tmp_path, with_loci("new"), overwrite=True)
    assert contents(tmp_path) == result("old") | {"loci.csv": "mine"}
