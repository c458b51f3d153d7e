import os

# Tests run two at a time, and never ask the hub or a package index for anything.
os.environ.update(PIP_NO_INDEX="1", PIP_FIND_LINKS="", PIP_CONFIG_FILE=os.devnull)
os.environ.update(OMP_NUM_THREADS="1", HF_HUB_OFFLINE="1")

import pytest
from hypothesis import settings

from hybridwing.plugins.loading import loaded_plugins

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def no_plugin_outlives_its_test():
    yield
    for plugin in loaded_plugins():
        plugin.unload()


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


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    from helpers import find_chromium

    if not find_chromium():
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_chromium())


@pytest.fixture
def page(browser):
    context = browser.new_context(offline=True)
    opened, errors = context.new_page(), []
    opened.on("pageerror", lambda error: errors.append(error))
    opened.on("request", lambda request: request.url.startswith("http") and errors.append(request))
    yield opened
    context.close()
    assert not errors
