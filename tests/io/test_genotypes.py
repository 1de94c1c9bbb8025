"""VCF, PLINK 2 and BGEN files: cases from their specifications, and what the programs write."""

import gzip
import json
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from bgen import BgenWriter
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal
from pgenlib import PgenWriter

from benchmarks.files import write_plink
from gpuboruta.cli import main
from gpuboruta.io import (
    InputError,
    InputWarning,
    load_dataset,
    read_bgen,
    read_pgen,
    read_plink,
    read_vcf,
)
from gpuboruta.io.readers.genotypes import scans

HEADER = """##fileformat=VCFv4.3
##FORMAT=<ID=GT,Number=1,Type=String,Description="">
##FORMAT=<ID=DS,Number=A,Type=Float,Description="">
##FORMAT=<ID=GP,Number=G,Type=Float,Description="">
##FORMAT=<ID=DP,Number=1,Type=Integer,Description="">
"""


def write_vcf(path, *lines, samples="a b c"):
    """Each line is CHROM POS ID REF ALT FILTER FORMAT, and then the samples' fields."""
    rows = [f"#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT {samples}".split()]
    rows += [[*row[:5], ".", row[5], ".", *row[6:]] for row in map(str.split, lines)]
    path.write_text(HEADER + "".join("\t".join(row) + "\n" for row in rows))
    return path


def by_variant(source):
    return source.to_frame().to_numpy().T


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ("C . GT 0/0 0|1 1/1", [[0, 1, 2]]),
        ("C . GT ./. ./1 .", [[nan, nan, nan]]),
        ("C . GT 0 1 .", [[0, 2, nan]]),
        ("C . GT 0/1 1 0/.", [[1, 2, nan]]),
        ("C,G . GT 0/2 1/2 2", [[0, 1, 0], [1, 1, 2]]),
        ("C,<NON_REF> . GT 0/1 1/1 0/0", [[1, 2, 0]]),
        ("C . GT:DS 0/1:0.9123 ./.:1.5 1/1", [[0.9123, 1.5, 2]]),
        ("C . DS 0.25 . 2.001", [[0.25, nan, 2]]),
        ("C . GT:DS 1:0.9 .:0.5 0/1:0.9", [[1.8, 1, 0.9]]),
        ("C . GT:DS 1:1.9 0:0.2 0/1:0.9", [[1.9, 0.2, 0.9]]),
        ("C . GT:DS .:0.5 0/0:0 0/1:1", [[0.5, 0, 1]]),
        ("C,G . DS 0.1,0.2 1,1 .", [[0.1, 1, nan], [0.2, 1, nan]]),
        ("C . GT:GP 0/1:0.1,0.7,0.2 1:0.2,0.8 ./.:0,0,0", [[1.1, 1.6, nan]]),
        ("C . GT:GP ./.:0,0,0 0/0:0,90,90 1/1:90,90,0", [[nan, 0, 2]]),
        ("C . GT:GP ./.:0.33,0.33,0.34 ./.:0,1,0 1/1:0,0,0", [[nan, 1, 2]]),
        ("C . GT:DS:GP ./.:1:0.333,0.333,0.333 ./.:1:0.25,0.5,0.25 0/0:0:1,0,0", [[nan, 1, 0]]),
        ("C PASS;GENOTYPED GT 0/0 0/1 1/1", [[0, 1, 2]]),
        ("C GENOTYPED GT 0/0 0/1 1/1", [[0, 1, 2]]),
        ("C . GP 0,90,90 90,0,90 90,3,3", [[0, 1, 1.5]]),
        ("C,G . GP 0,0,0,1,0,0 0,0,.5,0,.5,0 0,.5,.5", [[0, 1.5, 1], [1, 0.5, 1]]),
        ("C . GT:DS:GP 0/0:0.3:0,0,1 0/0:.:0,0.5,0.5 0/1:.:.", [[0.3, 1.5, 1]]),
    ],
)
def test_vcf_values(tmp_path, fields, expected):
    source = read_vcf(write_vcf(tmp_path / "a.vcf", f"1 5 v A {fields}"))
    assert_allclose(by_variant(source), expected, atol=1e-6)
    calls = source.read_calls(np.arange(len(expected)))
    if np.nansum(np.array(expected) % 1):
        assert calls is None
    else:
        assert calls.dtype == np.int8
        assert_array_equal(np.where(calls < 0, nan, calls).T, expected)


