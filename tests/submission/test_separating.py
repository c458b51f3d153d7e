"""Telling wings apart gives what SciPy gives, to the bit: stored runs know photos by their plates."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from hybridwing.wings import masks

SEEDS, SHARES = st.integers(0, 9999), st.sampled_from([0, 0.01, 0.3, 0.6, 0.9, 1])


def speckles(seed, share):
    random = np.random.default_rng(seed)
    return random.random(random.integers(1, 50, 2)) < share


@given(SEEDS, SHARES)
def test_tangled_shapes_are_numbered_in_reading_order(seed, share):
    mask = speckles(seed, share)
    shapes, sizes = masks.connected_components(mask)
    expected = ndimage.label(mask)[0]
    assert np.array_equal(shapes, expected)
    assert sizes.tolist() == [0, *np.bincount(expected.ravel())[1:]]


@given(SEEDS, SHARES, st.sampled_from([1, 3, 11]))
def test_growing_does_not_wrap_round_the_edges(seed, share, window):
    mask = speckles(seed, share).T
    assert np.array_equal(masks.dilate(mask, window), ndimage.maximum_filter(mask, window))


@given(SEEDS, st.integers(1, 12))
def test_a_pixel_joins_the_nearest_shape_even_in_a_tie(seed, reach):
    mask = speckles(seed, 0.02)
    mask[0, 0] = True
    shapes = ndimage.label(mask)[0]
    expected, (rows, columns) = ndimage.distance_transform_edt(~mask, return_indices=True)
    numbers, distances = masks.nearest_shapes(shapes, ~mask, reach)
    assert np.array_equal(distances.clip(max=reach), expected[~mask].clip(max=reach))
    near = distances < reach
    assert np.array_equal(numbers[near], shapes[rows, columns][~mask][near])


@given(SEEDS)
def test_each_soft_mask_is_eroded_by_itself(seed):
    random = np.random.default_rng(seed)
    soft = random.random((3, *random.integers(3, 20, 2)), np.float32)
    assert np.array_equal(
        masks.erode_soft(soft), ndimage.minimum_filter(soft, (1, 3, 3), mode="constant")
    )
