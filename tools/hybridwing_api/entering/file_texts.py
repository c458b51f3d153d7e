"""The text in a file, piece by piece, even inside archives."""

import bz2
import codecs
import contextlib
import gzip
import lzma
import os
import re
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

MOST_BYTES, MOST_DEPTH = 50 * 10**6, 5  # Of text in one file; of archives within archives.
_PIECE, _OVERLAP = 1 << 16, 512
PICKLE_END = 50 * 10**6  # The bytes read at each end of a pickle. Between them lie arrays.
_PICKLE = re.compile(rb"\x80[\2-\5]")
# The opcodes of a string, with its length. Unlike a parser, this gets past joblib's raw arrays.
_PICKLED_STRING = re.compile(rb"\x8c(.)(?=[\t-~]{3})|X(..)\0\0(?=[\t-~]{3})", re.DOTALL)
_COMPRESSED: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b\x08": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7z": lzma.open,
}


class UnsearchableError(ValueError):
    """A file that may hold text which was not read."""


class Piece(NamedTuple):
    """Pieces overlap, so that no short run of text is only ever seen cut in two."""

    names: tuple[str, ...]  # The file's, then that of each member on the way to the text.
    line: int  # The number of its first; 0 for text out of a binary file.
    text: str


def _pickled_strings(file: IO[bytes]) -> Iterator[str]:
    """Nothing is unpickled."""
    file.seek(0)
    content = file.read(2 * PICKLE_END)
    if file.read(1):
        file.seek(-PICKLE_END, os.SEEK_END)
        content = content[:PICKLE_END] + file.read()
    for found in _PICKLED_STRING.finditer(content):
        string = content[found.end() : found.end() + int.from_bytes(found[1] or found[2], "little")]
        with contextlib.suppress(UnicodeDecodeError):  # Part of an array.
            yield string.decode()


def _pieces(file: IO[bytes], names: tuple[str, ...]) -> Iterator[Piece]:
    if len(names) > MOST_DEPTH:
        raise UnsearchableError(f"its archives lie more than {MOST_DEPTH} deep")
    start = file.read(_PIECE)
    if start.startswith(b"PK\3\4"):
        with zipfile.ZipFile(file) as archive:
            for entry in archive.infolist():
                with archive.open(entry) as member:
                    yield from _pieces(member, (*names, entry.filename))
    elif start[257:262] == b"ustar":
        file.seek(0)
        with tarfile.open(fileobj=file, mode="r:") as tar:
            for each in filter(tarfile.TarInfo.isfile, tar):
                if content := tar.extractfile(each):
                    yield from _pieces(content, (*names, each.name))
    elif unpack := _COMPRESSED.get(start[:3]):
        file.seek(0)
        with unpack(file) as content:
            yield from _pieces(content, (*names, Path(names[-1]).stem))
    elif _PICKLE.match(start):
        yield Piece(names, 0, "\t".join(_pickled_strings(file)))
    elif start[4:10] == b'\0\0\0\0{"':  # A safetensors file: the header's length, then its JSON.
        file.seek(8)
        length = min(int.from_bytes(start[:8], "little"), MOST_BYTES + 1)
        yield Piece(names, 0, file.read(length).decode("latin-1"))
    # PowerShell writes UTF-16, in which ASCII only has zeros between its letters.
    elif b"\0" not in start or start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        line, text, more = 1, "", start
        while more:
            line += text[:-_OVERLAP].count("\n")
            text = text[-_OVERLAP:] + more.replace(b"\0", b"").decode("latin-1")
            yield Piece(names, line, text)
            more = file.read(_PIECE)


def texts_in(path: Path) -> Iterator[Piece]:
    """Of binary files, only pickles and safetensors have any. Raises UnsearchableError."""
    size = 0
    with path.open("rb") as file:
        try:
            for piece in _pieces(file, (path.name,)):
                if (size := size + len(piece.text)) > MOST_BYTES:
                    raise UnsearchableError(f"it holds over {MOST_BYTES // 10**6} MB of text")
                yield piece
        except UnsearchableError:
            raise
        except Exception:  # Each kind of archive raises its own kinds.
            raise UnsearchableError("it is a damaged or encrypted archive") from None
