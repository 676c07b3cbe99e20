# SPDX-License-Identifier: MIT
"""NumPy's results for the composites that sample pictures, in the form of composite_cases.py."""

import numpy as np
from composite_cases import case, normal
from numpy.lib.stride_tricks import sliding_window_view


@case
def affine_grid(random):
    (theta,) = normal(random, (2, 2, 3))
    across, down = np.meshgrid(np.linspace(-1, 1, 5), np.linspace(-1, 1, 3))
    points = np.stack([across, down, np.ones_like(down)], -1)
    return [theta], {"size": [3, 5], "align_corners": 1}, np.einsum("hwk,nik->nhwi", points, theta)


@case
def columns_to_image(random):
    (x,) = normal(random, (2, 6, 4))
    expected = np.zeros((2, 2, 13))
    for tap in range(3):
        expected[..., 3 * tap : 3 * tap + 7 : 2] += x[:, tap::3]
    return [x], {"size": [13], "window": [3], "strides": [2], "dilations": [3]}, expected


@case
def deformable_convolution(random):
    """Half a pixel down and one across, which leaves the last column's second tap outside."""
    x, weights = normal(random, (1, 3, 5, 6), (4, 3, 1, 2))
    offsets = np.float32([0.5, 1, 0.5, 1]).reshape(1, 4, 1, 1) * np.ones((5, 5), "f")
    whole = np.pad(x, [(0, 0), (0, 0), (0, 1), (0, 1)])
    moved = (whole[:, :, :-1, 1:] + whole[:, :, 1:, 1:]) / 2
    expected = np.einsum("nchwij,ocij->nohw", sliding_window_view(moved, (1, 2), (2, 3)), weights)
    return [x, weights, offsets], {}, expected


@case
def image_to_columns(random):
    (x,) = normal(random, (2, 3, 5, 6))
    windows = sliding_window_view(x, (2, 3), (2, 3))[:, :, ::2]
    expected = windows.transpose(0, 1, 4, 5, 2, 3).reshape(2, 18, -1)
    return [x], {"window": [2, 3], "strides": [2, 1]}, expected


@case
def max_pool_indices(random):
    (x,) = normal(random, (2, 3, 11))
    taps = sliding_window_view(x, 5, 2)[..., ::2]
    return [x], {"window": [3], "dilations": [2]}, np.arange(7) + 2 * taps.argmax(-1)


@case
def resample(random):
    (x,) = normal(random, (3, 7))
    places = np.array([-0.5, 0, 2.25, 5.875, 6.5])
    expected = np.array([np.interp(places, np.arange(7), row) for row in x])
    return [x], {"axis": 1, "positions": [int(place * 2**32) for place in places]}, expected


@case
def roi_pool(random):
    (x,) = normal(random, (2, 3, 6, 8))
    bins = x[1, :, 1:5, 2:8].reshape(3, 2, 2, 2, 3).swapaxes(2, 3).reshape(1, 3, 2, 2, 6)
    row, column = np.divmod(bins.argmax(-1), 3)
    places = (1 + row + np.array([[0], [2]])) * 8 + 2 + column + np.array([0, 3])
    inputs = [x, np.float32([[4, 2, 14, 8]]), np.array([1])]
    return inputs, {"size": [2, 2], "scale": 0.5}, (bins.max(-1), places.astype(np.int32))
