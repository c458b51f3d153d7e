"""The figures of docs/results.md: python -m benchmarks.zones DATA OUT [PART...]

DATA holds challenge/ and zone.csv. The part `against_r` needs Rscript on the path.
"""

import csv
import functools
import subprocess
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from scipy.special import expit

from benchmarks.patterns import cpu_seconds
from hybridwing import Detector
from hybridwing_api.measuring.readings import read
from hybridwing_api.measuring.subjects import list_subjects, take_in
from hybridwing_api.measuring.zones.calls import SURE, call_states
from hybridwing_api.measuring.zones.clines import centre_gap
from hybridwing_api.measuring.zones.populations import divide
from hybridwing_api.measuring.zones.sigmoid import fit_cline
from hybridwing_api.measuring.zones.zone import read_survey, study_zone
from hybridwing_api.screening.reasons import UNEXPLAINED, explain
from hybridwing_collection.record import gather
from hybridwing_collection.sheets import read_sheet

GENES = {"optix": "HH HL LL", "wnta": "HH HL LL", "ro": "H LL", "cortex": "HH L"}
GENES = {gene: states.split() for gene, states in GENES.items()}
SCORED = {"erato": 20, "melpomene": 10}  # Only 16 melpomene are HL at optix.
DRAWS, ZONES = 20, 200
CENTRE, WIDTH = 40, 20


@functools.cache
def published(data):
    paths = {path.name: path for path in (data / "challenge").rglob("*.*")}
    with (data / "zone.csv").open() as file:
        rows = list(csv.DictReader(file))
    return rows, [paths[row["filename"]] for row in rows]


@functools.cache
def readings(data):
    detector = Detector.load()
    return [read(detector, trace).row for trace in detector.trace_batch(published(data)[1])]


def write_table(rows, path):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def partly_scored(rows, seed, from_ends=False):
    """At random within each state; or as a hasty scorer would, homozygotes from the zone's ends."""
    rows, seen, random = [dict(row) for row in rows], Counter(), np.random.default_rng(seed)
    for gene in GENES:
        ranks = random.normal(size=len(rows))
        if from_ends:
            homes = [{"HH": 0, "H": 0, "HL": 42}.get(row[gene], 90) for row in rows]
            km = [float(row["km"].upper().replace("NA", "nan")) for row in rows]
            ranks = abs(np.subtract(km, homes)) + 5 * ranks
        for place in ranks.argsort():
            row = rows[place]
            seen[key := (row["species"], gene, row[gene])] += 1
            row[gene] *= seen[key] <= SCORED[row["species"]]
    return rows


def prepare(rows, measured, out):
    """As `measure` does, once the photos are read."""
    names = [row["filename"] for row in rows]
    sheet = read_sheet(write_table(rows, out / "zone.csv"), needs_names=False)
    subjects = list_subjects(gather(sheet, list(map(Path, names))), names)
    assert len(subjects) == len(rows)
    survey = read_survey(sheet, subjects, GENES, "km")
    return survey, subjects, take_in(subjects, measured, "dorsal")


def published_states(rows, species, gene):
    """Their kilometres and their places in the list of states."""
    own = [r for r in rows if r["species"] == species and r[gene] and r["km"].upper() != "NA"]
    return (
        np.array([float(row["km"]) for row in own]),
        np.array([GENES[gene].index(row[gene]) for row in own], int),
    )


def published_cline(rows, species, gene):
    km, states = published_states(rows, species, gene)
    return fit_cline(km, np.eye(len(GENES[gene]))[states])


def spread(values, times=1):
    low, middle, high = times * np.quantile(values, [0, 0.5, 1])
    return f"{middle:.1f} ({low:.1f} to {high:.1f})"


