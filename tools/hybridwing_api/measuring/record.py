"""The record of a run, and its methods paragraph."""

from collections import Counter
from collections.abc import Iterator, Sequence
from importlib.metadata import version

from hybridwing import __version__
from hybridwing_api.measuring.index import Parent
from hybridwing_api.measuring.subjects import SIDE_NAMES, Subject
from hybridwing_api.measuring.zones.calls import CALLED, DOUBTED, NOT_CALLED, SURE, UNSURE, Calls
from hybridwing_api.measuring.zones.characters import ALLELE, INDEX, LEARNED
from hybridwing_api.measuring.zones.clines import NO_STATES
from hybridwing_api.measuring.zones.discriminant import FEATURES, FOLDS
from hybridwing_api.measuring.zones.populations import Population
from hybridwing_api.measuring.zones.sigmoid import FEW_PLACES, MOST_LUCK
from hybridwing_api.measuring.zones.zone import Zone
from hybridwing_api.screening.journal import Row

LIBRARIES = "numpy", "scipy", "scikit-learn", "torch"
# By how the paragraph cites them.
SOURCES = {
    f"hybridwing {__version__}": f"The hybridwing contributors. hybridwing, version {__version__}.",
    "Ledoit & Wolf 2004": "Ledoit O, Wolf M (2004). A well-conditioned estimator for "
    "large-dimensional covariance matrices. Journal of Multivariate Analysis 88, 365–411.",
    "Pedregosa et al. 2011": "Pedregosa F, et al. (2011). Scikit-learn: machine learning in Python. "
    "Journal of Machine Learning Research 12, 2825–2830.",
    "Szymura & Barton 1986": "Szymura JM, Barton NH (1986). Genetic analysis of a hybrid zone between "
    "the fire-bellied toads, Bombina bombina and B. variegata, near Cracow in southern Poland. "
    "Evolution 40, 1141–1159.",
    "Virtanen et al. 2020": "Virtanen P, et al. (2020). SciPy 1.0: fundamental algorithms for "
    "scientific computing in Python. Nature Methods 17, 261–272.",
    "Zou & Donner 2008": "Zou GY, Donner A (2008). Construction of confidence limits about effect "
    "measures: a general approach. Statistics in Medicine 27, 1693–1702.",
}


def _exclusions(subjects: Sequence[Subject], zone: Zone) -> dict[str, list[str]]:
    """The specimens' names, by what they were left out of and why."""
    found: dict[str, list[str]] = {}
    kept = {at for population in zone.populations for at in population.places.tolist()}
    for at, each in enumerate(subjects):
        causes = {
            f"not measured ({each.status.partition(':')[0]})": not each.values,
            "left out of the components (one kind of wing)": each.values and not each.has_pattern,
            "left out of calls, sites and clines (species unclear)": kept and at not in kept,
            f"left out of the clines (no usable {zone.survey.along})": zone.clines
            and each.along is None,
        }
        for cause in filter(causes.get, causes):
            found.setdefault(cause, []).append(each.name)
    return found


def _on_patterns(
    subjects: Sequence[Subject], photos: int, view: str, parents: Sequence[Parent]
) -> Iterator[str]:
    measured = sum(bool(each.values) for each in subjects)
    yield (
        f"Wing patterns were measured with hybridwing {__version__}, on the {SIDE_NAMES[view]} of "
        f"{measured} of {len(subjects)} specimens, from {photos} photographs. Each wing was outlined "
        "and aligned, its red and pale marks were mapped in 12 × 24 cells, and left and right were "
        "averaged. Principal components were computed with scikit-learn (Pedregosa et al. 2011)."
    )
    if parents:
        first, second = (str(parent).replace("your ", "") for parent in parents)
        yield f"A pattern index was found by projection on the line from {first} (0) to {second} (1)."


def _on_sizes(settings: Row) -> Iterator[str]:
    sources = {
        "the scale that was given": settings["pixels_per_mm"],
        "a ruler in each photograph": settings["ruler"],
    }
    if used := " or else from ".join(filter(sources.get, sources)):
        yield f"Sizes were converted to millimetres from {used}, where that was known."


def _on_species(subjects: Sequence[Subject], zone: Zone) -> Iterator[str]:
    kept = [subjects[at] for population in zone.populations for at in population.places]
    if seen := sum(each.is_species_seen for each in kept):
        yield f"The species of {seen} of the specimens was inferred from their wings."


