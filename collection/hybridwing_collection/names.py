"""Butterflies' names, as people write them."""

import difflib
import functools
import re
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from hybridwing_collection import gbif
from hybridwing_io.tables import clean_label, is_name

# These have many patterns, so the name of the species alone says nothing of the wings.
VARIABLE_SPECIES = ("erato", "melpomene")
_INITIALS = {species[0]: species for species in VARIABLE_SPECIES}
_WORD = r"[^\W\d_]+"
_pattern = functools.partial(re.compile, flags=re.IGNORECASE)

_PURE = _pattern(r"[(\[]?\b(non[\W_]*hybrids?|not (a )?hybrid|pure)\b[)\]]?")
_HYBRID = _pattern(
    r"[(\[]?(\b|(?<=_))(hybrids?|hyb|intergrades?|backcross|cross|f[12](?= hybrid|[)\]]|$))\b\.?[)\]]?"
)
# A hybrid zone holds pure butterflies too.
_ZONE = _pattern(r"hybrid[\W_]*zones?")
_DOUBT = _pattern(r"\?|(\b|(?<=_))(cf|nr|aff|near|prob(abl[ey])?|poss(ibl[ey])?|maybe)(\b|_)\.?")
_CROSS = _pattern(r"\s*×\s*|(?:^|[ _])x(?:[ _]|$)")
_EITHER = re.compile(r"(?<=[^\W\d_]{3})\s*(?:(?:[/+|]| or )\s*(?=[^\W\d_])|[,&]\s*(?=[a-z]{3,}$))")
_DASH = re.compile(r"(?<=[a-z]{5}) ?[-–] ?(?=[a-z]{5})")
_RANK = _pattern(r"\b(?:s(?:ub)?sp|subspecies|race|morph|forma?|f|ab|var)(?:\.\s*| )(?=[^\W\d_])")
_GENUS = _pattern(r"(?:heliconius\b|h\.|h\b(?= [^\W\d_]{3}| [em]\b))\s*(?:\([^\W\d_]+\.?\)\s*)?")
_FORM = r"(?i)\b(?:morph|forma?|f|ab|var)(?:\.\s*| ){}\b"
_GENUS_AUTHOR = re.compile(r"Kluk\b|(?i:kluk,? \d)|(?!Erato|Melpomene)[A-Z][a-z]+,? \d{4}")
_SPECIES = _pattern(rf"({_WORD})\.?\s*(.*)")
_KNOWN_SPECIES = _pattern(r"(erato|melpomene|[em]\.)[ .]*(?<=[ .])\S")


@dataclass(frozen=True)
class Name:
    """What a label says that a butterfly is. Any part may be missing."""

    ancestry: tuple[str, ...] = ()  # Its subspecies, or its known parents in sorted order.
    species: str = ""
    hybrid: bool = False
    doubtful: bool = False
    is_form: bool = field(default=False, compare=False)  # Written as `f.`, `var.` or `ab.`

    def __str__(self) -> str:
        return " x ".join([*self.ancestry, "?", "?"][: 1 + self.hybrid])


def _parse(rest: str) -> "gbif.ParsedName | None":
    """GBIF's reading of what follows a species' name: ranks, epithets and authors."""
    rest = re.sub(r"(?i)\blinn", "Linn", _RANK.sub("ssp. ", rest))
    # The parser takes any capital for an author's, and only those. A year or a comma shows a real one.
    epithet = rf"(?:^|(?<=ssp\. ))(?!Linn|L\b){_WORD}\b(?!,| ?&| et\b| \d{{4}})"
    rest = re.sub(epithet, lambda match: match[0].lower(), rest)
    rest = re.sub(rf"(?<=[^\W\d_] ){_WORD},? \d{{4}}", lambda match: match[0].capitalize(), rest)
    # It would keep a form and drop the subspecies that the form belongs to.
    rest = (
        re.sub(rf"^((?:ssp\. )?{_WORD}\b.*?) ssp\. .*", r"\1", rest) if rest[:1].islower() else rest
    )
    return gbif.parse(f"Heliconius erato {rest}")


def _after_species(species: str, rest: str) -> Name:
    if species not in VARIABLE_SPECIES and re.fullmatch(r"[A-Z][a-z]+", rest):
        return Name((), species)  # An author without a year.
    parsed = _parse(rest)
    if not parsed or parsed.doubtful or parsed.unparsed or "quadrinomial" in str(parsed.warnings):
        return Name((), species, doubtful=True)
    epithet = (parsed.infraspecific_epithet or "").lower()
    is_two = bool(re.search(r"\w{4}-\w{4}", epithet))
    return Name((epithet,) if is_name(epithet) else (), species, doubtful=is_two)


