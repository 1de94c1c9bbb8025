"""The manual's examples run, the reference is complete, and imports follow the layers."""

import ast
import doctest
import inspect
import re
import shutil
import subprocess
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from scipy import sparse
from scipy.io import mmwrite

import gpuboruta
from gpuboruta import best_iteration_selection, io, plotting
from gpuboruta.cli.arguments import parse

ROOT = next(folder for folder in Path(__file__).parents if (folder / "mkdocs.yml").exists())
PAGES = {path.stem: path for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]}
CRITERIA = [name for name in vars(best_iteration_selection) if name.startswith("select_")]
PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (gpuboruta, io, plotting, best_iteration_selection)
    for name in getattr(module, "__all__", CRITERIA)
}
N_SAMPLES, N_VARIANTS, N_GENES = 120, 40, 30
IDS = [f"S{k}" for k in range(N_SAMPLES)]


def code_blocks(page, language):
    text = PAGES[page].read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def write_genotypes(folder, calls):
    """study.vcf and study.bed, on two chromosomes; and what plink2 makes of them, if it is here."""
    names = [f"rs{k}" for k in range(N_VARIANTS)]
    chromosome, place = np.divmod(np.arange(N_VARIANTS), N_VARIANTS // 2) + np.array([[1], [1]])
    sites = {"#CHROM": chromosome, "POS": 1000 * place, "ID": names, "REF": "A", "ALT": "G"}
    sites |= {"QUAL": ".", "FILTER": ".", "INFO": ".", "FORMAT": "GT"}
    sites |= dict(zip(IDS, np.array(["0/0", "0/1", "1/1"])[calls], strict=True))
    header = "##fileformat=VCFv4.2\n##contig=<ID=1>\n##contig=<ID=2>\n"
    header += '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">\n'
    body = pd.DataFrame(sites).to_csv(sep="\t", index=False, lineterminator="\n")
    (folder / "study.vcf").write_text(header + body)

    properties = {"iid": IDS, "sid": names, "chromosome": chromosome, "bp_position": 1000 * place}
    properties |= {"allele_1": ["G"] * N_VARIANTS, "allele_2": ["A"] * N_VARIANTS}
    pytest.importorskip("bed_reader").to_bed(folder / "study.bed", calls, properties)
    if shutil.which("plink2"):
        words = "--bfile study --make-pgen --export bgen-1.2 ref-first --out study --memory 700"
        subprocess.run(["plink2", *words.split()], cwd=folder, check=True, capture_output=True)


def write_cells(folder, counts):
    genes = [f"gene{k}" for k in range(N_GENES)]
    obs, var = pd.DataFrame({"cell_type": ["B", "T"] * 60}, IDS), pd.DataFrame(index=genes)
    pytest.importorskip("anndata").AnnData(counts, obs, var).write(folder / "cells.h5ad")
    np.save(folder / "matrix.npy", counts)
    (tenx := folder / "filtered_feature_bc_matrix").mkdir()
    mmwrite(tenx / "matrix.mtx", sparse.coo_matrix(counts.T))
    (tenx / "barcodes.tsv").write_text("".join(f"{cell}\n" for cell in IDS))
    (tenx / "features.tsv").write_text("".join(f"E{g}\t{g}\tGene Expression\n" for g in genes))


@pytest.fixture(scope="module")
def example_files(tmp_path_factory):
    """The files that the examples name. Variant rs7 acts on hdl."""
    folder, rng = tmp_path_factory.mktemp("examples"), np.random.default_rng(0)
    calls = rng.binomial(2, 0.4, (N_SAMPLES, N_VARIANTS)).astype(np.int8)
    write_genotypes(folder, calls)
    write_cells(folder, rng.poisson(1, (N_SAMPLES, N_GENES)))
    ldl, age = rng.normal(size=N_SAMPLES), rng.uniform(30, 70, N_SAMPLES)
    traits = {"IID": IDS, "hdl": rng.normal(2 * calls[:, 7]), "ldl": ldl, "age": age}
    traits = pd.DataFrame(traits).set_index("IID")
    traits.to_csv(folder / "traits.tsv", sep="\t")
    traits.to_parquet(folder / "traits.parquet")
    traits.to_feather(folder / "traits.feather")
    return folder


@pytest.fixture
def beside_example_files(example_files, monkeypatch):
    monkeypatch.chdir(example_files)
    pyplot.switch_backend("agg")
    with warnings.catch_warnings():  # Some examples set filters.
        yield
    pyplot.close("all")


@pytest.mark.parametrize("name", PUBLIC)
def test_a_docstrings_examples_give_what_they_show(name, beside_example_files):
    if name.endswith(("read_pgen", "read_bgen")) and not shutil.which("plink2"):
        pytest.skip("plink2 is not installed")
    examples = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, {}, name, None, 0)
    failed, attempted = doctest.DocTestRunner(verbose=False).run(examples)
    assert attempted and not failed


