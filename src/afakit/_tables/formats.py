"""Telling a file's format, unpacking it if it is compressed, and the limits on its size."""

import gzip
import io
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import IO, Literal

MAX_BYTES = 1 << 30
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
REFUSED_SUFFIXES = {
    ".arff": "an ARFF file",
    ".dta": "a Stata file",
    ".sas7bdat": "a SAS file",
    ".xpt": "a SAS transport file",
    ".rds": "an R data file",
    ".rda": "an R data file",
    ".rdata": "an R data file",
    ".mat": "a MATLAB file",
    ".json": "a JSON file",
    ".jsonl": "a JSON Lines file",
    ".xml": "an XML file",
    ".html": "an HTML page",
    ".pkl": "a pickle, which is never opened",
    ".pickle": "a pickle, which is never opened",
    ".ods": "an OpenDocument spreadsheet",
    ".numbers": "a Numbers spreadsheet",
    ".xlsb": "a binary .xlsb workbook",
    ".docx": "a Word document",
    ".npz": "a NumPy archive",
    ".tar": "a tar archive",
}


def check_size(rows: int, columns: int) -> None:
    limits = [
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ]
    for found, most, what in limits:
        if found > most:
            raise ValueError(f"The table has {found:,} {what}, and the limit is {most:,}.")


def _refusal(what: str) -> ValueError:
    return ValueError(f"This is {what}. afakit reads CSV (also as .gz or .zip), .xlsx and Parquet.")


def _read_within_limit(file: IO[bytes] | gzip.GzipFile) -> bytes:
    content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise ValueError(f"Unpacked, the file is larger than the limit of {MAX_BYTES >> 30} GB.")
    return content


def _only_table(archive: zipfile.ZipFile) -> str:
    paths = [PurePosixPath(member.filename) for member in archive.infolist() if not member.is_dir()]
    # macOS adds hidden files of its own.
    names = [str(path) for path in paths if not path.name.startswith(".")]
    if len(names) != 1:
        raise ValueError(f"A .zip must hold one table, and this one holds {names[:5]}.")
    return names[0]


def _identified(name: str, content: bytes) -> tuple[Format, bytes]:
    if what := REFUSED_SUFFIXES.get(PurePosixPath(name).suffix.lower()):
        raise _refusal(what)
    for signature, what in REFUSED_SIGNATURES.items():
        if content.startswith(signature):
            raise _refusal(what)
    if content.startswith(b"PAR1") and content.endswith(b"PAR1"):
        return "parquet", content
    return "workbook" if content.startswith(b"PK\x03\x04") else "text", content


def unpacked(path: Path) -> tuple[Format, bytes]:
    """A table's format and its bytes, out of any .gz or .zip around it."""
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"The file is larger than the limit of {MAX_BYTES >> 30} GB.")
    kind, content = _identified(path.name, path.read_bytes())
    try:
        if content.startswith(b"\x1f\x8b"):
            return _identified(
                path.stem, _read_within_limit(gzip.GzipFile(fileobj=io.BytesIO(content)))
            )
        if kind == "workbook":
            return _from_zip(content)
    except (zipfile.BadZipFile, gzip.BadGzipFile, EOFError, zlib.error, RuntimeError) as error:
        raise ValueError(
            "This is not a readable .xlsx, .zip or .gz file. It is damaged, or has a password."
        ) from error
    return kind, content


def _from_zip(content: bytes) -> tuple[Format, bytes]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if "[Content_Types].xml" in archive.namelist():
            if sum(member.file_size for member in archive.infolist()) > 2 * MAX_BYTES:
                raise ValueError("The workbook is too large. Save it as CSV.")
            return "workbook", content
        name = _only_table(archive)
        with archive.open(name) as member:
            return _identified(name, _read_within_limit(member))
