# SPDX-License-Identifier: MIT
"""Resize and Upsample in every mode, over many pairs of sizes.

NPU_RESIZE_PAIRS sets how many pairs each mode gets, besides those with ties.
"""

import os

import numpy as np
import pytest
from onnx_support import assert_close, both_ways, floats, model_for, on_cpu
from random_nodes import ROUNDINGS, TRANSFORMATIONS

COUNT = int(os.environ.get("NPU_RESIZE_PAIRS", "60"))
# Each has a position between two pixels, which fp32 misses by a little.
TIES = [(20, 26), (24, 100), (20, 6), (112, 8)]
PAIRS_IN_A_MODEL = 100


def resizings(call, picture, opset, by_scale):
    """Models with a node for each pair of sizes, and their inputs."""
    random = np.random.default_rng(list(call.encode()))
    pairs = [*TIES, (3, 10), (7, 1), (1, 5), (16, 32), (1920, 1080), (4001, 3333)]
    pairs += random.integers(1, 130, (COUNT, 2)).tolist()
    for start in range(0, len(pairs), PAIRS_IN_A_MODEL):
        nodes, feed, constants = [], {}, {}
        for i, (old, new) in enumerate(pairs[start : start + PAIRS_IN_A_MODEL]):
            scale = random.choice([new, new + 0.4]) / old
            scale = max(scale, 1 / scale) if opset < 10 else scale
            feed[f"x{i}"] = picture(old)
            constants[f"s{i}"] = np.float32([1, 1, 1, scale]) if by_scale else [1, 1, 1, new]
            nodes.append(f"y{i} = " + call.format(f"x{i}", f"s{i}"))
        outputs = [f"y{i}" for i in range(len(nodes))]
        yield model_for("\n".join(nodes), feed, opset, outputs, **constants), feed


def assert_same_pixels(call, opset, by_scale, capfd):
    def picture(width):
        return np.arange(width, dtype=np.float32).reshape(1, 1, 1, width)

    for model, feed in resizings(call, picture, opset, by_scale):
        expected = on_cpu(model, feed)
        for results in both_ways(model, feed, capfd):
            for ours, theirs in zip(results, expected, strict=True):
                np.testing.assert_array_equal(ours, theirs, strict=True)


def call_of(mode, transformation, by_scale, more=""):
    settings = f'mode = "{mode}", coordinate_transformation_mode = "{transformation}"{more}'
    return f"Resize <{settings}> ({{}}, , {'' if by_scale else ', '}{{}})"


WAYS = [(each, by_scale) for each in TRANSFORMATIONS for by_scale in (False, True)]


@pytest.mark.parametrize("rounding", ROUNDINGS)
@pytest.mark.parametrize(("transformation", "by_scale"), WAYS)
def test_nearest_picks_the_cpus_pixels(transformation, by_scale, rounding, capfd):
    call = call_of("nearest", transformation, by_scale, f', nearest_mode = "{rounding}"')
    assert_same_pixels(call, 21, by_scale, capfd)


@pytest.mark.parametrize(("call", "opset"), [("Upsample({}, {})", 9), ("Resize({}, {})", 10)])
def test_older_opsets_pick_the_cpus_pixels(call, opset, capfd):
    assert_same_pixels(call, opset, True, capfd)


@pytest.mark.parametrize("mode", ["linear", "cubic"])
@pytest.mark.parametrize(("transformation", "by_scale"), WAYS)
def test_interpolated_noise_is_the_cpus(transformation, by_scale, mode, capfd):
    call = call_of(mode, transformation, by_scale)
    for model, feed in resizings(call, lambda width: floats(1, 1, 1, width), 21, by_scale):
        expected = on_cpu(model, feed)
        for results in both_ways(model, feed, capfd):
            assert_close(results, expected)


@pytest.mark.parametrize(("transformation", "by_scale"), WAYS)
def test_shrinking_samples_exactly_where_the_cpu_does(transformation, by_scale, capfd):
    """A ramp through zero at the one position that is sampled shows any error in that position."""
    nodes, feed, constants = [], {}, {}
    for old in range(3, 130, 2):
        ramp = np.arange(old, dtype=np.float32) - old // 2
        feed[f"x{old}"] = ramp.reshape(1, 1, 1, old)
        scale = np.nextafter(np.float32(1 / old), np.float32(1))
        constants[f"s{old}"] = np.float32([1, 1, 1, scale]) if by_scale else [1, 1, 1, 1]
        call = call_of("linear", transformation, by_scale)
        nodes.append(f"y{old} = " + call.format(f"x{old}", f"s{old}"))
    model = model_for("\n".join(nodes), feed, 21, [f"y{name[1:]}" for name in feed], **constants)
    expected = on_cpu(model, feed)
    for results in both_ways(model, feed, capfd):
        assert_close(results, expected)