def test_vcf_names_and_skips(tmp_path, capfd):
    calls = "GT 0/0 0/1 1/1"
    path = write_vcf(
        tmp_path / "a.vcf",
        f"1 0 . A C PASS {calls}",
        f"1 2 rs2 A C,GT . {calls}",
        f"1 3 low A C q10 {calls}",
        "1 4 same A . . GT 0/0 0/0 0/0",
        "1 5 triploid A C . GT 0/0/1 0/0 0/0",
        "1 6 depths A C . DP 1 2 3",
        "X 7 x T A . GT 0/1 1 ./.",
    )
    source = read_vcf(path)
    assert source.holds_genotypes and source.names == ["1:0", "rs2_C", "rs2_GT", "x"]
    assert source.features["position"].tolist() == [0, 2, 2, 7]
    assert source.alleles() == (["C", "C", "GT", "A"], ["A", "A", "A", "T"])
    assert source.subset(columns=[2]).alleles() == (["GT"], ["A"])
    assert source.samples["sex"].fillna("").tolist() == ["2", "1", ""]
    assert sum(note.startswith("Skipped 1 variant") for note in source.notes) == 4
    assert not capfd.readouterr().err


@pytest.mark.parametrize(
    ("line", "samples", "message"),
    [
        ("1 6 w A C . GT 0/0 0/1", "a b c", "after 1:5"),
        ("1 6 w A C .", "a b c", "after 1:5"),
        ("1 6 w A C . GT 0/0 0/1 0/x", "a b c", "after 1:5"),
        ("2 6 w A C . GT 0/0 0/1 0/x", "a b c", "after 1:5"),
        ("1 6 w A C . GT 0/0 0/1 0/2", "a b c", "1:6: GT names allele 2"),
        ("1 6 w A C . DS 0 1 -1", "a b c", "1:6: DS holds -1"),
        ("", "a b a", "each sample once"),
    ],
)
def test_a_faulty_vcf_is_explained(tmp_path, capfd, line, samples, message):
    lines = filter(None, ["1 5 v A C . GT 0/0 0/1 1/1", line])
    with pytest.raises(InputError, match=message):
        read_vcf(write_vcf(tmp_path / "a.vcf", *lines, samples=samples))
    assert not capfd.readouterr().err


def test_a_faulty_first_line_is_an_error_and_no_crash(tmp_path):
    with pytest.raises(InputError, match="first variant cannot be read"):
        read_vcf(write_vcf(tmp_path / "a.vcf", "1 5 v A C . GT 0/0 0/1 0/x"))


