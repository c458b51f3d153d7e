import os

# Tests run two at a time, and never ask the hub or a package index for anything.
os.environ.update(PIP_NO_INDEX="1", PIP_FIND_LINKS="", PIP_CONFIG_FILE=os.devnull)
os.environ.update(OMP_NUM_THREADS="1", HF_HUB_OFFLINE="1")

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def detector():
    from hybridwing import Detector

    return Detector.load("challenge")


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    from tiny import train_tiny

    return train_tiny("timm", tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="session")
def drawn():
    """A drawn hybrid, 1080 x 720."""
    import numpy as np

    from hybridwing_samples.draw import pattern_of
    from hybridwing_samples.wings import draw_specimen

    return draw_specimen(
        pattern_of("lativitta x notabilis"), np.random.default_rng(3), (185, 185, 185)
    )
