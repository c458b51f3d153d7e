"""Functions with like jobs, compared: python -m benchmarks.rivals DATA DIR [PART...]

The parts are marks, labels and look_alikes. DIR is the --out of benchmarks.collections_model, for its
cache and its first seed's verdicts on photos that each model had not seen.
"""

import itertools
import json
import sys
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from scipy import ndimage

from benchmarks.collection_tables import MUSEUM, sources
from benchmarks.patterns import is_held_out
from hybridwing import Detector
from hybridwing.saved.models import load_model
from hybridwing.tensors import to_images
from hybridwing.wings.pigments import Pigments
from hybridwing_api.measuring.known_traits import known_states
from hybridwing_api.measuring.marks import FORE, find_marks
from hybridwing_api.measuring.pictures import RED_MARK, draw_mask
from hybridwing_api.measuring.readings import read
from hybridwing_api.screening.label_check import DISAGREES, OTHER_SPECIES, check_label
from hybridwing_collection.labels import Label, list_photos
from hybridwing_collection.names import Name
from hybridwing_io.tables import read_table
from hybridwing_train.breeding.breeder import HYBRID_GAP, Breeder, Stock, coarse_maps, usual_pattern
from hybridwing_train.data.patterns import SAME_PATTERN, pattern_gaps, read_patterns
from hybridwing_train.data.store import PhotoStore
from hybridwing_train.data.wing_augment import paleness, redness
from hybridwing_train.recipes.files import load_recipe
from hybridwing_train.trainers.specimens import SpecimensTrainer
from hybridwing_train.trainers.specimens.batches import LOOK_ALIKE_SHARE, LOOKS_PURE, STOCK_PHOTOS
from hybridwing_train.trainers.specimens.outliers import find_outliers
from hybridwing_train.trainers.wings.trimming import contradicted

DRAWS, PLANTED = 5, 0.02  # Of each kind of wrong label, as a share of the pure photos.
STRICT_TRIM = 0.02
SMALL_CROSS, CROSS_DRAWS = 10, 100
RECIPE = load_recipe("hybrid", "collections")


def by_augmentation(plates):
    forewings = to_images(plates).chunk(2, dim=2)[0]
    return torch.stack([redness(forewings), paleness(forewings)], dim=1).numpy()


# uint8 plates -> their forewings' [N, (red, pale), H, W]
MARK_FINDERS = {
    "find_marks": lambda plates: find_marks(plates, [False] * len(plates)).colours[:, FORE],
    "Pigments": lambda plates: Pigments().maps(to_images(plates)).chunk(2, dim=2)[0].numpy(),
    "Augmentation's": by_augmentation,
}


def mean_with_error(values):
    return f"{np.mean(values):.3f} ± {1.96 * np.std(values) / len(values) ** 0.5:.3f}"


def marks(data, out):
    """Intersection over union with the drawn marks of the forewings, all in `measure`'s outlines."""
    detector, overlaps, seconds = Detector.load(), defaultdict(list), defaultdict(list)
    for path in sorted(path for path in (data / "marks").glob("*.png") if is_held_out(path.name)):
        wings = read(detector, detector.trace(data / "challenge/val" / path.stem)).wings
        if not (outlines := [each for each, _ in wings if each.wing.kind == "forewing"]):
            continue
        size, halves = outlines[0].photo_size, np.stack([each.plate() for each in outlines])
        plates = np.concatenate([halves, 0 * halves], axis=1)
        is_backdrop = np.array(draw_mask(size, wings)) == 0
        nearest = tuple(ndimage.distance_transform_edt(is_backdrop, None, False, True))
        for name, find in MARK_FINDERS.items():
            start = time.process_time()
            maps = find(plates)
            seconds[name].append((time.process_time() - start) / len(plates))
            mask = np.array(draw_mask(size, zip(outlines, maps, strict=True)))
            drawn = (np.array(Image.open(path).convert("L")) > 127) & (mask[nearest] > 0)
            found = mask >= RED_MARK
            overlaps[name].append((drawn & found).sum() / max((drawn | found).sum(), 1))
    print("| Marks | Photos | Overlap | Less than find_marks | ms a plate |\n|---|---|---|---|---|")
    for name, own in overlaps.items():
        loss = mean_with_error(np.subtract(overlaps["find_marks"], own))
        cost = 1000 * np.mean(seconds[name])
        print(f"| {name} | {len(own)} | {mean_with_error(own)} | {loss} | {cost:.1f} |", flush=True)


