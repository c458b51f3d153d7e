"""A GPU that fails costs nothing but time. There is none here, so each failure is staged."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from accelerate import Accelerator, PartialState
from accelerate.state import AcceleratorState
from PIL import Image
from typer.testing import CliRunner

import hybridwing_samples as samples
from helpers import ROOT, read_rows, set_options
from hybridwing import Detector, Model
from hybridwing.errors import HybridwingError
from hybridwing.runtime import devices
from hybridwing.runtime.parallel import map_photos
from hybridwing_cli.main import app
from hybridwing_train.engine import loop
from tiny import QUICK, SMALL_HEAD, TINY_TIMM, species_folder, train_sample

pytestmark = pytest.mark.slow

SMALL = [*TINY_TIMM, *QUICK, SMALL_HEAD, "precision=no"]
PHOTOS = sorted(samples.VAL.iterdir())[:9]
SPECIES_MODEL = ROOT / "tests/format_1/species"


@pytest.fixture
def unsupported_card(monkeypatch):
    ones = torch.ones

    def fail_on_cuda(*size, device=None, **options):
        if device == "cuda":
            raise RuntimeError("CUDA error: no kernel image is available\nCompile with ...")
        return ones(*size, device=device, **options)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", fail_on_cuda)


def scores(detector):
    return [verdict.score for verdict in detector.screen(PHOTOS)]


def test_an_unsupported_card_leaves_the_work_to_the_cpu(
    tmp_path, detector, unsupported_card, caplog
):
    assert scores(Detector.load("challenge")) == pytest.approx(scores(detector), abs=1e-3)
    assert train_sample(tmp_path, "paper-cpu", *SMALL).exists()
    said = "The cuda device failed (CUDA error: no kernel image is available); carrying on with the CPU."
    assert caplog.messages.count(said) == 2


@pytest.mark.parametrize("name", ["challenge", "collections"])
def test_a_failure_in_mid_run_costs_no_photo_its_score(monkeypatch, caplog, name):
    expected = scores(Detector.load(name, device="cpu"))
    # Weights can be moved to this device, but nothing comes back from it.
    monkeypatch.setattr(devices, "choose_device", lambda wanted: torch.device("meta"))
    detector = Detector.load(name)
    assert detector.device.type == "meta"
    assert scores(detector) == expected and detector.device.type == "cpu"
    assert caplog.text.count("carrying on with the CPU") == 1


def test_nor_in_the_zip(monkeypatch, detector):
    monkeypatch.setattr(devices, "choose_device", lambda wanted: torch.device("meta"))
    model = Model()
    model.load()
    expected = detector.predict(PHOTOS[0]).score
    assert model.predict(Image.open(PHOTOS[0])) == pytest.approx(expected, abs=1e-3)


def test_mps_is_used_only_when_asked_for(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert Detector.load("challenge").device.type == "cpu"
    train_sample(tmp_path, "paper-cpu", *SMALL)
    assert PartialState().device.type == "cpu" and "mps" not in caplog.text
    assert devices.present_device("mps") == "mps"


@pytest.mark.parametrize(
    ("device", "cause"), [("cuda", "finds no cuda device"), ("gpu", "unknown device 'gpu'.*cuda")]
)
def test_every_command_takes_a_device(tmp_path, monkeypatch, device, cause):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    species, tiny = species_folder(tmp_path / "species"), set_options(TINY_TIMM)
    for number, command in enumerate(
        [
            ["train", samples.TRAIN_TABLE, samples.TRAIN, *tiny],
            ["crossval", samples.TRAIN_TABLE, samples.TRAIN, *tiny],
            ["species", "train", species, *tiny, "--set", "min_photos=5"],
            ["species", "evaluate", SPECIES_MODEL, species],
            ["species", "predict", species, "--model", SPECIES_MODEL],
        ]
    ):
        arguments = map(str, [*command, "--out", tmp_path / str(number), "--device", device])
        with pytest.raises(HybridwingError, match=cause):
            CliRunner().invoke(app, list(arguments), catch_exceptions=False)


def fail_after_the_first_checkpoint(monkeypatch, message):
    save = loop._save

    def save_and_fail(state, checkpoint):
        state["history"][0]["loss"] = 123.0  # A run that began again would not log this.
        save(state, checkpoint)
        monkeypatch.setattr(loop, "_save", save)
        PartialState().device = AcceleratorState().device = torch.device("cuda")
        raise RuntimeError(message)

    monkeypatch.setattr(loop, "_save", save_and_fail)


def test_training_carries_on_from_its_checkpoint_with_the_cpu(tmp_path, monkeypatch, caplog):
    fail_after_the_first_checkpoint(monkeypatch, "CUDA error: unspecified launch failure")
    assert train_sample(tmp_path, "paper-cpu", *SMALL, force=True).exists()
    assert [float(row["loss"]) == 123 for row in read_rows(tmp_path / "log.csv")] == [True, False]
    assert "unspecified launch failure); carrying on with the CPU" in caplog.text


def test_a_gpu_that_is_only_full_stops_training_with_advice(tmp_path, monkeypatch):
    fail_after_the_first_checkpoint(monkeypatch, "CUDA out of memory. Tried to allocate 2 GiB")
    with pytest.raises(HybridwingError, match="out of memory.*accumulation.*--device cpu"):
        train_sample(tmp_path, "paper-cpu", *SMALL)
    assert train_sample(tmp_path, "paper-cpu", *SMALL, resume=True, device="cpu").exists()


@pytest.mark.parametrize("began_in_fp16", [True, False])
def test_a_run_resumes_with_or_without_fp16(tmp_path, monkeypatch, began_in_fp16):
    """What fp16 adds to a checkpoint is the state of a gradient scaler."""
    begin, save = Accelerator.__init__, loop._save
    has_scaler = [began_in_fp16, not began_in_fp16]

    def with_scaler(self, **options):
        begin(self, **options)
        self.scaler = torch.amp.GradScaler("cpu") if has_scaler.pop(0) else None

    def save_and_stop(*arguments):
        save(*arguments)
        monkeypatch.setattr(loop, "_save", save)
        raise KeyboardInterrupt

    monkeypatch.setattr(Accelerator, "__init__", with_scaler)
    monkeypatch.setattr(loop, "_save", save_and_stop)
    settings = [*SMALL, "precision=fp16"]
    with pytest.raises(KeyboardInterrupt):
        train_sample(tmp_path, "paper-cpu", *settings)
    assert ("scaler" in torch.load(tmp_path / "checkpoint.pt")) == began_in_fp16
    train_sample(tmp_path, "paper-cpu", *settings, resume=True)
    assert len(read_rows(tmp_path / "log.csv")) == 2


@pytest.fixture
def two_threads():
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(1)


def thread_counts():
    """torch's, here and in a new thread."""
    with ThreadPoolExecutor(1) as pool:
        return torch.get_num_threads(), pool.submit(torch.get_num_threads).result()


def test_overlapping_screenings_leave_torchs_threads_as_they_were(detector, two_threads):
    first, abandoned = detector.screen(PHOTOS), detector.screen(PHOTOS)
    next(first), next(abandoned)
    assert thread_counts() == (2, 2)
    with ThreadPoolExecutor(3) as pool:
        assert all(pool.map(scores, [detector] * 3))
    assert len(list(first)) == len(PHOTOS) - 1
    del abandoned
    assert thread_counts() == (2, 2)


def test_each_photo_gets_one_core(two_threads):
    both = threading.Barrier(2, timeout=30)

    def work(_):
        both.wait()
        return torch.get_num_threads()

    assert list(map_photos(work, range(4))) == [1] * 4
