import json
import os
import socket
import subprocess
import sys

import numpy as np
import pytest

from helpers import ROOT, needs_posix
from hybridwing_train.data.sampling import balancing_weights, epoch_order
from tiny import species_folder

pytestmark = [needs_posix, pytest.mark.slow]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """What two real CPU processes did under `accelerate launch`."""
    folder = tmp_path_factory.mktemp("distributed")
    species_folder(folder / "species")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    # --multi_gpu only picks Accelerate's process launcher; with no GPU in sight, both use the CPU.
    launch = [
        sys.executable,
        "-m",
        "accelerate.commands.launch",
        "--multi_gpu",
        "--num_processes",
        "2",
    ]
    launch += ["--main_process_ip", "127.0.0.1", "--main_process_port", str(port)]
    loopback = "lo" if sys.platform == "linux" else "lo0"
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": "", "GLOO_SOCKET_IFNAME": loopback}
    subprocess.run(
        [*launch, ROOT / "tests/two_processes.py", folder], check=True, env=environment, timeout=500
    )
    return folder


@pytest.fixture(scope="module")
def ranks(folder):
    return [json.loads((folder / f"{rank}.json").read_text()) for rank in (0, 1)]


def test_the_ranks_share_one_weighted_sample(ranks):
    assert [rank["processes"] for rank in ranks] == [2, 2]
    together = np.hstack([rank["drawn"] for rank in ranks]).ravel()
    assert np.array_equal(
        together, epoch_order(400, balancing_weights(np.repeat([0, 1], [380, 20])), 0, 0)
    )
    assert all(
        np.mean(np.array(rank["drawn"]) >= 380) == pytest.approx(0.5, abs=0.1) for rank in ranks
    )


def test_each_validation_photo_counts_once(ranks, folder):
    assert (
        ranks[0]["validated"] + ranks[1]["validated"]
        == ranks[0]["gathered"]
        == ranks[1]["gathered"]
        == list(range(67))
    )
    assert json.loads((folder / "species-run/metrics.json").read_text())["photos"] == 6


def test_one_rank_writes(ranks):
    assert [rank["saves"] for rank in ranks] == [3, 0]


def test_a_resumed_run_ends_with_the_same_weights(ranks, folder):
    assert ranks[0]["stopped"]
    whole, resumed = (
        (folder / name / "model/weights.safetensors").read_bytes() for name in ("whole", "resumed")
    )
    assert whole == resumed
