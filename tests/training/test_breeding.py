from types import SimpleNamespace

import numpy as np
import pytest
import torch

from hybridwing.methods.specimens import Logits
from hybridwing.photos.reading import Photo
from hybridwing.photos.specimen_view import SpecimenView
from hybridwing.photos.views import Batch
from hybridwing.tensors import to_images
from hybridwing.wings.specimen_finder import SpecimenFinder
from hybridwing_collection.labels import Label
from hybridwing_samples.draw import pattern_of
from hybridwing_samples.wings import draw_specimen
from hybridwing_train.breeding.breeder import Breeder, Stock, coarse_maps
from hybridwing_train.breeding.genes import BAND, BASE, FATHER, MOTHER, RAYS, Genes, describe
from hybridwing_train.breeding.painting import paint
from hybridwing_train.data.wing_augment import lose_rear_margin
from hybridwing_train.recipes.files import load_recipe
from hybridwing_train.trainers.specimens.batches import SpecimenBatches
from hybridwing_train.trainers.specimens.outliers import find_outliers
from hybridwing_train.trainers.specimens.strangers import make_strangers

NAMES = ["lativitta", "notabilis", "malleti", "hydara", "lativitta x notabilis"]
EACH = 3


@pytest.fixture(scope="module")
def photos():
    """A batch of EACH drawn specimens of each of NAMES."""
    random, view, finder = np.random.default_rng(0), SpecimenView(size=48), SpecimenFinder.load()
    cards = (draw_specimen(pattern_of(name), random, (185,) * 3) for name in np.repeat(NAMES, EACH))
    return Batch.of([view.render(Photo(card), finder) for card in cards])


@pytest.fixture(scope="module")
def plates(photos):
    return dict(zip(NAMES, to_images(photos.pixels).flatten(0, 1).split(2 * EACH), strict=True))


def brood_of(plates, stocks, mother, father, count=150):
    breeder = Breeder(Stock(name, "dorsal", plates[name]) for name in stocks)
    random = np.random.default_rng(0)
    parents = [
        plates[name][random.integers(len(plates[name]), size=count)] for name in (mother, father)
    ]
    numbers = [np.full(count, stocks.index(name)) for name in (mother, father)]
    return breeder.breed(*parents, *numbers, random)


def test_a_hybrid_in_a_stock_does_not_make_its_like_look_pure(plates):
    hybrids, pure = plates["lativitta x notabilis"], plates["lativitta"]
    clean, mixed = (
        Breeder([Stock("lativitta", "dorsal", stock)]).gaps(
            coarse_maps(hybrids), np.full(6, "dorsal")
        )
        for stock in (pure[:4], torch.cat([pure[:3], hybrids[:1], pure[3:4]]))
    )
    # The larger stock has a spread of its own, which is at most the usual one.
    assert (mixed >= 0.99 * clean).all()


def test_photos_with_another_subspecies_traits_are_outliers(photos):
    store = SimpleNamespace(read=lambda rows: Batch(*(part[rows] for part in photos)))
    hydara, lativitta = (EACH * NAMES.index(name) for name in ("hydara", "lativitta"))
    rows = np.r_[np.tile(hydara + np.arange(EACH), 6), lativitta, lativitta + 1]
    assert sorted(find_outliers(store, rows, 1.9)) == [18, 19]
    assert not len(find_outliers(store, rows[-8:], 1.9))


@pytest.mark.parametrize("trait", [BASE, BAND, RAYS])
def test_a_child_shows_its_fathers_trait_and_its_mothers_others(plates, trait):
    mother, father = plates["notabilis"][:1], plates["lativitta"][:1]
    forms = torch.full((1, 4), MOTHER).index_fill(1, torch.tensor(trait), FATHER)
    child = paint(mother, father, Genes(forms, torch.zeros(1, 1, 7, 7)))
    own, hers, his = describe(coarse_maps(torch.cat([child, mother, father]))).unbind(1)
    nearer_him = (own - his).norm(dim=1) < (own - hers).norm(dim=1)
    assert nearer_him[:3].tolist() == [each == trait for each in (BASE, BAND, RAYS)]
    assert torch.equal(child[:, 3], mother[:, 3]) and (child[:, :3] <= child[:, 3:]).all()


