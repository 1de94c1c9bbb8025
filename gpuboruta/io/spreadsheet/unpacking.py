"""A text file's characters, in blocks of whole lines, within the limits on its size."""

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

MAX_TEXT_BYTES = 32 * 10**9  # unpacked; 150 times a matrix of 500 samples by 60,000 genes
LONGEST_LINE = 200 * 10**6  # characters; the names of ten million variants
BLOCK_CHARACTERS = 2**20  # A block fits the cache, and Python's cost for each is negligible.
# A compressed file's size is projected only after this much, as a header compresses unlike rows.
SAMPLED_BYTES = 2**26
TEXT_COPIES = 2  # in memory: the bytes, and Arrow's cells
CELL_BYTES = 8  # beside its text: where it starts, and its number
_DAMAGE = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError)
_TOO_LARGE = "Save it as Parquet, .h5ad or PLINK files, which are read a few columns at a time."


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


def require_size(path: Path, n_bytes: float, free: int, factor: float) -> None:
    """Refuse an unpacked size past the limit, or of which `factor` times is not `free`."""
    if n_bytes > MAX_TEXT_BYTES:
        raise InputError(
            f"{path.name} holds about {n_bytes / 1e9:,.0f} GB of text, and the limit is "
            f"{MAX_TEXT_BYTES / 1e9:,.0f} GB. {_TOO_LARGE}"
        )
    memory.require_room(factor * n_bytes, free, f"Reading {path.name}", _TOO_LARGE)


def text_blocks(path: Path, options: FileOptions) -> Generator[str, None, None]:
    """Every line ends in "\\n", however the file ends it."""
    unpack = DECOMPRESSORS.get(path.suffix.lower())
    free, size, n_read = memory.free_host_bytes(), path.stat().st_size, 0
    with reading(path, "text", *_DAMAGE), path.open("rb") as file:
        try:
            raw = unpack(file) if unpack else file
            with io.TextIOWrapper(raw, options.encoding or "utf-8") as text:
                while block := text.read(BLOCK_CHARACTERS):
                    if not n_read:
                        if "\0" in block.partition("\n")[0]:
                            raise _not_text(path, options)
                        n_cells = max(map(block.count, ",;\t| \n"))
                        factor = TEXT_COPIES + CELL_BYTES * n_cells / len(block)
                    block += _rest_of_line(text, path)
                    n_read += len(block)
                    expected = n_read * size / file.tell() if n_read > SAMPLED_BYTES else n_read
                    require_size(path, expected if unpack else size, free, factor)
                    yield block.replace("\0", "").removesuffix("\n") + "\n"
        except UnicodeError:
            raise _not_text(path, options) from None
        except LookupError:
            raise InputError(
                f"{options.encoding_option} {options.encoding!r} is unknown. Try utf-8, utf-16 or "
                "cp1252."
            ) from None


def _rest_of_line(text: IO[str], path: Path) -> str:
    rest = text.readline(LONGEST_LINE)
    if len(rest) == LONGEST_LINE:
        raise InputError(
            f"{path.name} has a line of over {LONGEST_LINE:,} characters, which is the limit. "
            "Check that it is a table."
        )
    return rest


def _not_text(path: Path, options: FileOptions) -> InputError:
    return InputError(
        f"{path.name} is not {options.encoding or 'UTF-8'} text. Save it as UTF-8, or name its "
        f'{options.encoding_option}: utf-16 for the UTF-16 of Excel\'s "Unicode Text" and of '
        "PowerShell, cp1252 for other Western Windows files."
    )