def calls(data, out):
    """Over draws of the scored specimens: the median and the range. No call counts as a wrong one."""
    rows, found = published(data)[0], defaultdict(lambda: defaultdict(list))
    for seed in range(DRAWS):
        survey, subjects, patterns = prepare(partly_scored(rows, seed), readings(data), out)
        populations, km = divide(subjects)[0], np.array([each.along for each in subjects], float)
        for column in call_states(survey.scores, subjects, patterns, populations):
            gene = column.scores.name
            for population, check in zip(populations, column.checks, strict=True):
                if not check["is_learned"]:
                    continue
                own, places = found[population.species, gene], population.places
                others = [at for at in places if rows[at][gene] and not column.scores.is_scored[at]]
                right = np.array([column.each[at].called == rows[at][gene] for at in others])
                sure = np.array([(column.each[at].chance or 0) > SURE for at in others])
                own["right"].append(right.mean())
                own["sure"].append(sure.mean())
                own["sure and right"] += right[sure].tolist()
                at = places[~np.isnan(km + column.evidence[:, 0])[places]]
                cline = fit_cline(km[at], column.evidence[at], list(column.refits[:, at]))
                own["clines"] += [cline] * bool(cline.centre and cline.width[0])
    for (species, gene), own in found.items():
        true = published_cline(rows, species, gene)
        centres, widths = (
            np.array([getattr(cline, name) for cline in own["clines"]])
            for name in ("centre", "width")
        )
        print(
            f"{species} {gene}: calls in {len(own['right'])} draws; right {spread(own['right'], 100)};",
            f"sure {spread(own['sure'], 100)}, and right {100 * np.mean(own['sure and right']):.1f};",
            f"{len(centres)} clines; published centre {true.centre[0]:.1f}, width {true.width[0]:.1f};",
            f"centre off by {spread(centres[:, 0] - true.centre[0])} km,",
            f"width by {spread(widths[:, 0] / true.width[0] - 1, 100)}%; in the intervals:",
            *(
                ((each[:, 1] <= value) & (value <= each[:, 2])).sum()
                for each, value in ((centres, true.centre[0]), (widths, true.width[0]))
            ),
        )


