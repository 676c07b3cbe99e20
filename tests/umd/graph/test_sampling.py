# SPDX-License-Identifier: MIT
"""Grid sampling and ROI align against NumPy, at sizes that do not fit in SRAM."""

import numpy as np
import pytest
from every_device import assert_on_every_device, run
from sampling_reference import grid_sample, roi_align

import npu_stack as npu

MODES = ["linear", "nearest", "cubic"]
OUTSIDE = ["zeros", "border", "reflection"]


def uniform(low, high, *shape):
    return np.random.default_rng(shape).uniform(low, high, shape).astype("f")


@pytest.mark.parametrize("size", [(5, 7), (1, 2), (3, 4, 5)])
@pytest.mark.parametrize("align_corners", [0, 1])
@pytest.mark.parametrize("outside", OUTSIDE)
@pytest.mark.parametrize("mode", MODES)
def test_each_way_of_sampling_a_grid(mode, outside, align_corners, size):
    inputs = [uniform(-1, 1, 2, 3, *size), uniform(-4, 4, 2, *[7] * len(size), len(size))]
    attributes = {"mode": mode, "outside": outside, "align_corners": align_corners}
    ours = run("grid_sample", inputs, attributes, "sim:check=on")
    np.testing.assert_allclose(ours, grid_sample(*inputs, **attributes), rtol=0, atol=1e-5)


@pytest.mark.parametrize(
    ("shape", "points", "mode"),
    [
        ((2, 3, 20, 4000), (70, 131), "linear"),
        ((1, 13_003, 3, 4), (3, 2), "cubic"),
        ((1, 40_000, 2, 2), (1, 1), "linear"),
        ((700, 9, 4, 4), (1, 3), "nearest"),
        ((1, 40, 20, 30, 10), (9, 10, 11), "linear"),
    ],
)
def test_a_large_grid_sample(shape, points, mode):
    inputs = [uniform(-1, 1, *shape), uniform(-1.1, 1.1, shape[0], *points, len(points))]
    assert_on_every_device("grid_sample", inputs, {"mode": mode}, grid_sample(*inputs, mode))


@pytest.mark.parametrize("channels", [1, 9])
@pytest.mark.parametrize("mode", MODES)
def test_padding_leaves_infinities_alone(mode, channels):
    x = np.zeros((1, channels, 4, 4), "f")
    x[..., 0, 0] = np.inf
    grid = np.float32([[[[-0.9, -0.9], [5, 5], [0.99, 0.99]]]])
    assert (
        run("grid_sample", [x, grid], {"mode": mode})[0, :, 0].tolist()
        == [[np.inf, 0, 0]] * channels
    )


@pytest.mark.parametrize("pad_positions", [0, 1])
@pytest.mark.parametrize("outside", OUTSIDE)
@pytest.mark.parametrize("mode", MODES)
def test_wild_coordinates_stay_within_their_picture(mode, outside, pad_positions):
    wild = np.float32([np.nan, np.inf, -np.inf, 3e38, -3e38, 1e19, -1e19, 2**31, -(2**29), 7e8])
    grid = np.stack([np.stack(np.meshgrid(wild, wild), -1)] * 3)
    x = np.broadcast_to(np.float32([1, 2, 4])[:, None, None, None], (3, 1, 3, 4)).copy()
    attributes = {"mode": mode, "outside": outside, "pad_positions": pad_positions}
    ours = run("grid_sample", [x, grid], attributes | {"not_finite": "beyond"}, "sim:check=on")
    assert np.all(ours == x[..., :1, :1] * (outside != "zeros"))


@pytest.mark.parametrize(
    ("shape", "count", "attributes"),
    [
        ((2, 64, 50, 60), 60, {"size": [7, 7], "sampling_ratio": 2, "half_pixel": 1}),
        ((3, 2, 40, 30), 300, {"size": [2, 3], "scale": 0.3}),
        ((1, 20_003, 4, 5), 2, {"size": [2, 2], "half_pixel": 1}),
        ((1, 1, 9, 9), 1, {"size": [150, 120]}),
        ((1, 3, 9, 9), 5, {"size": [1, 2], "sampling_ratio": 40, "half_pixel": 1}),
    ],
)
def test_a_large_roi_align(shape, count, attributes):
    boxes = uniform(-0.2, 1.2, count, 4) * shape[2] / np.float32(attributes.get("scale", 1))
    boxes[0] = [0.3, 0.1, shape[3], shape[2] - 1]
    inputs = [uniform(-1, 1, *shape), boxes, np.arange(count) % shape[0]]
    assert_on_every_device("roi_align", inputs, attributes, roi_align(*inputs, **attributes))


def test_the_mean_of_a_large_bin_does_not_drift():
    x = np.full((1, 1, 1000, 1000), 0.7, "f")
    ours = run("roi_align", [x, np.float32([[0, 0, 999, 999]]), np.int32([0])], {})
    np.testing.assert_allclose(ours, 0.7, rtol=1e-5)


def test_a_vast_box_takes_only_the_time_of_its_picture():
    inputs = [uniform(1, 2, 1, 2, 9, 9), np.float32([[-1e6, -2e6, 3e6, 1e6]]), np.int32([0])]
    expected = roi_align(*inputs, [3, 2])
    assert expected.any()
    assert_on_every_device("roi_align", inputs, {"size": [3, 2]}, expected)


@pytest.mark.parametrize("corner", [np.nan, np.inf, -3e38, 1e12])
def test_an_absurd_box_fails_the_run_unless_its_samples_are_counted(corner):
    inputs = [np.ones((1, 1, 4, 4), "f"), np.float32([[corner, 0, 3, 3]]), np.int32([0])]
    with pytest.raises(npu.Error, match="a box has a corner that is NaN or more than"):
        run("roi_align", inputs, {})
    assert run("roi_align", inputs, {"sampling_ratio": 2}, "sim:check=on").item() == 0


@pytest.mark.parametrize("index", [-1, 2, 2**32])
def test_a_bad_batch_index_fails_the_run(index):
    inputs = [np.ones((2, 1, 4, 4), "f"), np.ones((2, 4), "f"), np.int64([1, index])]
    with pytest.raises(npu.Error, match="batch index is out of range"):
        run("roi_align", inputs, {})


def test_no_boxes_and_no_points_give_empty_results():
    x = np.ones((1, 2, 4, 4), "f")
    assert run("roi_align", [x, np.ones((0, 4), "f"), np.int64([])], {}).shape == (0, 2, 1, 1)
    assert run("grid_sample", [x, np.ones((1, 0, 3, 2), "f")], {}).shape == (1, 2, 0, 3)


def test_half_precision_is_rounded_once():
    inputs = [uniform(-1, 1, 1, 2, 40, 50).astype("e"), uniform(-1, 1, 1, 9, 9, 2).astype("e")]
    ours = run("grid_sample", inputs, {})
    assert ours.dtype == np.float16
    np.testing.assert_allclose(ours, grid_sample(*map(np.float32, inputs)), 2**-11, 1e-6)
