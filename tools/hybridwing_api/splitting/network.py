"""The drawer finder's network, and what its maps mean."""

import functools
from pathlib import Path

import torch
from safetensors.torch import load_file

from hybridwing.runtime.speedups import fold_batch_norm
from hybridwing.wings.networks import Segmenter

WEIGHTS = Path(__file__).with_name("drawer_finder.safetensors")
# Whether a pixel is a specimen's; whether it is one's centre; and the way from it to that centre.
MAPS = SPECIMEN, CENTRE, DOWN, ACROSS = range(4)
STEP = 16  # DOWN and ACROSS count in steps of this many pixels.
# It marks a centre in full between the middle two wingspans, in pixels, and not at all beyond the
# outer two. The middle two are over a factor of 2 apart, so halving a photo passes no specimen by.
SPANS = 26, 44, 100, 150


@functools.cache
def load_network() -> Segmenter:
    """This release's, ready to run."""
    network = Segmenter(len(MAPS))
    network.load_state_dict(load_file(WEIGHTS))
    fold_batch_norm(network.eval())
    return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
