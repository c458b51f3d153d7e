"""What free text says of hybrids: a remark, a tick, a folder's name, or the words around a name."""

import re
from collections import Counter
from collections.abc import Set

from hybridwing_collection.decisions import read_word
from hybridwing_collection.names import VARIABLE_SPECIES, is_qualified, read_name
from hybridwing_collection.paths import is_address
from hybridwing_io.tables import clean_label, same_text

_LETTER = r"[^\W\d_]"
_HYBRID = re.compile(rf"(?i)(?<!{_LETTER})(h[iíy]brid(en|[aeo]?s?)|ibrid[aeio])(?!{_LETTER})")
_IN_ENGLISH = re.compile(r"(?i)hybrids?")
_DENIED = re.compile(
    r"(?i)\b(no[nt]?|não|nicht|keine?|pas)[ _-]+((an?|une?|um|es|eine?) )?hybrids?(?![a-z])"
)
_ZONE = re.compile(
    r"(?i)hybrids?[\W_]*(zone|belt|area|region|transect)s?|\bzon[ae]s? ((of|de) |d')?hybrids?"
)
_HYBRID_WORD = re.compile(r"hybrids?|intergrad.*|backcross.*")
CROSS_WORDS = {"x", "cross", "crossed", "f1", "f2"}  # These count only beside a subspecies' name.
# Every language has its own yes, but most have a no that begins with n.
_NO = re.compile(r"n\w*|f|fals\w*|faux|pur[aeo]?|rein|unknown|[-–—./_]+|[\d.,]+")


def in_plain_words(text: str) -> str:
    """With `hybrid`, `non-hybrid` and `hybrid zone` for the other ways to say those."""
    text = _HYBRID.sub(
        lambda word: word[0] if _IN_ENGLISH.fullmatch(word[0]) else "hybrid", same_text(text)
    )
    text = _DENIED.sub(
        lambda words: "non-hybrid" if read_word(words[0]) is None else words[0], text
    )
    return _ZONE.sub("hybrid zone", text)


def as_name(text: str) -> str:
    """A name, in the spelling that `read_name` knows: `a (x b)` is a cross, and `a - b` either one."""
    text = re.sub(r"(?<=\w)\s*[(\[]\s*(?:[xX] |×)\s*([^)\]]+)[)\]]", r" x \1", in_plain_words(text))
    name = read_name(text)
    is_scientific = name.species and not name.hybrid
    return re.sub(r"(?<=[a-z]{4}) [-–—] (?=[a-z]{5,}$)", "/", text) if is_scientific else text


def words_of(text: str) -> set[str]:
    """In lower case, and without those that speak of a hybrid zone or deny a hybrid."""
    text = _DENIED.sub(" ", _ZONE.sub(" ", in_plain_words(text))).lower().replace("×", " x ")
    return set(re.findall(rf"(?<![^\W_])f[12](?![^\W_])|{_LETTER}+", text))


def names_in(text: str, subspecies: Set[str]) -> set[str]:
    """The subspecies that it mentions. Two of them are also species, and so prove nothing."""
    return {word for word in words_of(text) if word in subspecies} - {*VARIABLE_SPECIES}


def speaks_of_hybrid(text: str, subspecies: Set[str]) -> bool:
    """Whether it has a word for a hybrid, or crosses a subspecies with something."""
    words = set() if is_address(text) else words_of(text)
    is_cross = words & CROSS_WORDS and names_in(text, subspecies)
    return bool(is_cross) or any(map(_HYBRID_WORD.fullmatch, words))


def is_tick(cell: str) -> bool:
    """Whether it is one word or sign, and no way to say no."""
    label = clean_label(cell)
    if word := read_word(cell):
        return word != "pure"
    return len(label.split()) == 1 and not _NO.fullmatch(label)


def titles_among(cells: list[str], subspecies: Set[str]) -> set[str]:
    """The cells that name a study: most rows share their words, which are more than a verdict."""
    words = {cell: frozenset(words_of(cell)) for cell in set(cells)}
    [(usual, count)] = Counter(words[cell] for cell in cells).most_common(1)
    others = usual - subspecies - CROSS_WORDS - {"heliconius", "with", *VARIABLE_SPECIES}
    is_longer = any(len(word) > 2 and not _HYBRID_WORD.fullmatch(word) for word in others)
    if count <= max(1, len(cells) / 2) or not is_longer:
        return set()
    return {cell for cell, own in words.items() if own == usual and not is_qualified(cell)}
