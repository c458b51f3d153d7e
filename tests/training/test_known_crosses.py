from dataclasses import replace

import pytest
import torch

import hybridwing_samples as samples
from hybridwing.networks.cross_likeness import CrossLikeness
from hybridwing.photos.reading import Photo
from hybridwing.photos.views import Batch
from hybridwing.saved.models import load_model
from hybridwing_collection.labels import Label
from hybridwing_train.trainers.wings.known_crosses import known_crosses
from tiny import QUICK, TINY_TIMM, train_sample

pytestmark = pytest.mark.slow


def test_a_cross_is_known_by_the_parents_that_have_pure_photos():
    ancestries = [("a",), ("b",), ("c",)], [("a", "b"), ("b", "z"), ("y", "z"), ()]
    labels = [Label("", bool(hybrid), each) for hybrid in (0, 1) for each in ancestries[hybrid]]
    assert known_crosses(labels) == (["a x b", "b x z"], ["a", "b"])
    assert known_crosses(labels[:3]) == ([], [])


@pytest.mark.parametrize("seed", range(3))
def test_likeness_tells_a_cross_from_its_parents_on_the_scale_of_the_evidence(seed):
    torch.manual_seed(seed)
    first, second = torch.randn(2, 40)
    centres = torch.stack([first, second, torch.cat([first[:20], second[20:]])])
    kinds = torch.arange(90) % 3
    taught, unseen = 100 * (centres[kinds] + 0.3 * torch.randn(2, 90, 40))
    likeness, evidence = CrossLikeness(40, parents=2, crosses=1), 5 * torch.randn(90)
    assert not likeness(unseen).any()

    likeness.fit(taught, evidence, kinds == torch.arange(3)[:, None], weight=0.5)
    assert torch.equal(likeness(unseen) > 0, kinds == 2)
    assert float(likeness(taught).std() / evidence.std()) == pytest.approx(0.5, abs=1e-3)


def test_only_photos_named_as_a_parent_need_more_evidence():
    method = load_model("challenge", "hybrid").method
    batch = Batch.of([method.prepare(Photo(path)) for path in sorted(samples.VAL.glob("*.jpg"))])
    shipped = method.predict(batch)
    names = [method.classes[best] for best in shipped.probabilities.argmax(dim=1)]
    is_parent = torch.tensor([name in ("lativitta", "notabilis") for name in names])
    assert is_parent.any() and not is_parent.all()

    method.settings = replace(method.settings, parent_margin=0.0)
    lost = method.predict(batch).evidence - shipped.evidence
    assert torch.allclose(lost, 1.5 * is_parent.double(), atol=1e-5)
    method.likeness = None
    assert torch.equal(method.predict(batch).evidence == shipped.evidence, ~is_parent)


def test_training_takes_the_parents_from_the_hybrids_that_it_learns(tmp_path):
    def train(name, *settings):
        train_sample(tmp_path / name, "wings-cpu", *TINY_TIMM, *QUICK, *settings)
        return load_model(tmp_path / name, "hybrid").method

    method = train("all")
    assert method.settings.cross_parents == ["lativitta", "notabilis"]
    assert method.settings.parent_margin == 1.5 and method.likeness.scale > 0
    assert train("unseen", "withhold_hybrids=true").likeness is None
