# SPDX-License-Identifier: MIT
"""Windows on volumes at sizes that do not fit in SRAM, and with attributes that make no sense."""

import random

import numpy as np
import pytest
from every_device import assert_on_every_device, run
from numpy.lib.stride_tricks import sliding_window_view

import npu_stack as npu


def uniform(*shape):
    return np.random.default_rng(shape).uniform(0, 1, shape).astype("f")


def cubes(x, side):
    return sliding_window_view(x.astype("d"), [side] * 3, (2, 3, 4))


def test_a_large_volume_is_convolved_with_one_product_for_each_tap():
    x, weights = uniform(2, 70, 5, 12, 13), uniform(9, 70, 3, 3, 3)
    expected = np.tensordot(cubes(x, 3), weights, ([1, 5, 6, 7], [1, 2, 3, 4]))
    graph = npu.Graph()
    inputs = [graph.add_tensor(x.shape, role=npu.Role.INPUT), graph.add_constant(weights)]
    graph.add_output(*graph.apply("convolution", inputs))
    model = npu.Model(graph.compile(), "sim:sram=2M")
    np.testing.assert_allclose(model(x)[0], np.moveaxis(expected, -1, 1), rtol=1e-4)
    assert model.device.counters().macs == expected.size * weights[0].size


@pytest.mark.parametrize("dilation", [1, 2])
@pytest.mark.parametrize(("kind", "pool"), [("max_pool", np.max), ("average_pool", np.mean)])
def test_a_large_volume_is_pooled(kind, pool, dilation):
    x = uniform(1, 5, 9, 30, 31)
    taps = cubes(x, 2 * dilation + 1)[..., ::dilation, ::dilation, ::dilation]
    attributes = {"window": [3] * 3, "dilations": [dilation] * 3}
    assert_on_every_device(kind, [x], attributes, pool(taps, (5, 6, 7)))


def test_a_window_beyond_the_engines_limit_keeps_its_mean():
    x = uniform(1, 2, 200_000) + 100
    expected = x.reshape(1, 2, 2, -1).mean(-1, "d")
    np.testing.assert_allclose(run("average_pool", [x], {"size": [2]}), expected, rtol=1e-5)


def test_a_box_of_many_pixels_and_channels_is_pooled_on_the_smallest_device():
    x = uniform(1, 300, 20, 40)
    graph, device = npu.Graph(), npu.Device("sim:sram=64K,cores=3,check=on")
    inputs = [graph.add_tensor(x.shape, role=npu.Role.INPUT)]
    inputs += map(graph.add_constant, [np.float32([[-(2**24), 0, 2**24, 19]]), np.array([0])])
    for result in graph.apply("roi_pool", inputs, {"size": [1, 1]}):
        graph.add_output(result)
    values, indices = npu.Model(graph.compile(device), device)(x)
    np.testing.assert_array_equal(values.ravel(), x.reshape(300, -1).max(1))
    np.testing.assert_array_equal(indices.ravel(), x.reshape(300, -1).argmax(1))


SLIDING = ["strides", "dilations", "padding"]
POOLING = ["window", "size", *SLIDING]
# The number of inputs that are like pictures, and the attributes with values for each axis.
KINDS = {
    "average_pool": (1, POOLING),
    "columns_to_image": (1, POOLING),
    "convolution": (2, SLIDING),
    "deformable_convolution": (3, SLIDING),
    "image_to_columns": (1, ["window", *SLIDING]),
    "max_pool": (1, POOLING),
    "max_pool_indices": (1, POOLING),
    "resample": (1, ["positions"]),
    "transposed_convolution": (2, ["size", *SLIDING]),
}
EXTREMES = [0, -1, 40_000, 2**31 - 1, 2**32, 2**63 - 1, -(2**63)]


@pytest.mark.parametrize("kind", KINDS)
def test_a_node_with_wild_attributes_runs_or_gives_a_reason(kind):
    r, ran = random.Random(kind), 0
    count, names = KINDS[kind]
    for _ in range(400):
        axes = 2 if kind == "deformable_convolution" else r.randint(1, 3)
        rank = 3 if kind == "columns_to_image" else axes + 2
        dtype = r.choice(["f"] * 6 + ["e", "b", "i", "?"])
        inputs = [
            np.ones([r.choice([1] * 12 + [2] * 4 + [5, 0]) for _ in range(rank)], dtype)
            for _ in range(count)
        ]
        if count == 3:
            taps = 2 * inputs[1][:1, :1].size
            inputs[2] = np.ones((len(inputs[0]), taps, *inputs[0].shape[2:]), dtype)
        attributes = {"axis": r.randrange(rank)} if kind == "resample" else {}
        for name in (name for name in names if r.random() < 0.7):
            values = [int(name != "padding")] * 12 + [2, 3, r.choice(EXTREMES)]
            attributes[name] = r.choices(values, k=axes * (2 if name == "padding" else 1))
        graph = npu.Graph()
        ids = [graph.add_tensor(x.shape, x.dtype, npu.Role.INPUT) for x in inputs]
        try:
            (result,) = graph.apply(kind, ids, attributes)
        except npu.Error as error:
            assert error.status in (npu.Status.INVALID_ARGUMENT, npu.Status.UNSUPPORTED), error
            continue
        shape = graph.tensor(result).shape
        graph.add_output(result)
        is_small = max(np.max(values) for values in [0, *attributes.values()]) < 40_000
        if is_small and ran < 40 and not any(node.reason for node in graph.placement()):
            assert npu.Model(graph.compile(), "sim")(*inputs)[0].shape == shape
            ran += 1
    assert ran > 0