def test_a_gzipped_vcf_that_is_cut_short(tmp_path, capfd):
    lines = (f"1 {k} . A C . GT 0/0 0/1 1/1" for k in range(20_000))
    packed = gzip.compress(write_vcf(tmp_path / "a.vcf", *lines).read_bytes())
    (tmp_path / "a.vcf.gz").write_bytes(packed[: len(packed) // 2])
    with pytest.raises(InputError, match="cut short"):
        read_vcf(tmp_path / "a.vcf.gz")
    assert not capfd.readouterr().err


def test_a_vcf_with_nothing_to_read(tmp_path):
    with pytest.raises(InputError, match=r"no variant.*FILTER"):
        read_vcf(write_vcf(tmp_path / "a.vcf", "1 5 v A C q10 GT 0/0 0/1 1/1"))
    (tmp_path / "a.vcf").write_text(HEADER + "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n")
    with pytest.raises(InputError, match="no samples"):
        read_vcf(tmp_path / "a.vcf")


@pytest.mark.parametrize("suffix", ["vcf", "vcf.gz", "bcf", "bgen", "pgen"])
@pytest.mark.parametrize("content", ["", "a,b\n1,2\n" * 20])
def test_a_file_of_another_format_is_named(tmp_path, capfd, suffix, content):
    write_pgen(tmp_path / "a", [[0, 1, 2]])
    (tmp_path / f"a.{suffix}").write_text(content)
    with pytest.raises(InputError, match=f"a.{suffix} cannot be read"):
        load_dataset(tmp_path / f"a.{suffix}", "y")
    assert not capfd.readouterr().err


@pytest.mark.parametrize("module", ["cyvcf2", "bgen", "pgenlib"])
def test_a_missing_library_is_named(tmp_path, monkeypatch, module):
    write_pgen(tmp_path / "a", [[0, 1, 2]])
    suffix = {"cyvcf2": "vcf", "bgen": "bgen", "pgenlib": "pgen"}[module]
    (tmp_path / f"a.{suffix}").touch()
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=f"pip install {module}"):
        load_dataset(tmp_path / f"a.{suffix}", "y")


@pytest.fixture
def chromosomes(tmp_path):
    return [
        write_vcf(tmp_path / "chr1.vcf", "1 5 v A C . GT 0/0 0/1 1/1"),
        write_vcf(tmp_path / "chr10.vcf", "10 5 v A C . GT 0/1 0/0 0/0", samples="c a b"),
        write_vcf(tmp_path / "chr2.vcf", "2 5 w A C . DS 0.5 1 0", "2 6 u A C . GT 1/1 0/0 0/0"),
        write_vcf(tmp_path / "chrX.vcf", "X 5 x A C . GT 1 0/1 0/0", samples="b c a"),
        write_vcf(tmp_path / "chrY.vcf"),
    ]


@pytest.mark.parametrize("step", [1, -1])
def test_chromosomes_are_one_table_in_any_order(chromosomes, monkeypatch, step):
    source = read_vcf(chromosomes[::step])
    expected = [[0, 1, 2], [0.5, 1, 0], [2, 0, 0], [0, 0, 1], [0, 2, 1]]
    assert source.names == ["v", "w", "u", "v#2", "x"]
    assert source.samples.to_numpy().tolist() == [["a", "2"], ["b", "1"], ["c", "2"]]
    passes, finish = [], scans.Scan.finish
    monkeypatch.setattr(scans.Scan, "finish", lambda scan: passes.append(1) or finish(scan))
    assert_array_equal(by_variant(source), expected)
    assert not passes
    for _ in range(2):
        assert_array_equal(by_variant(pickle.loads(pickle.dumps(source))), expected)
    assert len(passes) == 4


def test_files_that_are_not_one_data_set(chromosomes, tmp_path):
    first = chromosomes[0]
    other = write_vcf(tmp_path / "3.vcf", "3 5 v A C . GT 0/0 0/1 1/1", samples="a b d")
    (tmp_path / "copy.vcf.gz").write_bytes(gzip.compress(first.read_bytes()))
    for paths, message in [
        ([first, other], "same samples.*'c', 'd'"),
        ([first, first], "share 1 variant"),
        ([first, tmp_path / "copy.vcf.gz"], "share .* variant"),
        ([first, tmp_path / "a.bgen"], "different formats"),
        ([tmp_path / "a.csv", tmp_path / "b.csv"], "Only genotype files"),
        ([], "empty"),
    ]:
        with pytest.raises(InputError, match=message):
            load_dataset(paths, "y")


@pytest.mark.parametrize("names", ["1_3_a 1_b 2_c", "a b c"])
@pytest.mark.parametrize("header", ["FID IID y sex\n", "#FID IID y sex\n", ""])
def test_a_vcf_joins_plinks_sheets(tmp_path, names, header):
    path = write_vcf(tmp_path / "a.vcf", "X 5 v A C . GT 0/0 0/1 1/1", samples=names)
    (sheet := tmp_path / "p.txt").write_text(header + "2 c 2 1\n1 b -9 1\n1_3 a 1 2\n")
    dataset = load_dataset(path, "y" if header else "PHENO1", samples=sheet, groups="FID")
    assert dataset.y.tolist() == [0, 1] and dataset.groups.tolist() == ["1_3", "2"]
    assert (dataset.covariates is not None) == bool(header)


@pytest.mark.parametrize("name", ["sample", "IID"])
def test_doubled_names_join_a_sheet_without_families(tmp_path, name):
    path = write_vcf(tmp_path / "a.vcf", "1 5 v A C . GT 0/0 0/1 1/1", samples="a_a b_1_b_1 c_c")
    (sheet := tmp_path / "p.csv").write_text(f"{name},y\nc,7\nb_1,6\na,5\n")
    assert load_dataset(path, "y", samples=sheet).y.tolist() == [5, 6, 7]


def test_a_part_of_the_genome_is_read_once_however_it_is_spelled(tmp_path):
    calls = ". GT 0/0 0/1 1/1"
    whole = write_vcf(tmp_path / "all.vcf", f"1 5 u A C {calls}", f"2 5 v A C {calls}")
    copy = write_vcf(tmp_path / "2.vcf", f"chr2 1 w A C {calls}", f"chr2 5 . C A {calls}")
    with pytest.raises(InputError, match=r"all\.vcf and 2\.vcf share 1 variant.*'v'"):
        read_vcf([copy, whole])
    rest = write_vcf(tmp_path / "2.vcf", f"2 5 x A G {calls}", f"0 0 y A C {calls}")
    unplaced = write_vcf(tmp_path / "0.vcf", f"0 0 z A C {calls}")
    assert sorted(read_vcf([whole, rest, unplaced]).names) == list("uvxyz")


@pytest.mark.parametrize("name", ["#IID", "sample"])
@pytest.mark.parametrize("families", ["0 0 0", "F_1 F_1 F2"])
def test_a_traw_file_joins_a_sheet_without_families(tmp_path, name, families):
    ids = [f"{fid}_{iid}" for fid, iid in zip(families.split(), ["a", "b_1", "c"], strict=True)]
    lines = [f"CHR SNP (C)M POS COUNTED ALT {' '.join(ids)}", "1 v 0 5 A C 0 1 2"]
    (tmp_path / "a.traw").write_text("\n".join([*lines, "1 w 0 6 A C 1 1 2\n"]).replace(" ", "\t"))
    (sheet := tmp_path / "p.tsv").write_text(f"{name}\ty\nc\t7\nb_1\t6\na\t5\n")
    assert load_dataset(tmp_path / "a.traw", "y", samples=sheet).y.tolist() == [5, 6, 7]


def test_a_sheet_with_no_role_gets_a_warning(tmp_path):
    path = write_vcf(tmp_path / "a.vcf", "1 5 v A C . GT 0/0 0/1 1/1", samples="0_a 0_b 0_c")
    texts = {"y.txt": "#IID y\na 5\nb 6\nc 7\n", "keep.txt": "#IID\na\nb\nc\n"}
    texts["p.eigenvec"] = "#IID PC1\na 0.1\nb 0.3\nc 0.2\n"
    sheets = [tmp_path / name for name in texts]
    for sheet in sheets:
        sheet.write_text(texts[sheet.name])
    with pytest.warns(InputWarning, match=r"No column of p\.eigenvec has a role.*'PC1'"):
        assert len(load_dataset(path, "y", samples=sheets).warnings) == 1
    for role in ("covariates", "ignore"):
        assert not load_dataset(path, "y", samples=sheets, **{role: ["PC1"]}).warnings


def test_sex_is_a_covariate_where_chromosomes_are_unknown(tmp_path):
    rows = [f"f {iid} 0 0 {sex} {k}.5 1" for k, (iid, sex) in enumerate(["a1", "b2", "c0"])]
    (raw := tmp_path / "a.raw").write_text("\n".join(["FID IID PAT MAT SEX PHENOTYPE v_A", *rows]))
    assert load_dataset(raw, "PHENOTYPE").covariates["SEX"].isna().tolist() == [False, False, True]
    assert load_dataset(raw, "PHENOTYPE", ignore=["sex"]).covariates is None
    (sheet := tmp_path / "p.csv").write_text("IID,y,sex\na,5,F\nb,6,M\nc,7,F\n")
    for chromosome, is_added in (("0", True), ("1", False), ("chrX", True)):
        path = write_vcf(tmp_path / "a.vcf", f"{chromosome} 5 v A C . GT 0/0 0/1 1/1")
        assert (load_dataset(path, "y", samples=sheet).covariates is not None) == is_added


def write_pgen(prefix, values, pvar=None):
    values = np.array(values)
    is_dosed = values.dtype.kind == "f"
    with PgenWriter(f"{prefix}.pgen".encode(), 3, len(values), dosage_present=is_dosed) as writer:
        for row in values:
            writer.append_dosages(row) if is_dosed else writer.append_biallelic(row.astype("i1"))
    rows = "".join(f"1\t{k}\tv{k}\tA\tC\n" for k in range(len(values)))
    prefix.with_suffix(".pvar").write_text(pvar or "##a\n#CHROM\tPOS\tID\tREF\tALT\n" + rows)
    prefix.with_suffix(".psam").write_text("#IID\tSEX\tsick\na\tM\t2\nb\t2\t1\nc\tNA\t-9\n")
    return prefix


def test_pgen_calls_and_psam(tmp_path):
    pvar = "#CHROM POS ID REF ALT QUAL FILTER INFO\n1 0 . A C . . x\n1 2 w A C . q10 x y\n"
    prefix = write_pgen(tmp_path / "a", [[0, -9, 2], [1, 1, 1]], pvar)
    source = read_pgen(prefix)
    assert source.names == ["1:0"] and source.alleles() == (["C"], ["A"])
    assert_array_equal(by_variant(source), [[0, nan, 2]])
    assert source.read_calls(np.array([0])).dtype == np.int8
    assert_array_equal(source.samples["sick"], [1, 0, nan])
    assert source.samples["sex"].fillna("").tolist() == ["1", "2", ""]
    assert load_dataset(prefix).y.tolist() == [1, 0]


def test_pgen_dosages_past_the_first_block_of_its_index(tmp_path):
    values = np.ones((2**16 + 3, 3))
    values[-1] = 0.25, -9, 1.5
    source = read_pgen(write_pgen(tmp_path / "a", values))
    last = np.array([len(values) - 1])
    assert source.read_calls(last) is None
    assert_array_equal(source.read(last).T, [[0.25, nan, 1.5]])


def test_a_pgen_needs_its_own_pvar(tmp_path):
    prefix = write_pgen(tmp_path / "a", [[0, 1, 2]] * 2, "#CHROM POS ID REF ALT\n1 1 v A C\n")
    with pytest.raises(InputError, match="one PLINK run"):
        read_pgen(prefix)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("#IID y\na 1\nb\nc 1\n", "line 3 has 1 field"),
        ("#IID y\na 1\nb 1 2\nc 1\n", "line 3 has 3 field"),
        ("IID y\na 1\nb 1\nc 1\n", "no header that starts with #FID"),
        ("#IID y\n", "no rows"),
    ],
)
def test_a_faulty_psam_is_explained(tmp_path, text, message):
    write_pgen(tmp_path / "a", [[0, 1, 2]]).with_suffix(".psam").write_text(text)
    with pytest.raises(InputError, match=message):
        read_pgen(tmp_path / "a")


