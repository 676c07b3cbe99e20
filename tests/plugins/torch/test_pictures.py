# SPDX-License-Identifier: MIT
"""Seeded random layers on signals, pictures and volumes give the CPU's results, with no fallback.

NPU_RANDOM_LAYERS sets how many of each kind are tried.
"""

import functools
import math
import os
import random

import pytest
import torch
from differential import assert_alike, assert_as_on_the_cpu, difference
from torch import nn
from torch.nn import functional as F
from torch.utils._pytree import tree_leaves
from torchvision import ops
from torchvision.models.video import resnet

COUNT = int(os.environ.get("NPU_RANDOM_LAYERS", "12"))
LAYERS = {}


def layer(function):
    """It takes a source of random numbers, and gives a function and its tensors."""
    LAYERS[function.__name__] = function
    return function


def numbers(r, count, low, high):
    return [r.randint(low, high) for _ in range(count)]


def tainted(r, *shape, ties=False):
    x = torch.randn(shape)
    x = x.round() if ties else x
    for _ in range(r.choice([0, 1, 3])):
        x.view(-1)[r.randrange(x.numel())] = r.choice([math.nan, math.inf, -math.inf])
    last = {4: torch.channels_last, 5: torch.channels_last_3d}.get(len(shape))
    return x.contiguous(memory_format=last) if last and r.random() < 0.3 else x