def _on_column(calls: Calls, populations: Sequence[Population]) -> Iterator[str]:
    """A species in which nothing was scored has no part in it."""
    for population, check in zip(populations, calls.checks, strict=True):
        title, scored = population.title(check["column"]), sum(check["scored"])
        if not check["is_learned"]:
            if scored:
                yield f"No state of {title} was called ({scored} specimens scored)."
            continue
        right = sum(row[at] for at, row in enumerate(check["confusion"]))
        counts = ", ".join(map("{} {}".format, check["scored"], check["states"]))
        kinds = Counter(calls.each[at].kind for at in population.places)
        clauses = {
            f"{right} of {scored} scored specimens ({counts}) were called right when held out": True,
            f"{kinds[DOUBTED]} of the scores conflicted with the wings, but all were kept": kinds[
                DOUBTED
            ],
            f"{kinds[CALLED] + kinds[UNSURE]} more were called, {kinds[UNSURE]} of them with a "
            f"probability under {SURE}": kinds[CALLED] + kinds[UNSURE],
            f"{kinds[NOT_CALLED]} could not be called": kinds[NOT_CALLED],
        }
        yield f"For {title}, {'; '.join(filter(clauses.get, clauses))}."
        if check["bias"]:
            yield f"No cline was fitted to its calls, as {check['bias']}."


def _on_calls(zone: Zone) -> Iterator[str]:
    if any(check["is_learned"] for calls in zone.learned for check in calls.checks):
        yield (
            "States were read from the wings, not genotyped. Within each species, a linear "
            "discriminant with shrinkage (Ledoit & Wolf 2004) was trained on the scored specimens, "
            f"using up to {FEATURES} principal components of the cells' square roots. Its accuracy "
            f"was measured, and its probabilities calibrated, by {FOLDS}-fold cross-validation."
        )
    for calls in zone.learned:
        yield from _on_column(calls, zone.populations)


def _on_places(zone: Zone) -> Iterator[str]:
    if zone.sites:
        counts = Counter(site.species for site in zone.sites)
        where = (
            f"{count} site{'s' * (count > 1)}" + f" of H. {name}" * bool(name)
            for name, count in counts.items()
        )
        yield (
            f"Frequencies at {' and '.join(where)} were estimated by maximum likelihood, "
            "with 95% Jeffreys intervals."
        )
    if all(each.cline.status in (FEW_PLACES, NO_STATES) for each in zone.clines):
        return
    kinds = {each.character.kind for each in zone.clines if each.cline.centre}
    yield (
        f"Sigmoid clines along {zone.survey.axis}, with the frequency running from 0 to 1, were "
        "fitted to each species' specimens by maximum likelihood with SciPy (Virtanen et al. 2020). "
        "Width is the inverse of the steepest slope (Szymura & Barton 1986). The 95% intervals are "
        "from the profile likelihood, widened by a sandwich estimate where specimens or sites were "
        "overdispersed. A cline is reported only if it fitted better than a constant (likelihood "
        f"ratio test, p < {MOST_LUCK}), and both its ends were sampled."
    )
    if kinds & {LEARNED, ALLELE} and any(
        check["is_learned"] for c in zone.learned for check in c.checks
    ):
        yield (
            "Called specimens contributed the likelihood of each state, adjusted for any trend in "
            "pattern within states along the transect, and the discriminant's own variance was "
            "added to the clines' intervals by a jackknife."
        )
    if ALLELE in kinds:
        yield "Allele frequencies at dominant genes assume Hardy–Weinberg proportions."
    if INDEX in kinds:
        yield "The index's cline has normal errors, and ends that were fitted between 0 and 1."
    if zone.pairs:
        yield (
            "Centres were compared by the interval of their difference (Zou & Donner 2008), "
            "taking them as independent and not correcting for the number of comparisons."
        )


def make_record(
    settings: Row,
    subjects: Sequence[Subject],
    zone: Zone,
    parents: Sequence[Parent],
    notes: Sequence[str],
    has_sizes: bool,
) -> Row:
    """The content of measure.json."""
    excluded = _exclusions(subjects, zone)
    left_out = "; ".join(f"{len(names)} {cause}" for cause, names in excluded.items())
    sentences = [
        *_on_patterns(subjects, settings["photos"], settings["view"], parents),
        *(_on_sizes(settings) if has_sizes else ()),
        *_on_species(subjects, zone),
        *_on_calls(zone),
        *_on_places(zone),
        f"Specimens excluded: {left_out}." if excluded else "All specimens were measured.",
    ]
    methods = " ".join(sentences)
    return {
        "hybridwing": __version__,
        "libraries": {name: version(name) for name in LIBRARIES},
        "settings": settings,
        "specimens": len(subjects),
        "excluded": excluded,
        "learning": [check for calls in zone.learned for check in calls.checks],
        "notes": list(notes),
        "methods": methods,
        "citations": [source for cited, source in SOURCES.items() if cited in methods],
    }