@pytest.mark.parametrize("typical", [False, True])
def test_only_a_child_that_looks_like_no_stock_is_a_hybrid(plates, typical):
    if typical:
        plates = {name: own.mean(dim=0, keepdim=True) for name, own in plates.items()}
    stocks = NAMES[:3]
    assert not brood_of(plates, stocks, "lativitta", "lativitta").hybrid.any()
    assert brood_of(plates, stocks, "lativitta", "malleti").hybrid.mean() < 0.2  # Its mimic.
    crossed = brood_of(plates, stocks, "lativitta", "notabilis")
    assert crossed.hybrid.mean() > 0.5
    like_father = (crossed.forms == FATHER).all(axis=1)
    assert like_father.any() and not crossed.hybrid[like_father].any()
    assert set(crossed.stock[like_father]) == {1}


def test_a_stranger_has_new_marks_and_any_other_plate_is_left_alone(plates):
    own = plates["hydara"].repeat(4, 1, 1, 1)
    donors = torch.cat([plates["lativitta"].repeat(2, 1, 1, 1), 0 * own[:12]])
    made, strange = make_strangers(own, donors, np.random.default_rng(0))
    assert strange[:12].mean() > 0.5 and not strange[12:].any()
    assert torch.equal(made[~strange], own[~strange])
    assert (made[strange].sum(dim=(1, 2, 3)) > own[strange].sum(dim=(1, 2, 3))).all()


def batches_of(photos, names, *settings):
    labels = [Label("", " x " in name, tuple(name.split(" x "))) for name in np.repeat(names, EACH)]
    store = SimpleNamespace(read=lambda rows: Batch(*(part[rows] for part in photos)))
    rows, recipe = (
        np.arange(len(labels)),
        load_recipe("hybrid", "collections", ["members=3", *settings]),
    )
    return SpecimenBatches(store, rows, labels, photos.pinned, rows % 3, sorted(NAMES[:4]), recipe)


@pytest.mark.parametrize("count", [6, 31, 60])
def test_a_member_sees_neither_a_mother_nor_a_father_of_its_fold(photos, count):
    batches, random = batches_of(photos, NAMES), np.random.default_rng(count)
    drawn = batches.read(count, random)
    for member, slots in enumerate(np.array_split(drawn.shown, 3)):
        assert member not in drawn.places[slots] % 3
    helped = drawn.places[np.r_[drawn.bred, drawn.strange]]
    assert len(helped) and np.array_equal(drawn.partners % 3, helped % 3)
    images, targets = batches.augment(drawn, random, torch.device("cpu"))
    assert images.shape == (count, 1, 3, 48, 48)
    assert Logits.split(targets, 4).hybrid[batches.hybrid[drawn.places[drawn.shown]]].all()


def test_a_hindwing_that_loses_its_rear_margin_keeps_its_outline_and_its_front(photos):
    plates = to_images(photos.pixels[:, 0]).contiguous()
    inside = plates[:, 3, 24:] > 0.5
    front, rear = inside & (inside.cumsum(1) <= 2), inside & (inside.flip(1).cumsum(1).flip(1) <= 2)
    plates[:, 0, 24:], plates[:, 1, 24:] = front, rear
    after = lose_rear_margin(plates, 1, np.random.default_rng(0))
    kept = after[:, :, 24:].sum(dim=(0, 2, 3)) / plates[:, :, 24:].sum(dim=(0, 2, 3))
    assert kept[0] > 0.8 and kept[1] < 0.3 and 0.95 < kept[3] <= 1
    assert torch.equal(after[:, :, :24], plates[:, :, :24])


@pytest.mark.parametrize("pinned", [0, 7, EACH * len(NAMES)])
def test_plates_pass_for_poor_photos_only_in_the_second_pass_on_one_mount(photos, pinned):
    photos = photos._replace(pinned=np.arange(len(photos.pinned)) < pinned)

    def both_passes(*settings):
        batches, random = batches_of(photos, NAMES, *settings), np.random.default_rng(0)
        for _ in range(2):
            yield batches.augment(batches.read(12, random), random, torch.device("cpu"))[0]
            batches.start_polishing()

    same = list(map(torch.equal, both_passes(), both_passes("poor_photos=0")))
    assert same == [True, 0 < pinned < len(photos.pinned)]


def test_a_cross_that_looks_like_its_parent_is_not_taught(photos):
    names = [*NAMES[:2], "lativitta x malleti", *NAMES[3:]]  # Those photos look like lativitta.
    taught = batches_of(photos, names).weights > 0
    assert taught[::EACH].tolist() == [True, True, False, True, True]


def test_a_cross_is_taught_though_half_of_it_looks_like_a_parent(photos):
    names = [*NAMES[:2], NAMES[4], *NAMES[3:]]  # The mimic's photos stand in for that half.
    assert batches_of(photos, names).weights.all()