def upper_sides(data, out):
    """The store, its labels, and the rows of each mount's usable upper sides."""
    listing, trainer = list_photos(sources(data)), SpecimensTrainer(RECIPE)
    store = PhotoStore(listing.paths, trainer.view(), trainer.finder(), out / "cache")
    store.prepare()
    mounts = defaultdict(list)
    for row, label in enumerate(listing.labels):
        if label.view == "dorsal" and row not in store.problems:
            mounts["pinned" if label.collection == MUSEUM else "detached"].append(row)
    return store, listing.labels, mounts


def by_name(labels, rows):
    groups = defaultdict(list)
    for row in rows:
        groups[labels[row].name].append(row)
    return {name: np.array(own) for name, own in groups.items()}


def plant(labels, rows, random):
    """Labels with some pure photos named as another pattern, and some hybrids as a pure parent."""
    pure = [row for row in rows if not labels[row].hybrid]
    hybrids = [row for row in rows if labels[row].hybrid and labels[row].ancestry]
    misnamed, hidden = (
        random.choice(own, round(PLANTED * len(pure)), replace=False) for own in (pure, hybrids)
    )
    planted, patterns = list(labels), {row: known_states(labels[row].name, "") for row in pure}
    for row in misnamed:
        other = random.choice([each for each in pure if patterns[each] != patterns[row]])
        planted[row] = replace(labels[row], ancestry=labels[other].ancestry)
    for row in hidden:
        parent = str(random.choice(labels[row].ancestry))
        planted[row] = replace(labels[row], hybrid=False, ancestry=(parent,))
    return planted, (misnamed, hidden, np.setdiff1d(pure, misnamed))


def unseen_verdicts(folder):
    """Each row's probabilities, and the atlas of the model that gave them."""
    folds = list(map(int, read_table(folder / "predictions.csv", ["fold"]).columns["fold"]))
    runs = [folder / f"fold-{number}" for number in range(max(folds) + 1)]
    verdicts = [iter(json.loads((run / "verdicts.json").read_text())["verdicts"]) for run in runs]
    atlases = [load_model(run, "hybrid").atlas for run in runs]
    return [(next(verdicts[fold])["probabilities"], atlases[fold]) for fold in folds]


def doubted_by_each(store, labels, rows, verdicts):
    pure = [row for row in rows if not labels[row].hybrid]
    groups, below = by_name(labels, pure).values(), load_recipe("hybrid", "wings").trim
    checks = {row: check_label(Name(labels[row].ancestry), *verdicts[row]) for row in pure}
    return {
        **{
            f"trim={each}": contradicted(store, labels, rows, each) for each in (below, STRICT_TRIM)
        },
        "outliers": [
            row for own in groups for row in own[find_outliers(store, own, RECIPE.outliers)]
        ],
        "check_label": [row for row in pure if checks[row] in (DISAGREES, OTHER_SPECIES)],
    }