def write_bgen(path, samples=("a", "b", "c")):
    def add(name, chromosome, alleles, rows, **more):
        writer.add_variant(
            "var", name, chromosome, 5, alleles, np.array(rows), bit_depth=16, **more
        )

    mixed = np.array([1, 2, 2], np.uint8)
    with BgenWriter(path, 3, samples=list(samples)) as writer:
        add("v", "01", ["A", "C"], [[0.1, 0.7, 0.2], [nan] * 3, [0, 0, 1]])
        add(".", "1", ["A", "C"], [[1, 0, 0, 1], [0.5, 0.5, 0, 1], [1, 0, 1, 0]], phased=True)
        add("m", "1", ["A", "C", "G"], np.eye(6)[[3, 4, 2]])
        add("t", "1", ["A", "C"], np.eye(4)[:3], ploidy=3)
        add("x", "X", ["A", "C"], [[0.2, 0.8, nan], [0, 1, 0], [1, 0, 0]], ploidy=mixed)
        haplotypes = [[0.0, 1, nan, nan], [0, 1, 1, 0], [1, 0, 1, 0]]
        add("p", "X", ["A", "C"], haplotypes, ploidy=mixed, phased=True)
    return path


SAMPLE_FILE = "ID_1 ID_2 missing sex site y\n0 0 0 D D B\nf a 0 2 0 1\nf b 0 1 1 0\ng c 0 0 2 NA\n"


