"""A file's bytes, and its text."""

import bz2
import gzip
import io
import lzma
import math
import os
import sys
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePath

from charset_normalizer import from_bytes

from drodata.columns import DataError, listed

_DECOMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.decompress,
    ".tgz": gzip.decompress,
    ".bz2": bz2.decompress,
    ".xz": lzma.decompress,
}
_TAR_MARKS = (b"ustar\0", b"ustar  \0")
_TAR_MARK_AT = 257
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_DAMAGE = (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def content_and_suffix(path: str | os.PathLike[str]) -> tuple[bytes, str]:
    """Return the bytes of a file, unpacked if its name says so, and the suffix of what they hold."""
    content = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
    content, suffix = _unpacked(content, PurePath(os.fspath(path).lower()))
    if content.startswith(_TAR_MARKS, _TAR_MARK_AT):
        raise DataError("this is a tar archive. Unpack the file to read.")
    return content, suffix


def _unpacked(content: bytes, name: PurePath) -> tuple[bytes, str]:
    try:
        if name.suffix == ".zip":
            return _only_member(zipfile.ZipFile(io.BytesIO(content)))
        if name.suffix in _DECOMPRESSORS:
            return _DECOMPRESSORS[name.suffix](content), PurePath(name.stem).suffix
    except _DAMAGE as error:
        raise DataError(f"this {name.suffix} file cannot be unpacked: {error}") from error
    return content, name.suffix


def _only_member(archive: zipfile.ZipFile) -> tuple[bytes, str]:
    # macOS adds a folder of its own to every archive.
    names = [
        name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")
    ]
    if len(names) != 1:
        raise DataError(
            f"it must hold one file, and holds {listed(names) or 'none'}. Unpack the one to read."
        )
    return archive.read(names[0]), PurePath(names[0].lower()).suffix


def text_of(content: bytes) -> str:
    # A sample of one character keeps the library from ranking encodings by how well a table reads as prose.
    text = from_bytes(
        content,
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        cp_isolation=_ENCODINGS,
        preemptive_behaviour=False,
    ).best()
    if text is None:
        raise DataError("this is not a text file, a workbook, Parquet or Stata. Save it as CSV.")
    return str(text)
