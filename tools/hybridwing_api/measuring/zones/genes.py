"""States that spell a gene's alleles, such as HH, HL and LL, or H and LL where H is dominant."""

import re
from collections.abc import Sequence
from dataclasses import dataclass


def alleles_in(written: str) -> list[str]:
    """Two for `HL` or `H/L`; one for `H` or `H-`; none for a word."""
    known = written.rstrip("/-_")
    alleles = re.split(r"[/|]", known) if re.search(r"[/|]", written) else list(known)
    return alleles if len(alleles) <= 2 and all(alleles) else []


@dataclass(frozen=True)
class Gene:
    """One with two alleles."""

    alleles: tuple[str, str]
    states: tuple[int, ...]  # The state that shows with none, one and two of the second allele.

    @property
    def is_dominant(self) -> bool:
        """Whether a heterozygote looks like one of the homozygotes."""
        return len(set(self.states)) == 2


def genotypes(written: str, alleles: Sequence[str]) -> set[int]:
    """How many of the second allele it may have; empty if it is not spelled with these."""
    own = alleles_in(written)
    if not own or not set(own) <= set(alleles):
        return set()
    count = own.count(alleles[1])
    return {count, count + 2 - len(own)}


def read_gene(states: Sequence[str]) -> Gene | None:
    """None unless each genotype of two alleles is just one of the states."""
    homozygotes_first = sorted(map(alleles_in, states), key=lambda own: len(set(own)))
    alleles = list(dict.fromkeys(allele for own in homozygotes_first for allele in own))
    if len(alleles) != 2:
        return None
    spelled = [genotypes(state, alleles) for state in states]
    if not all(spelled) or sorted(count for own in spelled for count in own) != [0, 1, 2]:
        return None
    shown = {count: place for place, own in enumerate(spelled) for count in own}
    return Gene((alleles[0], alleles[1]), (shown[0], shown[1], shown[2]))
