"""The text in a file, piece by piece, even inside archives."""

import bz2
import codecs
import gzip
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

MOST_BYTES, MOST_DEPTH = 50 * 10**6, 5  # Of text in one file; of archives within archives.
_PIECE, _OVERLAP = 1 << 16, 512
_COMPRESSED: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b\x08": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7z": lzma.open,
}
_DAMAGE = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    OSError,
    RuntimeError,
)


class UnsearchableError(ValueError):
    """A file that may hold text which was not read."""


class Piece(NamedTuple):
    """Pieces overlap, so that no short run of text is only ever seen cut in two."""

    names: tuple[str, ...]  # The file's, then that of each member on the way to the text.
    line: int  # The number of its first.
    text: str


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
    # PowerShell writes UTF-16, in which ASCII only has zeros between its letters.
    elif b"\0" not in start or start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        line, text, more = 1, "", start
        while more:
            line += text[:-_OVERLAP].count("\n")
            text = text[-_OVERLAP:] + more.replace(b"\0", b"").decode("latin-1")
            yield Piece(names, line, text)
            more = file.read(_PIECE)


def texts_in(path: Path) -> Iterator[Piece]:
    """Nothing for a binary file, such as weights. Raises UnsearchableError."""
    size = 0
    with path.open("rb") as file:
        try:
            for piece in _pieces(file, (path.name,)):
                if (size := size + len(piece.text)) > MOST_BYTES:
                    raise UnsearchableError(f"it holds over {MOST_BYTES // 10**6} MB of text")
                yield piece
        except _DAMAGE:
            raise UnsearchableError("it is a damaged or encrypted archive") from None