def test_bgen_values(tmp_path):
    source = read_bgen(write_bgen(tmp_path / "a.bgen"))
    assert source.names == ["v", "var", "m_C", "m_G", "x", "p"]
    expected = [[1.1, nan, 2], [1, 1.5, 0], [0, 1, 2], [1, 1, 0], [1.6, 1, 0], [2, 1, 0]]
    assert_allclose(by_variant(source), expected, atol=1e-4)
    assert source.features.iloc[0].tolist() == ["v", "1", 5, "C", "A"]
    assert source.samples.to_numpy().tolist() == [["a", "1"], ["b", "2"], ["c", "2"]]
    assert "Skipped 1 variant(s) with a ploidy above 2." in source.notes


def test_bgen_takes_its_sample_file(tmp_path):
    path = write_bgen(tmp_path / "a.bgen", samples=())
    with pytest.raises(InputError, match="no sample IDs"):
        read_bgen(path)
    (listed := tmp_path / "study.sample").write_text(SAMPLE_FILE)
    assert read_bgen(path, listed).samples["IID"].tolist() == ["a", "b", "c"]
    named = load_dataset(path, samples=listed)
    listed = listed.rename(tmp_path / "a.sample")
    for dataset in (named, load_dataset(path)):
        assert dataset.y.tolist() == [1, 0] and dataset.covariates["sex"].tolist() == ["2", "1"]
    with pytest.raises(InputError, match=r"'b' where a\.sample has 'a'"):
        read_bgen(write_bgen(path, samples="bac"))
    listed.write_text(SAMPLE_FILE + "g d 0 0 2 NA\n")
    with pytest.raises(InputError, match="lists 4"):
        read_bgen(path)


