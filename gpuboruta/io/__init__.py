"""From the files that users have to the inputs of `fit`. Format libraries load on first use."""

from gpuboruta.errors import InputError, InputWarning
from gpuboruta.io.dataset import Dataset, load_dataset, load_each_target
from gpuboruta.io.formats import read_table
from gpuboruta.io.genotypes.readers import read_bgen, read_pgen, read_plink, read_vcf
from gpuboruta.io.h5ad import read_h5ad
from gpuboruta.io.npy import read_npy
from gpuboruta.io.parquet import read_parquet
from gpuboruta.io.streams import FileColumns
from gpuboruta.io.tenx import read_10x

__all__ = [
    "Dataset",
    "FileColumns",
    "InputError",
    "InputWarning",
    "load_dataset",
    "load_each_target",
    "read_10x",
    "read_bgen",
    "read_h5ad",
    "read_npy",
    "read_parquet",
    "read_pgen",
    "read_plink",
    "read_table",
    "read_vcf",
]