def from_ends(data, out):
    """Each draw's share of right calls, if the scored are not typical; * if that was noticed."""
    rows, found = published(data)[0], defaultdict(list)
    for seed in range(DRAWS // 2):
        survey, subjects, patterns = prepare(partly_scored(rows, seed, True), readings(data), out)
        populations = divide(subjects)[0]
        for column in call_states(survey.scores, subjects, patterns, populations):
            gene = column.scores.name
            for population, check in zip(populations, column.checks, strict=True):
                others = [
                    at
                    for at in population.places
                    if rows[at][gene] and not column.scores.is_scored[at]
                ]
                if check["is_learned"]:
                    right = np.mean([column.each[at].called == rows[at][gene] for at in others])
                    found[population.title(gene)].append(f"{right:.0%}{'*' * bool(check['bias'])}")
    for title, shares in found.items():
        print(title, *sorted(shares))


def simulate(
    random,
    sites=15,
    each=15,
    alleles=2,
    inbred=0,
    drift=0,
    noise=0,
    last=80,
    width=WIDTH,
    index=False,
    jitter=0,
):
    """Places and evidence.

    `noise` blurs the states, `drift` moves each site's logit, and `jitter` each specimen's place.
    """
    km = np.repeat(np.linspace(0, last, sites), each)
    shifts = np.repeat(random.normal(0, drift, sites), each)
    if jitter:
        km = km + random.uniform(-jitter, jitter, len(km))
    frequency = expit(4 * (km - CENTRE) / width + shifts)
    states = random.binomial(alleles, frequency)
    states = np.where(random.random(len(km)) < inbred, 2 * random.binomial(1, frequency), states)
    if index:
        return km, 0.1 + 0.4 * states + random.normal(0, 0.05, len(km))
    if not noise:
        return km, np.eye(alleles + 1)[states]
    seen = random.normal(states, noise)
    return km, np.exp(-(((seen[:, None] - np.arange(alleles + 1)) / noise) ** 2) / 2)


KINDS = {
    "15 sites of 15": {},
    "8 sites of 5": {"sites": 8, "each": 5},
    "two states": {"alleles": 1},
    "noisy calls": {"noise": 0.4},
    "half the heterozygotes missing": {"inbred": 0.5},
    "drift between sites": {"drift": 0.6},
    "drift, and a GPS reading for each specimen": {"drift": 0.6, "jitter": 0.3},
    "an index": {"index": True},
    "no cline": {"width": 1e9, "drift": 0.6},
    "no cline in an index": {"width": 1e9, "drift": 0.6, "index": True},
    "sampled up to the centre": {"last": CENTRE},
    "an index sampled up to the centre": {"last": CENTRE, "index": True},
}


def simulated(data, out):
    """How often a 95% interval holds the truth, and how often equal centres are said to differ."""
    for kind, settings in KINDS.items():
        random = np.random.default_rng(0)
        clines = [fit_cline(*simulate(random, **settings)) for _ in range(ZONES)]
        clines = [cline for cline in clines if cline.centre]
        print(f"{kind}: numbers for {len(clines)} of {ZONES}", end="")
        if len(clines) > 1:
            centre = np.mean([each.centre[1] <= CENTRE <= each.centre[2] for each in clines])
            width = np.mean([each.width[1] <= WIDTH <= each.width[2] for each in clines])
            pairs = zip(clines, clines[1:], strict=False)
            gaps = [centre_gap(one.centre, other.centre) for one, other in pairs]
            differ = np.mean([low > 0 or high < 0 for _, low, high in gaps])
            print(f"; centre held {centre:.1%}, width {width:.1%}; differ {differ:.1%}", end="")
        print(flush=True)


GLM = """
d <- read.csv(file("stdin")); m <- glm(cbind(count, most - count) ~ km, binomial, d); b <- coef(m)
cat(-b[1] / b[2], 4 / b[2], 4 / rev(suppressMessages(confint(m, "km"))))
"""


def against_r(data, out):
    """The same model is a logistic regression, whose slope has a profile interval in R."""
    rows = published(data)[0]
    for species, gene in sorted({(r["species"], g) for r in rows for g in GENES if r[g]}):
        km, states = published_states(rows, species, gene)
        lines = (f"{at},{n},{len(GENES[gene]) - 1}\n" for at, n in zip(km, states, strict=True))
        table = "km,count,most\n" + "".join(lines)
        theirs = subprocess.check_output(["Rscript", "-e", GLM], input=table, text=True).split()
        ours = published_cline(rows, species, gene)
        print(
            f"{species} {gene}: centre, width and its interval",
            np.round([ours.centre[0], *ours.width], 2),
            f"(widened up to {ours.widening:.2f} times); R",
            np.array(theirs, float).round(2),
        )


def speed(data, out):
    """CPU seconds of the whole command, and of the zone's own work on copies of the specimens."""
    rows, paths = published(data)
    rows = partly_scored(rows, 0)
    plain = [{name: row[name] for name in ("filename", "species")} for row in rows]
    learn = [f"--learn={gene}={','.join(GENES[gene])}" for gene in ("optix", "wnta")]
    for name, table, options in ("plain", plain, []), ("zone", rows, [*learn, "--along=km"]):
        labels = write_table(table, out / f"{name}.csv")
        took = cpu_seconds("measure", *paths, "--labels", labels, "--out", out / name, *options)
        print(f"{name}: {took:.1f} s")
    for count in len(rows), 2500, 10000:
        many = [rows[at % len(rows)] | {"filename": f"{at}.jpg"} for at in range(count)]
        measured = [readings(data)[at % len(rows)] for at in range(count)]
        prepared, start = prepare(many, measured, out), time.process_time()
        study_zone(*prepared, "dorsal", [])
        print(f"{count} specimens, four genes: {time.process_time() - start:.1f} s")


def reasons(data, out):
    """The flags of the zone's specimens that have no reason in words."""
    detector, counts = Detector.load(), Counter()
    rows, paths = published(data)
    for row, trace in zip(rows, detector.trace_batch(paths), strict=True):
        if trace.verdict.flagged:
            reason = explain(detector, trace)["reasons"]["flagged"]
            counts[row["species"], "unexplained"] += reason.startswith(UNEXPLAINED)
            counts[row["species"], "by the band's index"] += "of the way" in reason
            counts[row["species"], "flagged"] += 1
    print(*sorted(counts.items()), sep="\n")


if __name__ == "__main__":
    data, out, *parts = sys.argv[1:]
    Path(out).mkdir(parents=True, exist_ok=True)
    for part in (calls, from_ends, simulated, against_r, speed, reasons):
        if part.__name__ in parts or not parts:
            part(Path(data), Path(out))
