"""Telling whether a file is a table of labels, which should not be uploaded."""

import contextlib
import itertools
import re
from pathlib import Path

from hybridwing_api.entering.file_texts import UnsearchableError, texts_in

_STATUS_COLUMN = re.compile(r"hybrid[-_ ]?stat(?:us)?\"?\s*[,;:\t\n<]", re.IGNORECASE)
_LABELLED = re.compile(r"\w\.(?:jpe?g|png|tiff?)\b|non-?hybrid", re.IGNORECASE)
MANY = 10


def holds_labels(path: Path) -> bool:
    """Whether it, or a file in it, has the challenge's status column or begins to list photos or their labels."""
    with contextlib.suppress(UnsearchableError):
        # A checkpoint may well list the photos that it learned from.
        texts = (piece for piece in texts_in(path) if piece.line)
        for names, pieces in itertools.groupby(texts, lambda piece: piece.names):
            start = next(pieces).text
            if not names[-1].endswith(".py") and (
                _STATUS_COLUMN.search(start) or len(_LABELLED.findall(start)) >= MANY
            ):
                return True
    return False
