"""From the files that users have to the inputs of `fit`. Format libraries load on first use."""

from gpuboruta.data.notes import Note
from gpuboruta.errors import InputError, InputWarning
from gpuboruta.io.dataset import Dataset, load_dataset, load_each_target
from gpuboruta.io.feature_sets import read_feature_groups
from gpuboruta.io.readers.arrow import read_feather, read_parquet
from gpuboruta.io.readers.formats import read_table
from gpuboruta.io.readers.genotypes.readers import read_bgen, read_pgen, read_plink, read_vcf
from gpuboruta.io.readers.h5ad import read_h5ad
from gpuboruta.io.readers.npy import read_npy
from gpuboruta.io.readers.tenx import read_10x
from gpuboruta.io.tables.streams import FileColumns

__all__ = [
    "Dataset",
    "FileColumns",
    "InputError",
    "InputWarning",
    "Note",
    "load_dataset",
    "load_each_target",
    "read_10x",
    "read_bgen",
    "read_feather",
    "read_feature_groups",
    "read_h5ad",
    "read_npy",
    "read_parquet",
    "read_pgen",
    "read_plink",
    "read_table",
    "read_vcf",
]
