"""Searching a file for keys, tokens and passwords.

detect-secrets' detectors are called through `analyze_string`, which never tries a key on its service.
"""

import functools
import re
from collections.abc import Iterator
from pathlib import Path

from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
from detect_secrets.filters import heuristic
from detect_secrets.plugins import keyword
from detect_secrets.plugins.base import RegexBasedDetector
from detect_secrets.plugins.high_entropy_strings import (
    Base64HighEntropyString,
    HexHighEntropyString,
)

from hybridwing_api.entering.file_texts import Piece, UnsearchableError, texts_in

# An address is no secret, and the other takes capitalised words in a vocabulary for keys.
_UNUSED = ("IPPublicDetector", "ArtifactoryDetector")
_PLACEHOLDERS = (
    heuristic.is_templated_secret,
    heuristic.is_prefixed_with_dollar_sign,
    heuristic.is_not_alphanumeric_string,
)
_KEYWORD = re.compile(f"(?:{'|'.join(keyword.DENYLIST)})(?![a-z])[^\n]{{0,200}}", re.IGNORECASE)
_QUOTES_ITS_TEXT = (".py", ".json", ".ipynb")
# Checksums look as random as keys do, so random text counts only where it is called a credential.
# A cache's key is a checksum too.
_CALLED_A_CREDENTIAL = re.compile(
    r"(?:(?<!cache)(?<!cache[_ -])key|token|secret|password|login|auth|bearer)"
    r"(?: \w{1,12}){0,4}?[^\w\n]{1,8}([\w+/-]{20,})",
    re.IGNORECASE | re.ASCII,
)


class _HubTokenDetector(RegexBasedDetector):
    """detect-secrets knows neither hub, and theirs are the tokens that entrants have."""

    secret_type = "Hugging Face or Kaggle token"
    denylist = (re.compile(r"(?:hf|KGAT)_[A-Za-z0-9]{30,}", re.ASCII),)


@functools.cache
def _services() -> list[RegexBasedDetector]:
    kinds: list[type] = [_HubTokenDetector, *get_mapping_from_secret_type_to_class().values()]
    return [
        kind()
        for kind in kinds
        if issubclass(kind, RegexBasedDetector) and kind.__name__ not in _UNUSED
    ]


def _looks_random(text: str) -> bool:
    """The usual limit, which long names stay under, would pass most keys of under 32 characters."""
    is_like_a_name = text.isalpha() or not text.isalnum()
    detectors = HexHighEntropyString(), Base64HighEntropyString(4.5 if is_like_a_name else 3.8)
    return any(
        set(text) <= set(each.charset) and each.calculate_shannon_entropy(text) > each.entropy_limit
        for each in detectors
    )


def _candidates(text: str, needs_quotes: bool) -> Iterator[tuple[str, str]]:
    """Each kind of secret, and its text."""
    for detector in _services():
        yield from ((detector.secret_type, found) for found in detector.analyze_string(text))
    forms = None if needs_quotes else keyword.CONFIG_DENYLIST_REGEX_TO_GROUP
    # The detector finds one to a line, and JSON may be one line.
    for setting in _KEYWORD.finditer(text):
        yield from (
            ("Password or key", found)
            for found in keyword.KeywordDetector().analyze_string(setting[0], forms)
        )
    for called in _CALLED_A_CREDENTIAL.finditer(text):
        if _looks_random(called[1]):
            yield "Key or token", called[0]  # With its word, so that the right line is named.


def _secret_in(piece: Piece) -> str | None:
    # JSON escapes the code that it holds.
    text = piece.text.replace('\\"', '"').replace("\\n", " ")
    needs_quotes = not piece.line or piece.names[-1].lower().endswith(_QUOTES_ITS_TEXT)
    for kind, found in _candidates(text, needs_quotes):
        if not any(is_placeholder(found) for is_placeholder in _PLACEHOLDERS):
            line = piece.line + text.partition(found)[0].count("\n")
            place = f"line {line}" if piece.line else "among its texts"
            return ", ".join([*(f"in {name}" for name in piece.names[1:]), f"{place}: {kind}"])
    return None


def find_secret(path: Path) -> str | None:
    """Where the first one is, and its kind, never its text; or why the file could not be searched."""
    try:
        pieces = list(texts_in(path))  # Reading is quick, so too much text is refused at once.
        return next(filter(None, map(_secret_in, pieces)), None)
    except UnsearchableError as error:
        return f"not searched, as {error}"
