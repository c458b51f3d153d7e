import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.optimize import linear_sum_assignment

from hybridwing.wings import masks
from hybridwing.wings.finder import _assign_kinds


@given(st.integers(0, 9999))
def test_the_quick_operations_agree_with_the_general_ones(seed):
    random = np.random.default_rng(seed)
    levels = ndimage.gaussian_filter(random.normal(size=random.integers(12, 40, 2)), 2)
    mask = levels >= np.quantile(levels, random.random())
    assert np.array_equal(masks.dilate(mask, 5), ndimage.maximum_filter(mask, 5))
    assert np.array_equal(masks.erode(mask, 2), ndimage.binary_erosion(mask, iterations=2))
    assert masks.bounds(mask) == ndimage.find_objects(mask.astype(int))[0]
    assert masks.centre(mask) == pytest.approx(ndimage.center_of_mass(mask))
    assert masks.quantile(levels, 0.65) == pytest.approx(np.quantile(levels, 0.65, axis=1))
    shapes, sizes = masks.connected_components(mask)
    assert np.array_equal(shapes, ndimage.label(mask)[0])
    assert sizes.tolist() == [0, *np.bincount(shapes.ravel())[1:]]


@given(st.integers(0, 12), st.integers(0, 9999))
def test_shapes_are_assigned_to_kinds_as_well_as_they_can_be(count, seed):
    gains = np.random.default_rng(seed).random((count, 2))
    shapes, slots = linear_sum_assignment(gains.repeat(2, axis=1), maximize=True)
    best = np.full(count, -1)
    best[shapes] = slots // 2
    assert np.array_equal(_assign_kinds(gains), best)
