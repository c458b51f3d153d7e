import copy

import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from hybridwing_train.engine.muon import Muon, orthogonalise


@given(st.integers(0, 999), st.floats(1e-3, 1e3))
def test_a_step_keeps_the_gradients_directions_and_evens_out_their_lengths(seed, scale):
    generator = torch.Generator().manual_seed(seed)
    left, _, right = torch.linalg.svd(torch.randn(8, 36, generator=generator), full_matrices=False)
    lengths = torch.linspace(1, 0.05, 8)
    evened = left.T @ orthogonalise(scale * (left * lengths) @ right) @ right.T
    assert torch.allclose(evened, evened.diagonal().diag(), atol=1e-3)
    assert evened.diagonal().min() > 0.6 and evened.diagonal().max() < 1.25


def test_every_weight_learns_and_a_restored_optimiser_takes_the_same_steps():
    torch.manual_seed(0)
    network = nn.Sequential(nn.Conv2d(3, 8, 3), nn.ReLU(), nn.Conv2d(8, 4, 3))
    start, images = copy.deepcopy(network), torch.rand(4, 3, 8, 8)

    def learn(network, optimiser):
        for _ in range(10):
            optimiser.zero_grad()
            loss = (network(images) - 1).square().mean()
            loss.backward()
            optimiser.step()
        return loss.item()

    optimiser = Muon(network.parameters(), 4e-3)
    halfway = learn(network, optimiser)
    twin = copy.deepcopy(network)
    restored = Muon(twin.parameters(), 4e-3)
    restored.load_state_dict(copy.deepcopy(optimiser.state_dict()))
    assert learn(network, optimiser) == learn(twin, restored) < halfway
    assert not any(map(torch.equal, start.parameters(), network.parameters()))
    assert optimiser.state[network[2].weight].keys() == {"step", "momentum"}