def sliding(r, count):
    """The extents of a picture, a window, and how that slides."""
    window, dilation = numbers(r, count, 1, 3), numbers(r, count, 1, r.choice([1, 3]))
    extents = [(k - 1) * d + r.randint(1, 6) for k, d in zip(window, dilation, strict=True)]
    padding = [r.randint(0, k // 2) for k in window]
    return (
        extents,
        window,
        {"stride": numbers(r, count, 1, 3), "padding": padding, "dilation": dilation},
    )


@layer
def conv3d(r):
    extents, window, how = sliding(r, 3)
    if r.random() < 0.2:
        window[1:], how["stride"][1:], how["padding"][1:] = [1, 1], [1, 1], [0, 0]
    elif r.random() < 0.15:
        extents, how = window, {}
    groups, depth, each = r.choice([1, 1, 3]), r.choice([1, 2]), r.randint(1, 3)
    x, weight = tainted(r, 2, groups * depth, *extents), torch.randn(groups * each, depth, *window)
    bias = r.choice([None, torch.randn(groups * each)])
    return functools.partial(F.conv3d, groups=groups, **how), x, weight, bias


@layer
def conv_transpose3d(r):
    _, window, how = sliding(r, 3)
    how["output_padding"] = [r.randrange(n) for n in how["stride"]]
    groups, depth, each = r.choice([1, 1, 3]), r.choice([1, 2]), r.randint(1, 3)
    x = tainted(r, 2, groups * depth, *numbers(r, 3, 1, 4))
    weight, bias = torch.randn(groups * depth, each, *window), torch.randn(groups * each)
    return functools.partial(F.conv_transpose3d, groups=groups, **how), x, weight, bias


@layer
def max_pool(r):
    count = r.randint(1, 3)
    extents, window, how = sliding(r, count)
    how |= {
        "kernel_size": window,
        "ceil_mode": r.random() < 0.5,
        "return_indices": r.random() < 0.7,
    }
    x = tainted(r, *numbers(r, r.randint(1, 2), 1, 3), *extents, ties=True)
    if count > 1 and r.random() < 0.3:
        dtype = r.choice([torch.int8, torch.uint8, torch.int32, torch.int64])
        x = x.nan_to_num(0, 0, 0).to(dtype) - torch.iinfo(dtype).max
    return functools.partial(getattr(F, f"max_pool{count}d"), **how), x


@layer
def avg_pool(r):
    count = r.randint(1, 3)
    extents, window, how = sliding(r, count)
    del how["dilation"]
    how |= {
        "kernel_size": window,
        "ceil_mode": r.random() < 0.5,
        "count_include_pad": r.random() < 0.5,
    }
    x = tainted(r, *numbers(r, r.randint(1, 2), 1, 3), *extents)
    if count > 1:
        how["divisor_override"] = r.choice([None, None, 1, -3])
        x = torch.randint(-99, 99, x.shape) if r.random() < 0.2 else x
    return functools.partial(getattr(F, f"avg_pool{count}d"), **how), x


@layer
def adaptive_pool(r):
    count, kind = r.randint(1, 3), r.choice(["avg", "max"])
    how = {"output_size": numbers(r, count, 1, 6)} | (
        {"return_indices": True} if kind == "max" else {}
    )
    x = tainted(r, *numbers(r, r.randint(1, 2), 1, 3), *numbers(r, count, 1, 12), ties=True)
    return functools.partial(getattr(F, f"adaptive_{kind}_pool{count}d"), **how), x


@layer
def max_unpool(r):
    count = r.randint(1, 3)
    x = tainted(r, 2, 3, *numbers(r, count, 3, 7))
    values, indices = getattr(F, f"max_pool{count}d")(x, 3, 2, return_indices=True)
    how = {"kernel_size": 3, "stride": 2, "output_size": x.shape[2:]}
    return functools.partial(getattr(F, f"max_unpool{count}d"), **how), values, indices


def resizing(r, count, **how):
    extents = numbers(r, count, 1, 9 if count == 3 else 40)
    if count < 3 and r.random() < 0.2:
        extents[-1] = r.randint(2000, 4000)
    scales = [max(r.choice([1, 2, 1.03, 0.11, r.uniform(0.3, 3)]), 1.01 / n) for n in extents]
    if how.get("antialias"):
        # The CPU is wrong for a single column, which has a test of its own.
        scales[-1] = max(scales[-1], 2.01 / extents[-1])
    sizes = [int(n * scale) for n, scale in zip(extents, scales, strict=True)]
    how |= r.choice([{"size": sizes}, {"scale_factor": scales}])
    return functools.partial(F.interpolate, **how), tainted(r, 2, r.choice([1, 3, 5]), *extents)


@layer
def nearest(r):
    return resizing(r, r.randint(1, 3), mode=r.choice(["nearest", "nearest-exact"]))


@layer
def linear(r):
    count = r.randint(1, 3)
    mode = ["linear", "bilinear", "trilinear"][count - 1]
    return resizing(r, count, mode=mode, align_corners=r.random() < 0.5)


@layer
def bicubic(r):
    return resizing(r, 2, mode="bicubic", align_corners=r.random() < 0.5)


@layer
def antialiased(r):
    mode = r.choice(["bilinear", "bicubic"])
    return resizing(r, 2, mode=mode, align_corners=r.random() < 0.3, antialias=True)


@layer
def unfold(r):
    extents, window, how = sliding(r, 2)
    x = tainted(r, *numbers(r, r.randint(1, 2), 1, 3), *extents)
    return functools.partial(F.unfold, kernel_size=window, **how), x


@layer
def fold(r):
    extents, window, how = sliding(r, 2)
    columns = F.unfold(torch.empty(*numbers(r, r.randint(1, 2), 1, 3), *extents), window, **how)
    how |= {"output_size": extents, "kernel_size": window}
    return functools.partial(F.fold, **how), tainted(r, *columns.shape)


@layer
def pad(r):
    count, mode = r.randint(1, 3), r.choice(["reflect", "replicate", "circular"])
    x = tainted(r, *numbers(r, r.randint(1, 2), 1, 3), *numbers(r, count, 5, 7))
    amounts = numbers(r, 2 * count, 0 if mode == "circular" else -2, 4)
    return functools.partial(F.pad, pad=amounts, mode=mode), x


@layer
def shuffle(r):
    factor, function = r.randint(1, 3), r.choice([F.pixel_unshuffle, F.channel_shuffle])
    return (lambda x: function(x, factor)), tainted(
        r, 2, 6, 6, 12, *numbers(r, r.randint(0, 1), 6, 6)
    )


@layer
def affine_grid(r):
    count = r.randint(2, 3)
    how = {"size": [2, 3, *numbers(r, count, 1, 6)], "align_corners": r.random() < 0.5}
    return functools.partial(F.affine_grid, **how), tainted(r, 2, count, count + 1)


def boxes(r):
    corners = (torch.rand(6, 4) * 40 - 6).round(decimals=r.randint(0, 2))
    return torch.cat([torch.randint(2, (6, 1)), corners], 1)


@layer
def roi_align(r):
    how = {"output_size": numbers(r, 2, 1, 4), "spatial_scale": 0.5, "aligned": r.random() < 0.5}
    how["sampling_ratio"] = r.choice([-1, 2])
    x, rois = torch.randn(r.randint(1, 2), 3, 12, 14), boxes(r)
    # For a box that is the wrong way round, the CPU may ask for a negative number of samples.
    rois[:, 3:] = torch.maximum(rois[:, 1:3], rois[:, 3:])
    rois[:, 0] %= len(x)
    return functools.partial(ops.roi_align, **how), x, rois


@layer
def roi_pool(r):
    scale, size = r.choice([0.5, 0.7]), numbers(r, 2, 1, 4)
    x = tainted(r, 2, r.choice([3, 300]), 12, 14, ties=True)
    return (lambda x, rois: torch.ops.torchvision.roi_pool(x, rois, scale, *size)), x, boxes(r)


@layer
def deform_conv(r):
    extents, window, how = sliding(r, 2)
    x, weight = tainted(r, 2, 6, *extents), torch.randn(6, r.choice([2, 3, 6]), *window)
    positions = F.conv2d(x[:, : weight.shape[1]], weight, **how).shape[2:]
    taps = r.randint(1, 3) * math.prod(window)
    offset = (2 * torch.randn(2, 2 * taps, *positions)).round(decimals=r.randint(0, 3))
    bias, mask = r.choice([(None, None), (torch.randn(6), torch.rand(2, taps, *positions))])

    def function(x, offset, weight, bias, mask):
        return ops.deform_conv2d(x, offset, weight, bias, mask=mask, **how)

    return function, x, offset, weight, bias, mask


def case_of(name, seed):
    torch.manual_seed(seed)
    return LAYERS[name](random.Random(f"{name} {seed}"))


@pytest.mark.parametrize("name", LAYERS)
def test_a_random_layer_gives_the_cpus_result(name):
    wrong = []
    jobs = torch.npu.counters().jobs
    for seed in range(COUNT):
        function, *tensors = case_of(name, seed)
        if found := difference(function, *tensors):
            wrong.append(f"seed {seed}, {function}, {tensors[0].shape}: {found}")
    assert not wrong, "\n".join([f"{len(wrong)} are wrong", *wrong[:4]])
    assert torch.npu.counters().jobs > jobs + COUNT / 2


def assert_compiles_to_one_job(function, *tensors):
    want = function(*tensors)
    inputs = [x if x is None else x.to("npu") for x in tensors]
    if isinstance(function, nn.Module):
        function.to("npu")
    torch.compiler.reset()
    jobs = torch.npu.counters().jobs
    got = torch.compile(function, backend="npu")(*inputs)
    assert torch.npu.counters().jobs == jobs + 1
    for pair in zip(tree_leaves(got), tree_leaves(want), strict=True):
        assert_alike(*pair)


@pytest.mark.parametrize("name", LAYERS)
def test_a_compiled_layer_is_one_job(name):
    for seed in range(max(COUNT // 20, 1)):
        assert_compiles_to_one_job(*case_of(name, seed))


def video_network():
    makers = [resnet.Conv3DSimple, resnet.Conv2Plus1D]
    return nn.Sequential(
        nn.Conv3d(3, 8, (3, 7, 7), (1, 2, 2), (1, 3, 3)),
        nn.MaxPool3d(3, (1, 2, 2), 1),
        *(resnet.BasicBlock(8, 8, maker) for maker in makers),
        nn.Conv3d(8, 8, 3, 2, 1, groups=8),
        nn.ConvTranspose3d(8, 4, 2, 2),
        nn.Upsample(scale_factor=1.5, mode="trilinear"),
        nn.AdaptiveAvgPool3d((2, 4, 5)),
    ), torch.randn(2, 3, 6, 24, 20)


def bicubic_network():
    return nn.Sequential(
        nn.ReflectionPad2d(1),
        nn.Conv2d(3, 8, 3),
        nn.Upsample(scale_factor=2.5, mode="bicubic"),
        nn.PixelUnshuffle(2),
        nn.ChannelShuffle(4),
        nn.Conv2d(32, 3, 3, padding=1, padding_mode="circular"),
        nn.Upsample((13, 11), mode="bicubic", align_corners=True),
    ), torch.randn(1, 3, 16, 12)


@pytest.mark.parametrize("make", [video_network, bicubic_network])
def test_a_network_runs_eagerly_and_as_one_job(make):
    network, x = make()
    with torch.no_grad():
        want = network.eval()(x)
        macs = torch.npu.counters().macs
        assert_compiles_to_one_job(network, x)
        assert torch.npu.counters().macs > macs
        assert_alike(network(x.to("npu")), want)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("name", ["conv3d", "conv_transpose3d", "adaptive_pool", "bicubic", "fold"])
def test_a_layer_of_narrow_floats_keeps_its_type(name, dtype):
    function, *tensors = case_of(name, 1)
    tensors = [x if x is None else x.nan_to_num(0, 0, 0).to(dtype) for x in tensors]
    want = function(*(x if x is None else x.float() for x in tensors))
    got = function(*(x if x is None else x.to("npu") for x in tensors))
    for ours, theirs in zip(tree_leaves(got), tree_leaves(want), strict=True):
        assert_alike(ours, theirs.to(dtype) if theirs.is_floating_point() else theirs)


def test_an_antialiased_column_is_the_transpose_of_a_row():
    """The CPU repeats the column's first pixel."""
    x = torch.randn(1, 2, 9, 4)
    resized = functools.partial(F.interpolate, mode="bicubic", antialias=True)
    assert_alike(resized(x.to("npu"), (5, 1)), resized(x.mT.contiguous(), (1, 5)).mT)


def test_padding_never_beats_minus_infinity():
    pool = functools.partial(F.max_pool2d, dilation=2, return_indices=True)
    assert_as_on_the_cpu(pool, torch.full((1, 2, 6, 7), -math.inf), 3, 1, 1)


def test_an_index_beyond_the_picture_is_an_error():
    x = torch.ones(1, 1, 2, 2, device="npu")
    with pytest.raises(RuntimeError, match="out of range"):
        F.max_unpool2d(x, torch.full_like(x, 16, dtype=torch.int64), 2).cpu()
    with pytest.raises(IndexError, match="out of range"):
        ops.roi_pool(x, torch.tensor([[1.0, 0, 0, 1, 1]], device="npu"), 2).cpu()
