"""A text file's characters, in blocks of whole lines, as far as memory allows."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Generator
from pathlib import Path
from typing import IO, Any

from gpuboruta.backend import memory
from gpuboruta.errors import InputError, examples
from gpuboruta.io.tables.access import reading
from gpuboruta.io.tables.options import FileOptions

BLOCK_CHARACTERS = 2**20  # A block fits the cache, and Python's cost for each is negligible.
TEXT_COPIES = 2  # in memory: the bytes, and Arrow's cells
CELL_BYTES = 8  # beside its text: where it starts, and its number
_DAMAGE = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError)


def _open_zip(file: IO[bytes]) -> IO[bytes]:
    with zipfile.ZipFile(file) as archive:
        members = [name for name in archive.namelist() if not re.search(r"^__MACOSX/|/$", name)]
        if len(members) != 1:
            name = Path(file.name).name
            raise InputError(f"{name} holds {examples(members)}. Unpack it and name one file.")
        return archive.open(members[0])


DECOMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".bgz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_zip,
}


def require_room(path: Path, n_bytes: float, free: int) -> None:
    remedy = "Save it as Parquet, .h5ad or PLINK files, which are read a few columns at a time."
    memory.require_room(n_bytes, free, f"Reading {path.name}", remedy)


def text_blocks(path: Path, options: FileOptions) -> Generator[str, None, None]:
    """Every line ends in "\\n", however the file ends it."""
    unpack = DECOMPRESSORS.get(path.suffix.lower(), lambda file: file)
    free, size, n_read = memory.free_host_bytes(), path.stat().st_size, 0
    with reading(path, "text", *_DAMAGE), path.open("rb") as file:
        try:
            with io.TextIOWrapper(unpack(file), options.encoding or "utf-8") as text:
                while block := text.read(BLOCK_CHARACTERS):
                    if not n_read:
                        if "\0" in block.partition("\n")[0]:
                            raise _not_text(path, options)
                        n_cells = max(map(block.count, ",;\t| \n"))
                        factor = TEXT_COPIES + CELL_BYTES * n_cells / len(block)
                    block += text.readline(int(free / factor))
                    n_read += len(block)
                    require_room(path, factor * max(size, n_read), free)
                    yield block.replace("\0", "").removesuffix("\n") + "\n"
        except UnicodeError:
            raise _not_text(path, options) from None
        except LookupError:
            raise InputError(
                f"{options.encoding_option} {options.encoding!r} is unknown. Try utf-8, utf-16 or "
                "cp1252."
            ) from None


def _not_text(path: Path, options: FileOptions) -> InputError:
    return InputError(
        f"{path.name} is not {options.encoding or 'UTF-8'} text. Save it as UTF-8, or name its "
        f'{options.encoding_option}: utf-16 for the UTF-16 of Excel\'s "Unicode Text" and of '
        "PowerShell, cp1252 for other Western Windows files."
    )
