"""Telling a file's format, unpacking it if it is compressed, and the limits on its size."""

import gzip
import io
import re
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import Literal

MAX_BYTES = 1 << 30
# A packed file may grow this many times, or to the size that follows.
MAX_GROWTH, ANY_GROWTH_UP_TO = 100, 1 << 27
MAX_LAYERS = 3  # such as a workbook in a .zip in a .gz
MAX_ROWS = 2_000_000
MAX_COLUMNS = 2_000
MAX_CELLS = 50_000_000
Format = Literal["text", "workbook", "parquet"]

REFUSED_SIGNATURES = {
    b"\xd0\xcf\x11\xe0": "an old .xls workbook, or one with a password",
    b"<stata_dta>": "a Stata file",
    b"$FL2": "an SPSS file",
    b"$FL3": "an SPSS file",
    b"ARROW1": "a Feather or Arrow file",
    b"SQLite format": "an SQLite database",
    b"%PDF": "a PDF",
    b"\x89HDF": "an HDF5 file",
    b"\x93NUMPY": "a NumPy array",
    b"BZh9": "compressed with bzip2",
    b"\xfd7zXZ": "compressed with xz",
    b"7z\xbc\xaf": "a 7-Zip archive",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard",
    b"Rar!\x1a": "a RAR archive",
}
REFUSED_SUFFIXES = re.compile(
    r"\.(arff|dta|sas7bdat|xpt|rds|rda|rdata|mat|jsonl?|xml|html|pkl|pickle|ods|numbers|xlsb|docx"
    r"|npz|tar)$"
)


def check_size(rows: int, columns: int) -> None:
    limits = [
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ]
    for found, most, what in limits:
        if found > most:
            raise ValueError(f"The table has {found:,} {what}, and the limit is {most:,}.")


def _only_table(archive: zipfile.ZipFile) -> str:
    files = [member.filename for member in archive.infolist() if not member.is_dir()]
    names = [name for name in files if not PurePosixPath(name).name.startswith(".")]  # of macOS
    if len(names) != 1:
        raise ValueError(f"A .zip must hold one table, and this one holds {names[:5]}.")
    return names[0]


def _check_format(name: str, content: bytes) -> None:
    found = [what for start, what in REFUSED_SIGNATURES.items() if content.startswith(start)]
    found += [f"a .{suffix} file" for suffix in REFUSED_SUFFIXES.findall(name.lower())]
    if found:
        raise ValueError(f"This is {found[0]}. afakit reads CSV (or .gz, .zip), .xlsx and Parquet.")


def unpacked(path: Path) -> tuple[Format, bytes]:
    """A table's format and its bytes, out of any .gz or .zip around it."""
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"The file is larger than the limit of {MAX_BYTES >> 30} GB.")
    name, content = path.name, path.read_bytes()
    limit = min(max(MAX_GROWTH * len(content), ANY_GROWTH_UP_TO), MAX_BYTES)
    too_large = f"Unpacked, the file is over {limit >> 20:,} MB. Save it as a plain CSV."
    try:
        for _ in range(MAX_LAYERS):
            _check_format(name, content)
            if content.startswith(b"\x1f\x8b"):
                name = Path(name).stem
                content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(limit + 1)
                if len(content) > limit:
                    raise ValueError(too_large)
            elif content.startswith(b"PK\x03\x04"):
                archive = zipfile.ZipFile(io.BytesIO(content))
                if sum(member.file_size for member in archive.infolist()) > limit:
                    raise ValueError(too_large)
                if "[Content_Types].xml" in archive.namelist():
                    return "workbook", content
                name = _only_table(archive)  # reading stops at the size that the archive states
                content = archive.open(name).read(archive.getinfo(name).file_size)
            else:
                return "parquet" if content[:4] == content[-4:] == b"PAR1" else "text", content
    except (zipfile.BadZipFile, gzip.BadGzipFile, EOFError, zlib.error, RuntimeError) as error:
        raise ValueError(
            "This is not a readable .xlsx, .zip or .gz file. It is damaged, or has a password."
        ) from error
    raise ValueError("This holds archives within archives. Unpack it.")