def test_text_exports_declare_their_alleles(tmp_path):
    raw = "FID IID PAT MAT SEX PHENOTYPE v_A w_1_CT(/G)\nf a 0 0 1 0.5 0 1\nf b 0 0 1 2.5 2 NA\n"
    (tmp_path / "a.raw").write_text(raw)
    dataset = load_dataset(tmp_path / "a.raw", "PHENOTYPE")
    assert dataset.X.attrs == {"holds_genotypes": True}
    assert dataset.features.fillna("").to_numpy()[:, 1:].tolist() == [["A", ""], ["CT", "G"]]
    (tmp_path / "a.raw").write_text(raw.replace("NA", "47"))
    assert not load_dataset(tmp_path / "a.raw", "PHENOTYPE").X.attrs


def run(program, *arguments):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    subprocess.run([program, *map(str, arguments)], check=True, capture_output=True)


def plink2(out, *arguments):
    run("plink2", *arguments, "--out", out, "--threads", 1, "--memory", 700)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A .bed file with X, and the formats that plink2 and bcftools make of it."""
    prefix = tmp_path_factory.mktemp("study") / "s"
    write_plink(prefix, 301, 220, n_causal=2, heritability=0.5)
    bim = prefix.with_suffix(".bim")
    bim.write_text(bim.read_text().replace("\n22\t", "\nX\t"))
    plink2(prefix, "--bfile", prefix, "--make-pgen", "vzs")
    plink2(prefix, "--bfile", prefix, "--export", "vcf", "bgz")
    plink2(prefix, "--bfile", prefix, "--export", "bgen-1.2", "ref-first")
    plink2(prefix, "--bfile", prefix, "--export", "A-transpose")
    plink2(prefix, "--bfile", prefix, "--pca", 3)
    run("bcftools", "view", f"{prefix}.vcf.gz", "-Ob", "-o", f"{prefix}.bcf")
    return prefix


@pytest.mark.parametrize("suffix", ["vcf.gz", "bcf", "pgen", "pvar.zst", "bgen"])
def test_exports_are_the_bed_file(study, suffix):
    sheets = [f"{study}.psam", f"{study}.eigenvec"]
    ours, bed = (
        load_dataset(f"{study}.{kind}", "PHENO1", samples=sheets, covariates="PC1-PC3")
        for kind in (suffix, "bed")
    )
    pd.testing.assert_frame_equal(ours.features, bed.features)
    pd.testing.assert_frame_equal(ours.covariates, bed.covariates)
    assert list(ours.covariates) == ["PC1", "PC2", "PC3", "sex"]
    tiles = np.array_split(np.arange(220), 20)
    with ThreadPoolExecutor(4) as pool:
        blocks = list(pool.map(pickle.loads(pickle.dumps(ours.X)).read, tiles))
    assert_array_equal(np.hstack(blocks), bed.X.to_frame())
    assert_array_equal(ours.X.read_calls(tiles[-1]).clip(-1), bed.X.read_calls(tiles[-1]))


def test_a_traw_file_joins_by_family_and_counts_its_own_allele(study):
    dataset = load_dataset(f"{study}.traw", "PHENO1", samples=f"{study}.psam")
    assert dataset.X.attrs == {"holds_genotypes": True} and list(dataset.covariates) == ["sex"]
    assert dataset.features.iloc[0].tolist() == ["rs0", "1", 5000, "G", "A"]
    assert_array_equal(dataset.X, 2 - read_plink(study).to_frame())


@pytest.mark.parametrize("suffix", ["vcf.gz", "bcf", "pgen", "bgen"])
@pytest.mark.parametrize("n_lost", [28, 500])
def test_a_file_that_is_cut_short_is_refused(study, tmp_path, capfd, suffix, n_lost):
    shutil.copytree(study.parent, tmp_path, dirs_exist_ok=True)
    path = tmp_path / f"s.{suffix}"
    path.write_bytes(path.read_bytes()[:-n_lost])
    with pytest.raises(InputError, match=r"cut short|is whole|whole files"):
        load_dataset(path, "y")
    assert not capfd.readouterr().err


def test_plink2_reads_alleles_and_dosages_as_we_do(tmp_path):
    multiallelic = "1 5 m A C,G,T . GT 0/2 1|3 ./.", "1 6 v A C . GT 0|1 1|0 1|1"
    dosed = "1 5 d A C . GT:DS 0/1:0.75 0/0 ./.:1.5", "1 6 v A C . GT 0/1 ./. 1/1"
    for name, lines, more in (("m", multiallelic, []), ("d", dosed, ["dosage=DS"])):
        vcf = write_vcf(tmp_path / f"{name}.vcf", *lines)
        plink2(tmp_path / name, "--vcf", vcf, *more, "--make-pgen")
        ours, theirs = read_vcf(vcf), read_pgen(tmp_path / name)
        pd.testing.assert_frame_equal(ours.features, theirs.features)
        assert_array_equal(by_variant(ours), by_variant(theirs))
        assert (theirs.calls_reader is None) == bool(more)


def test_the_command_takes_a_file_for_each_chromosome(study, tmp_path):
    for name, chromosomes in (("b", "1-9"), ("a", "10-21,X")):
        plink2(tmp_path / name, "--bfile", study, "--chr", chromosomes, "--export", "vcf")
    parts = [str(tmp_path / "a.vcf"), str(tmp_path / "b.vcf")]
    sheets = [f"{study}.fam", f"{study}.eigenvec"]
    confirmed = []
    for data, samples in ((parts, sheets), ([f"{study}.bed"], sheets[:1])):
        options = [word for sheet in samples for word in ("--samples", sheet)]
        out = tmp_path / f"out{len(data)}"
        options += ["--target", "phenotype", "--seed", "0", "--quiet", "--out", str(out)]
        assert main(["select", *data, *options]) == 0
        saved = json.loads((out / "run.json").read_text())["options"]
        as_given = [paths if len(paths) > 1 else paths[0] for paths in (data, samples)]
        assert [saved["data"], saved["samples"]] == as_given
        table = pd.read_csv(out / "features.csv")
        confirmed.append(set(table.query("decision == 'confirmed'")["feature"]))
    assert confirmed[0] == confirmed[1] >= {"rs55", "rs165"}


def test_a_merge_that_knows_no_reference_calls_is_refused(tmp_path):
    lines = [f"1 {k} . A C . GT ./. 0/1 ./." for k in range(1, 61)]
    with pytest.raises(InputError, match=r"67% missing calls.*no 0/0.*missing-to-ref"):
        read_vcf(write_vcf(tmp_path / "a.vcf", *lines))
    called = [line.replace("./.", "0/0", 1) for line in lines * 2]
    assert read_vcf(write_vcf(tmp_path / "a.vcf", *called)).shape == (3, 120)


@pytest.mark.parametrize("above", [[], ["1 4 u A C . GT 0/0 0/1 1/1"]])
def test_a_leading_phase_mark_is_named(tmp_path, above):
    with pytest.raises(InputError, match="leading phase mark"):
        read_vcf(write_vcf(tmp_path / "a.vcf", *above, "1 5 v A C . GT /0/1 |1|1 0/0"))


def test_plinks_looser_lists_are_read_as_plink2_reads_them(tmp_path):
    write_plink(prefix := tmp_path / "s", 30, 44)
    whole = read_plink(prefix)
    bim = pd.read_csv(f"{prefix}.bim", sep="\t", header=None)
    bim.loc[[2, 43], 3] *= -1
    bim.drop(columns=2).to_csv(f"{prefix}.bim", sep="\t", header=False, index=False)
    fam = prefix.with_suffix(".fam")
    fam.write_text(fam.read_text().replace("\n", " 2.5 -9\n"))
    source, expected = read_plink(prefix), whole.to_frame().drop(columns=["rs2", "rs43"])
    pd.testing.assert_frame_equal(source.to_frame(), expected)
    assert "2 variant(s) with a negative position" in source.notes[0]
    assert source.samples["phenotype2"].eq(2.5).all() and source.samples["phenotype3"].isna().all()
    assert load_dataset(prefix).y.tolist() == whole.samples["phenotype"].tolist()
    plink2(tmp_path / "b", "--bfile", prefix, "--make-bpgen")
    pd.testing.assert_frame_equal(load_dataset(tmp_path / "b").X.to_frame(), expected)