@pytest.mark.parametrize("page", sorted(page for page in PAGES if code_blocks(page, "python")))
def test_a_pages_python_runs_from_top_to_bottom(page, beside_example_files):
    names = {}
    for block in code_blocks(page, "python"):
        exec(compile(block, PAGES[page].name, "exec"), names)
    fitted = [names[name] for name in ("selector", "pruner") if name in names]
    assert fitted and all(selector.n_features_ > 0 for selector in fitted)


def test_the_pages_commands_parse():
    blocks = [block for page in PAGES for block in code_blocks(page, "sh")]
    lines = "".join(blocks).replace("\\\n", "").splitlines()
    commands = [line.split("#")[0].split() for line in lines if line.startswith("gpuboruta select")]
    assert len(commands) > 5
    assert {parse(words[1:]).subcommand for words in commands} == {"select"}


def test_the_reference_has_every_public_name_and_says_what_each_returns():
    reference = PAGES["reference"].read_text(encoding="utf-8")
    assert set(re.findall(r"^::: (\S+)", reference, re.MULTILINE)) == set(PUBLIC)
    callables = [each for each in PUBLIC.values() if inspect.isfunction(each)]
    for owner in filter(inspect.isclass, PUBLIC.values()):
        methods = inspect.getmembers_static(owner, inspect.isfunction)
        callables += [method for name, method in methods if not name.startswith("_")]
    ours = [each for each in callables if each.__module__.startswith("gpuboruta")]
    silent = {each.__qualname__ for each in ours if "Returns\n" not in (each.__doc__ or "")}
    assert silent <= {"FileColumns.read", "FileColumns.read_calls", "FileColumns.alleles"}


def imported_names(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_point_down_the_table_of_layers():
    """The table in CONTRIBUTING.md is the rule. Neighbours in a row may not import each other."""
    table = PAGES["CONTRIBUTING"].read_text(encoding="utf-8").split("## The layers")[1]
    rows = re.findall(r"^\| (`.*?) \|", table.split("\n## ")[0], re.MULTILINE)
    depths = {
        "gpuboruta." + name.removesuffix(".py").strip("/").replace("/", "."): depth
        for depth, row in enumerate(rows)
        for name in re.findall("`(.*?)`", row)
    }

    def layer(module):
        return max((name for name in depths if f"{module}.".startswith(f"{name}.")), key=len)

    upward = []
    for path in set(ROOT.glob("gpuboruta/**/*.py")) - set(ROOT.glob("gpuboruta/__*__.py")):
        own = layer(".".join(path.relative_to(ROOT).with_suffix("").parts))
        for name in imported_names(path):
            is_ours = name.startswith("gpuboruta.") and name != "gpuboruta.__version__"
            if is_ours and layer(name) != own and depths[layer(name)] <= depths[own]:
                upward.append(f"{path.relative_to(ROOT)} imports {name}")
    assert not upward