def _read_taxon(text: str) -> Name:
    """One subspecies or species. Text that is no scientific name is a user's own name for a pattern."""
    plain, spaced = clean_label(text).rstrip("."), text.replace("_", " ")
    if not is_name(plain):
        return Name()
    genus = _GENUS.match(spaced)
    if genus or _KNOWN_SPECIES.match(spaced):
        parts = _SPECIES.fullmatch(spaced[genus.end() if genus else 0 :])
        if not parts or not is_name(species := parts[1].lower()) or _GENUS_AUTHOR.match(parts[0]):
            return Name()
        rest = parts[2] if parts[1].islower() or " " in parts[2] else parts[2].lower()
        return _after_species(_INITIALS.get(species, species), rest)
    parsed = _parse(spaced)
    if parsed and parsed.infraspecific_epithet and not parsed.unparsed:
        authors = parsed.combination_authorship, parsed.basionym_authorship
        has_rank = re.search(
            r"(?i)(\b(s(ub)?sp|f|ab|var)\. ?|^(s(ub)?sp|subspecies) )[a-z]{3}", spaced
        )
        is_cited = any(each.authors and each.year for each in authors)
        if (has_rank or is_cited) and "quadrinomial" not in str(parsed.warnings):
            return Name((parsed.infraspecific_epithet.lower(),), doubtful=parsed.doubtful)
    return Name((plain,))


@functools.lru_cache(maxsize=4096)
def read_name(written: str, *, of_hybrid: bool = False) -> Name:
    """`hydara`, `H. e. hydara` and `Heliconius erato ssp. hydara Hewitson, 1867` are one name.

    `a/b` may be either or both, so it is doubtful unless the butterfly is known to be a hybrid.
    """
    if not is_name(clean_label(written)):
        return Name()
    text = re.sub(r"[♂♀*]|</?(i|b|em)>|&nbsp;?", " ", unicodedata.normalize("NFKC", written))
    text, in_zone = _ZONE.subn(" ", text)
    text, said_pure = _PURE.subn(" ", text)
    text, said_hybrid = _HYBRID.subn(" ", text)
    if said_hybrid and not _CROSS.search(text):  # As in `notabilis-lativitta hybrid`.
        text = _DASH.sub(" x ", text)
    crossed = [part.strip() for part in _CROSS.split(" ".join(text.split()))]
    hybrid = bool(said_hybrid) or len(crossed) > 1
    # In `? x hydara` a parent is unknown, but nothing is in doubt.
    doubtful = any(_DOUBT.search(part) for part in crossed if len(crossed) == 1 or part != "?")
    parts = [each for part in crossed for each in _EITHER.split(_DOUBT.sub(" ", part))]
    doubtful |= len(parts) > 2 or (len(parts) > 1 and not (hybrid or of_hybrid))
    doubtful |= bool(in_zone) and not (hybrid or said_pure)
    taxa = [
        _read_taxon(re.sub(r"\( *\)", "", " ".join(part.split())).strip(" ,;:-_")) for part in parts
    ]
    ancestry = {name for taxon in taxa for name in taxon.ancestry}
    if hybrid:
        bare_species = {taxon.species for taxon in taxa if not taxon.ancestry}
        ancestry |= bare_species - {"", *VARIABLE_SPECIES}
    species = next((taxon.species for taxon in taxa if taxon.species), "")
    doubtful |= any(taxon.doubtful for taxon in taxa)
    is_form = any(
        re.search(_FORM.format(re.escape(name)), text.replace("_", " ")) for name in ancestry
    )
    return Name(tuple(sorted(ancestry)), species, hybrid, doubtful, is_form)


def is_qualified(text: str) -> bool:
    """Whether it has a mark of doubt, such as `cf.`, `probably` or `?`."""
    return bool(_DOUBT.search(text))


def read_species(written: str) -> str:
    """A species' epithet, which may stand alone."""
    name = read_name(written)
    return name.species or next(iter(name.ancestry), "")


def scientific_name(ancestry: Iterable[str], species: str) -> str:
    """`Heliconius erato hydara`, or two such names crossed. A name with no species stands as it is."""
    return " × ".join(f"Heliconius {species} {name}" if species else name for name in ancestry)


def as_cross(name: str, known: Collection[str]) -> str:
    """`a x b`, for a name that is no more than two known ones, such as `a-b`; otherwise empty."""
    halves = set(re.split(r"[\W_]+", name))
    is_cross = len(halves) == 2 and all(half in known for half in halves)
    return " x ".join(sorted(halves)) if is_cross else ""


def near_miss(name: str, known: Iterable[str]) -> str:
    """The known name that an unknown one may be a slip for; empty if there is none."""
    known = list(known)
    if name in known or name[-1:].isdigit():  # Numbered groups are meant to be alike.
        return ""
    for word in (name, *re.findall(_WORD, name)[:1]):
        if close := difflib.get_close_matches(word, known, 1, 0.8):
            return close[0]
    return ""
