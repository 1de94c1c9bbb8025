"""Limits on memory and on files, and files that are damaged."""

import gzip
import subprocess
import sys

import numpy as np
import pandas as pd
import psutil
import pytest
from scipy import sparse

from benchmarks.files import write_plink
from gpuboruta.backend import memory
from gpuboruta.backend.device import CPU
from gpuboruta.io import InputError, load_dataset, read_h5ad, read_npy, read_table
from gpuboruta.io.spreadsheet import unpacking
from gpuboruta.io.tables.options import FileOptions

MB = 10**6
TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 5))).add_prefix("x")


@pytest.fixture
def cgroups(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "MEMBERSHIPS", tmp_path / "memberships")
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    return write


def test_a_limit_on_a_group_above_ours_counts_and_its_cache_is_free(cgroups):
    limits = {"job/memory.max": 50 * MB, "job/step/memory.max": "max"}
    used = {"job/memory.current": 45 * MB, "job/memory.stat": f"anon 9\ninactive_file {20 * MB}"}
    cgroups({"memberships": "0::/job/step", **limits, **used})
    assert memory.free_host_bytes() == 25 * MB


def test_a_container_sees_its_limit_at_the_root_in_version_1(cgroups):
    figures = {"limit_in_bytes": 50 * MB, "usage_in_bytes": 10 * MB, "stat": "total_active_file 0"}
    cgroups({f"memory/memory.{name}": value for name, value in figures.items()})
    cgroups({"memberships": "5:cpu:/docker/abc\n4:memory:/docker/abc"})
    assert memory.free_host_bytes() == 40 * MB
    with pytest.raises(MemoryError, match="50 MB of memory on cpu, and 40 MB is free"):
        CPU.require(50 * MB, "Use fewer rows.")


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux enforces these limits")
@pytest.mark.parametrize(("limit", "used"), [("RLIMIT_AS", "vms"), ("RLIMIT_DATA", "data")])
def test_a_process_limit_counts(limit, used):
    script = f"""
import psutil
from gpuboruta.backend.memory import free_host_bytes
process = psutil.Process()
process.rlimit(psutil.{limit}, [process.memory_info().{used} + 100_000_000] * 2)
print(free_host_bytes())
"""
    free = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    assert 90 * MB < int(free) <= 100 * MB


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz", "t.xlsx"])
def test_a_file_too_large_for_memory_is_refused(tmp_path, monkeypatch, name):
    (TABLE.to_excel if name.endswith("xlsx") else TABLE.to_csv)(tmp_path / name)
    monkeypatch.setattr(memory, "free_host_bytes", lambda: 50_000)
    with pytest.raises(MemoryError, match=rf"Reading .*{name} needs about"):
        read_table(tmp_path / name)


@pytest.mark.parametrize("line_end", [b"\n", b","], ids=["many lines", "one line"])
def test_a_packed_file_is_refused_before_it_fills_the_memory(tmp_path, monkeypatch, line_end):
    member = gzip.compress((b"1,2,3,4" + line_end) * 2**17)  # 1 MB of text
    (tmp_path / "t.csv.gz").write_bytes(member * 3000)
    monkeypatch.setattr(memory, "free_host_bytes", lambda: 100 * MB)
    n_read = 0
    with pytest.raises(MemoryError, match=r"t\.csv\.gz needs about"):
        for block in unpacking.text_blocks(tmp_path / "t.csv.gz", FileOptions()):
            n_read += len(block)
    assert n_read < 20 * MB


def test_a_stray_cell_in_a_sheets_far_corner_is_refused(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active["A1"], book.active["XFD1048576"] = "y", 1
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match=r"t\.xlsx.*limit"):
        read_table(tmp_path / "t.xlsx")


def test_a_damaged_parquet_page_is_not_read_as_data(tmp_path):
    path = tmp_path / "t.parquet"
    TABLE.to_parquet(path, compression=None, use_dictionary=False, write_page_checksum=True)
    content = path.read_bytes()
    path.write_bytes(content.replace(TABLE.iloc[150, 1].tobytes(), bytes(8)))
    with pytest.raises(InputError, match=r"t\.parquet.*checksum"):
        load_dataset(path, "x0").X.to_frame()


@pytest.mark.parametrize("layout", ["csr", "csc"])
@pytest.mark.parametrize("damage", ["chunk", "indices", "missing"])
def test_a_damaged_h5ad_is_named(tmp_path, layout, damage):
    anndata, h5py = map(pytest.importorskip, ["anndata", "h5py"])
    path = tmp_path / "c.h5ad"
    matrix = sparse.csr_matrix(TABLE.to_numpy()).asformat(layout)
    obs, var = (pd.DataFrame(index=pd.Index(map(str, range(n)), object)) for n in matrix.shape)
    anndata.AnnData(matrix, obs, var).write_h5ad(path, compression="gzip")
    with h5py.File(path, "r+") as store:
        if damage == "chunk":
            store["X/data"].id.write_direct_chunk((0,), b"not gzip")
        elif damage == "indices":
            store["X/indices"][3] = 10**8
        else:
            del store["X/indptr"]
    with pytest.raises(InputError, match=r"c\.h5ad cannot be read as AnnData"):
        read_h5ad(path).to_frame()


def test_a_full_disk_under_the_copy_by_columns_is_named(tmp_path, monkeypatch):
    def full():
        raise OSError(28, "No space left on device")

    np.save(tmp_path / "m.npy", np.ones((20, 3)))
    monkeypatch.setattr("tempfile.TemporaryFile", full)
    with pytest.raises(InputError, match=r"m\.npy could not be copied.*No space.*TMPDIR"):
        read_npy(tmp_path / "m.npy").to_frame()


@pytest.mark.parametrize("n_samples", [42, 43, 44])
def test_a_fam_file_that_lost_a_line_is_refused(tmp_path, n_samples):
    write_plink(tmp_path / "g.bed", n_samples, 50)
    assert len(load_dataset(tmp_path / "g.bed").y) == n_samples
    lines = (tmp_path / "g.fam").read_text().splitlines(keepends=True)
    (tmp_path / "g.fam").write_text("".join(lines[:5] + lines[6:]))
    with pytest.raises(InputError, match=rf"more samples than the {n_samples - 1} in g\.fam"):
        load_dataset(tmp_path / "g.bed")