def labels(data, out):
    """The share that each finder doubts: mean and range over the draws."""
    store, true, mounts = upper_sides(data, out)
    verdicts = unseen_verdicts(out / "crossval-0")
    print("| Table | Finder | Wrong names | Hidden hybrids | Right labels |\n|---|---|---|---|---|")
    for (mount, rows), with_hybrids in itertools.product(mounts.items(), (True, False)):
        title, shares = (
            f"{mount}, {'with' if with_hybrids else 'no'} named hybrids",
            defaultdict(list),
        )
        for draw in range(DRAWS):
            planted, kinds = plant(true, rows, np.random.default_rng(draw))
            listed = np.array([row for row in rows if with_hybrids or not planted[row].hybrid])
            for finder, found in doubted_by_each(store, planted, listed, verdicts).items():
                shares[finder].append([100 * np.isin(own, found).mean() for own in kinds])
        for finder, own in shares.items():
            cells = (f"{x.mean():.1f}% ({x.min():.1f}–{x.max():.1f})" for x in np.transpose(own))
            print(f"| {title} | {finder} | {' | '.join(cells)} |", flush=True)


def look_alikes(data, out):
    """The atlas's gap between mean wings against the breeder's gap in traits, each at both jobs."""
    store, labels, mounts = upper_sides(data, out)
    rows = np.concatenate(list(mounts.values()))
    patterns, pinned = read_patterns(store.read, rows)
    pure = np.array([not labels[row].hybrid for row in rows])
    names = [*sorted(by_name(labels, rows[pure])), "cross"]

    def by_wings(cross):
        """A cross's photos are compared as if they were one more subspecies."""
        taken = np.flatnonzero(pure | np.isin(rows, cross))
        own = [labels[rows[at]] if pure[at] else Label("", False, ("cross",)) for at in taken]
        return pattern_gaps(own, patterns[taken], pinned[taken], names).max(axis=0)

    def plates(own):
        return to_images(store.read(own).pixels[:, 0])

    stocks = [
        Stock(name, "dorsal", plates(own[:STOCK_PHOTOS]))
        for mount in mounts.values()
        for name, own in by_name(labels, np.intersect1d(mount, rows[pure])).items()
    ]
    breeder = Breeder(stocks)

    def by_traits(maps, others):
        gaps = breeder.gaps(maps, np.full(len(maps), "dorsal"))
        return gaps[:, np.isin(breeder.names, others)].min(axis=1)

    usual, counts, gaps = defaultdict(list), defaultdict(lambda: np.zeros(4, int)), by_wings([])
    for stock in stocks:
        usual[stock.name].append(usual_pattern(coarse_maps(stock.plates)))
    known = {name: known_states(name, "dorsal") for name in names}
    for one, other in itertools.combinations(filter(known.get, known), 2):
        wings = gaps[names.index(one), names.index(other)] < SAME_PATTERN
        traits = by_traits(torch.stack(usual[one]), [other]).min() < HYBRID_GAP
        counts[known[one] == known[other]] += [1, wings, traits, wings != traits]
    print(
        "| Known traits | Pairs | Alike by wings | By traits | By one only |\n|---|---|---|---|---|"
    )
    for is_same, own in counts.items():
        print(f"| {'The same' if is_same else 'Different'} | {' | '.join(map(str, own))} |")

    print(f"| {SMALL_CROSS} photos of | Look pure by wings | By traits |\n|---|---|---|")
    random = np.random.default_rng(0)
    for name, own in by_name(labels, rows).items():
        if len(parents := labels[own[0]].ancestry) == 2 and len(own) >= SMALL_CROSS:
            is_near = by_traits(coarse_maps(plates(own)), parents) < LOOKS_PURE
            draws = [random.permutation(len(own))[:SMALL_CROSS] for _ in range(CROSS_DRAWS)]
            wings = [by_wings(own[some])[-1, np.isin(names, parents)].min() for some in draws]
            traits = np.mean(is_near[draws].mean(axis=1) >= LOOK_ALIKE_SHARE)
            print(f"| {name} | {np.less(wings, SAME_PATTERN).mean():.0%} | {traits:.0%} |")


if __name__ == "__main__":
    for part in sys.argv[3:] or ["marks", "labels", "look_alikes"]:
        globals()[part](Path(sys.argv[1]), Path(sys.argv[2]))
