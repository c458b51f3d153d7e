"""Telling the files that must not be uploaded: credentials, and tables of labels."""

import codecs
import contextlib
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePath

from hybridwing_io.tables import TableError, read_table

CREDENTIALS, LABELS = "credentials", "a table of labels"
_CREDENTIALS_NAME = re.compile(
    r"""
    id_(rsa|dsa|ecdsa|ed25519).* | .*\.(env|key|ppk|p8|p12|pfx|jks|keystore|kdbx|keytab|ovpn)
    | .*\.env\.(local|prod\w*|dev\w*|bak) | kaggle.*\.json | [._]netrc | (rclone|pip)\.conf | kubeconfig
    | stored_tokens | cookies\.txt
    # A whole word in the name of a settings file: not secrets.py, tokens.txt or token_to_id.json.
    | (.*[-_. ])?
      (token | (credentials?|secrets?|passwords?|(api|access|private)[-_]?keys?|service[-_]?account) ([-_ ][^.]*)?)
      (\.(json|ya?ml|toml|ini|cfg|conf|txt|csv))?
    """,
    re.VERBOSE,
)
_LABELS_NAME = re.compile(
    r"(ref_(val|test)|butterfly_anomaly_)\w*\.(csv|tsv|txt|xlsx?|json|parquet)(\.(gz|bz2|xz|zip))?"
)
_LABELS_HEADER = re.compile(rb"hybrid[-_ ]?stat|ssp[-_ ]?indicator", re.IGNORECASE)
# Each starts with plain text, which makes the search quick.
_KEYS = [
    re.compile(pattern)
    for pattern in (
        rb"-----BEGIN [A-Z ]*PRIVATE KEY",
        rb"PuTTY-User-Key-File-\d",
        rb"A(?<![\w+/]A)[KS]IA[A-Z0-9]{16}\b",  # Amazon.
        rb"AIza(?<![\w+/]AIza)[\w-]{35}\b",  # Google.
        rb"hf_(?<!\whf_)[A-Za-z0-9]{30,}\b",  # Hugging Face.
        rb"gh(?<!\wgh)[pousr]_[A-Za-z0-9]{30,}",
        rb"github_pat_\w{30,}",
        rb"glpat-[\w-]{20,}",
        rb"sk-(?<![\w-]sk-)(?=[\w-]{0,200}\d)[\w-]{32,}",  # OpenAI and Anthropic.
        rb"xox[abprs]-[\w-]{20,}",  # Slack.
        rb"pypi-AgE[\w-]{30,}",
        rb"KGAT_\w{30,}",  # Kaggle, in its two forms.
        rb"key\"\s*:\s*\"[0-9a-f]{32}\"",
        rb"://[\w.%-]{1,64}:(?![$<{%]|pass(word)?@)[^\s/@\"']{3,200}@\w",  # A password in an address.
    )
]
# In lower case: a secret's name, set to a run of letters and digits that no one would choose as a word.
_SETTINGS = [
    re.compile(
        name
        + rb"[\"'\]]{0,2} ?[:=( ] ?(?:key ?= ?)?[\"']?(?=[a-z+/]{0,99}\d)(?=\d{0,99}[a-z])[a-z0-9+/]{20,}"
    )
    for name in (
        rb"api[-_]?key",
        rb"access_key",
        rb"secret(?:_key)?",
        rb"kaggle_key",
        rb"token",
        rb"login",
        rb"bearer",
    )
] + [
    re.compile(rb"password" + rest)
    for rest in (
        rb"[\"'\]]{0,2} ?[:=] ?[\"'](?=[^\s\"']{0,99}[\d-])[^\s\"'{$<]{6,99}[\"']",
        # With no quotes, as in YAML, INI and the shell; but not code such as `args.password2`.
        rb" ?[:=] ?(?=\S{0,99}\d)(?=\S{0,99}[a-z])[a-z0-9!@#%^&*+-]{8,99}(?:\s|$)",
    )
]
_MOST_MEMBER_BYTES = 1 << 20  # Of a file in an archive that is searched.
_PIECE, _OVERLAP = 1 << 22, 512


def _by_name(path: PurePath) -> str | None:
    name = path.name.lower()
    if _CREDENTIALS_NAME.fullmatch(name):
        return CREDENTIALS
    return LABELS if _LABELS_NAME.fullmatch(name) else None


def _text(path: Path) -> Iterator[bytes]:
    """A text file in pieces that overlap; nothing for a binary one, such as weights."""
    with path.open("rb") as file:
        start = file.read(1024)
        # PowerShell writes UTF-16, in which ASCII only has zeros between its letters.
        if b"\0" in start and not start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return
        piece = start + file.read(_PIECE)
        yield piece.replace(b"\0", b"")
        while more := file.read(_PIECE):
            piece = piece[-_OVERLAP:] + more
            yield piece.replace(b"\0", b"")


def _holds_key(text: bytes) -> bool:
    text = text.replace(b'\\"', b'"')  # A notebook is JSON, with its code's quotes escaped.
    lower = text.lower()
    return any(key.search(text) for key in _KEYS) or any(each.search(lower) for each in _SETTINGS)


def _holds_labels(path: Path) -> bool:
    if path.suffix.lower() in (".csv", ".tsv", ".txt"):
        lines = next(_text(path), b"").splitlines()[:10]  # A title may lie above the header.
        return any(_LABELS_HEADER.search(line) and re.search(rb"[,;\t]", line) for line in lines)
    if path.suffix.lower() in (".json", ".jsonl"):  # As a key, and not as a setting's value.
        return bool(re.search(rb'"hybrid_stat"\s*:', next(_text(path), b"")))
    if path.suffix.lower() == ".xlsx":
        with contextlib.suppress(TableError):
            read_table(path, ["hybrid_stat"])
            return True
    return False


def _archived(path: Path) -> Iterator[tuple[str, bytes]]:
    """Each member's name, and its content if it is small."""
    with contextlib.suppress(
        zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, RuntimeError
    ):
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive:
                for entry in archive.infolist():
                    is_plain = entry.file_size < _MOST_MEMBER_BYTES and not entry.flag_bits & 1
                    yield entry.filename, archive.read(entry) if is_plain else b""
        elif path.name.lower().endswith((".tar", ".tgz", ".tar.gz")):
            with tarfile.open(path) as tar:
                for member in tar:
                    is_plain = member.isfile() and member.size < _MOST_MEMBER_BYTES
                    file = tar.extractfile(member) if is_plain else None
                    yield member.name, file.read() if file else b""


def why_private(path: Path) -> str | None:
    """The reason never repeats the secret."""
    if kind := _by_name(path):
        return f"{kind}, by its name"
    if _holds_labels(path):
        return LABELS
    if any(map(_holds_key, _text(path))):
        return "holds a key, token or password"
    for name, content in _archived(path):
        has_key = b"\0" not in content[:1024] and _holds_key(content)
        if kind := _by_name(PurePath(name)) or CREDENTIALS * has_key:
            return f"an archive with {kind} in it: {name}"
    return None
