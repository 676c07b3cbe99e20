# SPDX-License-Identifier: MIT
"""Values at the edges, against the CPU. Strict mode is on, so the device computes them all."""

import itertools
import math
import random

import pytest
import torch
import torch.nn.functional as F
from differential import assert_alike, assert_as_on_the_cpu, difference, special_values
from torch.utils._pytree import tree_leaves

FLOATS = [torch.float32, torch.float16, torch.bfloat16]
INTEGERS = [torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64]
TYPES = [*FLOATS, *INTEGERS, torch.bool]
SOME_TYPES = [torch.float32, torch.float16, torch.uint8, torch.int8, torch.int64, torch.bool]


def each(name, items):
    return pytest.mark.parametrize(name, items, ids=str)


def assert_none_differ(calls, **how):
    """Each call is a function and its arguments."""
    found = [f"{text}\nfor {call!r:.300}" for call in calls if (text := difference(*call, **how))]
    assert not found, f"{len(found)} differ:\n" + "\n".join(found[:8])


def named(name):
    return getattr(torch, name, None) or getattr(F, name)


EXACT = "abs ceil floor hardtanh isinf isnan logical_not bitwise_not neg relu round sign trunc"
ROUNDED = """cos elu erf exp hardsigmoid hardswish leaky_relu log log10 log2 reciprocal rsqrt
    sigmoid silu sin sqrt tanh"""


@each("name", f"{EXACT} {ROUNDED}".split())
def test_a_function_of_special_values(name):
    calls = [(named(name), special_values(dtype)) for dtype in TYPES]
    assert_none_differ(calls, exact=name in EXACT.split())


BINARY = """add sub mul true_divide floor_divide remainder eq ne lt le gt ge logical_and logical_xor
    maximum minimum clamp_min clamp_max"""


def truncating(x, y):
    return torch.div(x, y, rounding_mode="trunc")


@each("name", [*BINARY.split(), "truncating"])
def test_every_pair_of_special_values(name):
    function, calls = truncating if name == "truncating" else named(name), []
    for dtype in SOME_TYPES:
        x = y = special_values(dtype)
        if name in ("floor_divide", "remainder", "truncating") and dtype in INTEGERS:
            # The least integer over -1 traps on the CPU.
            y = y[(y != 0) & (y != -1)]
        calls.append((function, x[:, None], y))
    calls.append((function, special_values(torch.int32)[:, None], special_values(torch.float16)))
    # Which of two equal zeros the CPU takes depends on where they lie in the tensor.
    assert_none_differ(calls, exact=not name.startswith(("m", "clamp")) or name == "mul")


def test_powers_of_special_values():
    x = special_values(torch.float32)
    x = x[x != 100]
    assert_as_on_the_cpu(torch.pow, x[:, None], x)
    assert_none_differ([(torch.pow, x, n) for n in [*x.tolist(), 2, -2, -0.5]])
    assert_none_differ([(torch.pow, n, x) for n in x.tolist()])


@each("source", TYPES)
def test_casts(source):
    x = special_values(source)
    if source.is_floating_point:
        large = torch.tensor([255.9, 256, 300.5, 65536, 2**31 - 128, 2**31, 3e9, 2**63, 1e30])
        x = torch.cat([x, large.to(source), -large.to(source)])
    assert_none_differ([(torch.Tensor.to, x, dtype) for dtype in TYPES], exact=True)


NUMBERS = [True, 5, -5, 200, -200, 300, 70000, 16777217, 2**31 - 1, 2**31, -(2**63), 2**63 - 1]
NUMBERS += [
    -0.0,
    -0.5,
    -4.75,
    -128.5,
    255.5,
    16777217.0,
    1e12,
    1e19,
    1e39,
    1e-60,
    math.inf,
    math.nan,
]
USES_OF_A_NUMBER = {
    "fill": lambda x, n: x.fill_(n),
    "full": lambda x, n: torch.full((1,), n, dtype=x.dtype, device=x.device),
    "pad": lambda x, n: torch.constant_pad_nd(x, (1, 0), n),
    "masked_fill": lambda x, n: x.masked_fill(x > 0, n),
    "masked_fill_with_a_tensor": lambda x, n: x.masked_fill(x > 0, torch.tensor(n).to(x.device)),
    "where": lambda x, n: torch.where(x > 0, x, n),
    "assign": lambda x, n: x.__setitem__(slice(1, 3), n),
    "add": lambda x, n: x + n,
    "alpha": lambda x, n: x.add(torch.ones_like(x), alpha=n),
    "mul": lambda x, n: x * n,
    "floor_divide": lambda x, n: x // n,
    "remainder": lambda x, n: x % n,
    "equal": lambda x, n: x == n,
    "less": lambda x, n: x < n,
    "less_than_a_cpu_tensor": lambda x, n: x < torch.tensor(n),
    "clamp_min": lambda x, n: x.clamp(min=n),
    "clamp_max": lambda x, n: x.clamp(max=n),
    "hardtanh": lambda x, n: F.hardtanh(x, -3, n),
}


@each("use", USES_OF_A_NUMBER)
def test_a_number_gives_the_cpus_result_or_its_error(use):
    function = USES_OF_A_NUMBER[use]
    calls = [(function, special_values(dtype), n) for dtype in SOME_TYPES for n in NUMBERS]
    assert_none_differ(calls)


def test_a_float64_number_is_not_rounded_for_integers():
    number = torch.tensor(16777216.0, dtype=torch.float64)
    with torch.npu.strict(False), pytest.warns(torch.npu.FallbackWarning, match="float64"):
        assert_alike(torch.tensor([16777217], device="npu") == number, torch.tensor([False]))


@each("dtype", [*TYPES, None])
def test_arange(dtype):
    def arange(device, *bounds):
        return torch.arange(*bounds, dtype=dtype, device=device)

    bounds = [(5,), (-3, 300, 7), (9, 0, -2), (1e8, 1e8 + 3), (2**24, 2**24 + 40), (0.5, 4.5)]
    bounds += [
        (-1, 1, 0.1),
        (0, 5, 1.5),
        (2**60, 2**60 + 3),
        (0, 0),
        (1, 0),
        (0, 3, 0),
        (math.inf,),
    ]
    assert_none_differ([(arange, "cpu", *each) for each in bounds], exact=True)


def test_whole_results_are_exact():
    twos, tens = torch.arange(-149.0, 128), torch.arange(-37.0, 39)
    for function, base, wholes in ((torch.log2, 2, twos), (torch.log10, 10, tens)):
        powers = (base ** wholes.double()).float()
        assert_alike(function(powers.to("npu")), wholes, exact=True)
    counts = torch.cat([2 ** torch.arange(1, 25) + n for n in (-1, 0, 1)])
    assert_as_on_the_cpu(lambda x: (x.log2().ceil(), x.log2().floor()), counts, exact=True)
    assert_as_on_the_cpu(lambda n: 2**n, twos, exact=True)
    assert_as_on_the_cpu(lambda n: 10**n, torch.arange(11.0), exact=True)
    assert_as_on_the_cpu(torch.pow, torch.arange(-9.0, 10)[:, None], torch.arange(8.0), exact=True)
    assert_as_on_the_cpu(torch.ldexp, torch.tensor(3.0), torch.arange(-99, 99), exact=True)
    assert_as_on_the_cpu(torch.sqrt, torch.arange(4097) ** 2, exact=True)


FOLDS = {
    **{name: named(name) for name in ("sum", "mean", "prod", "var", "std", "any", "all")},
    **{name: named(name) for name in ("max", "min", "argmax", "argmin")},
    "max_of_rows": lambda x: x.max(-1),
    "min_of_columns": lambda x: x.min(-2),
    "cumsum": lambda x: x.cumsum(-1),
    "softmax": lambda x: x.softmax(-1),
    "log_softmax": lambda x: x.log_softmax(-1),
    "layer_norm": lambda x: F.layer_norm(x, (4,)),
    "rms_norm": lambda x: F.rms_norm(x, (4,)),
    "group_norm": lambda x: F.group_norm(x, 1),
    "max_pool": lambda x: F.max_pool2d(x, 2),
    "padded_max_pool": lambda x: F.max_pool2d(x, 3, 2, 1, ceil_mode=True),
    "max_pool_indices": lambda x: F.max_pool2d(x, 3, 2, 1, ceil_mode=True, return_indices=True),
    "avg_pool": lambda x: F.avg_pool2d(x, 3, 1, 1),
    "adaptive_avg_pool": lambda x: F.adaptive_avg_pool2d(x, (2, 3)),
    "bilinear": lambda x: F.interpolate(x, (6, 7), mode="bilinear"),
    "product": lambda x: x @ x.mT,
    "unread_product": lambda x: torch.addmm(x[0, 0, :, :3], x[0, 0], x[0, 0].T, alpha=0),
    "scaled_product": lambda x: torch.addmm(x[0, 0, :, :3], x[0, 0], x[0, 0].T, beta=0, alpha=0.5),
}


@each("fold", FOLDS)
def test_a_special_value_at_any_position(fold):
    calls = []
    for value in (math.nan, math.inf, -math.inf):
        for places in [*([i] for i in range(12)), [1, 6], list(range(12))]:
            x = torch.randn(1, 1, 3, 4)
            x.view(-1)[places] = value
            calls.append((FOLDS[fold], x))
    assert_none_differ(calls)


def test_where_the_cpu_makes_a_nan_of_an_infinity():
    x, inf = torch.tensor([[1.0, 3.0]], device="npu"), math.inf
    assert F.gelu(x * inf).tolist() == [[inf, inf]]
    assert torch.native_layer_norm(x * inf, [2], None, None, 0)[1].item() == inf
    assert F.group_norm(x, 1, x[0] * inf, x[0]).tolist() == [[-inf, inf]]


def test_attention_ignores_a_masked_key_whatever_it_holds():
    query, key, value = torch.randn(3, 1, 4, 2)
    expected = F.scaled_dot_product_attention(query, key[:, :3], value[:, :3])
    key[:, 3] = math.nan
    arguments = (x.to("npu") for x in (query, key, value, torch.arange(4)[None] < 3))
    assert_alike(F.scaled_dot_product_attention(*arguments), expected)


def test_a_query_whose_scores_are_all_minus_infinity_gets_zeros():
    query, key = torch.tensor([[[-math.inf], [1]]]), torch.rand(1, 3, 1) + 1
    assert_as_on_the_cpu(F.scaled_dot_product_attention, query, key, key)


@each("place", [0, 150_000, 299_999])
def test_a_nan_in_a_long_fold(place):
    x = torch.randn(1, 1, 500, 600)
    x.view(-1)[place] = math.nan
    folds = [torch.max, torch.min, torch.argmax, torch.argmin, lambda x: F.max_pool2d(x, 250)]
    assert_none_differ([(fold, x) for fold in folds])


@each("dtype", INTEGERS)
def test_folds_of_extreme_integers(dtype):
    x = special_values(dtype)[torch.randint(10, (5, 7))]
    folds = [torch.sum, torch.prod, torch.amax, torch.argmax, torch.min, torch.cumsum]
    assert_none_differ([(fold, x, 1) for fold in folds])


LONG_FOLDS = {
    "sum": torch.sum,
    "mean_of_channels": lambda x: x.mean((0, 2, 3)),
    "var": torch.var,
    "cumsum": lambda x: x.flatten().cumsum(0),
    "softmax": lambda x: x.flatten().softmax(0),
    "log_softmax": lambda x: x.flatten().log_softmax(0),
    "group_norm": lambda x: F.group_norm(x, 1),
    "rms_norm": lambda x: F.rms_norm(x, x.shape[1:]),
    "global_pool": lambda x: F.adaptive_avg_pool2d(x, 1),
    "uneven_pool": lambda x: F.adaptive_avg_pool2d(x, 3),
    "dot": lambda x: x.flatten() @ x.flatten(),
}


@each("fold", LONG_FOLDS)
def test_a_long_fold_is_near_the_float64_result(fold):
    x = torch.randint(3, (1, 2, 1000, 1000)) * 0.1 + 0.7
    assert_alike(LONG_FOLDS[fold](x.to("npu")), LONG_FOLDS[fold](x.double()).float())


@each(("centre", "spread"), [(1e6, 1), (0, 1e30), (0, 1e-30), (1e38, 1e37)])
def test_a_deviation_at_any_scale(centre, spread):
    x = torch.randn(1000) * spread + centre
    assert_alike(x.to("npu").std(), x.double().std().float())


def resizings(count):
    """Seeded pairs of sizes and scale factors, on both sides of where the CPU changes kernel."""
    rng = random.Random(0)
    for _ in range(count):
        most = rng.choice([12, 60, 200])
        shape = [rng.randint(1, most), rng.randint(1, most)]
        factors = [0.3, 0.7, 1, 1.01, 1.1, 4 / 3, 1.7, 2, 2.01, 2.3, 3, rng.uniform(0.5, 3)]
        yield shape, {"size": [rng.randint(1, most), rng.randint(1, most)]}
        yield shape, {"scale_factor": [float(rng.choice(factors)) for _ in shape]}


@each("layout", [torch.contiguous_format, torch.channels_last])
@each("mode", ["nearest", "bilinear", "corners"])
def test_resizing_on_the_device(mode, layout):
    how = {"mode": "bilinear", "align_corners": True} if mode == "corners" else {"mode": mode}
    calls = [
        (lambda x, to: F.interpolate(x, **to, **how), x.contiguous(memory_format=layout), to)
        for (shape, to), channels in zip(resizings(40), itertools.cycle([1, 4, 4, 3]))
        for x in [torch.randn(1, channels, *shape)]
    ]
    assert_none_differ(calls, exact=mode == "nearest")


@each("mode", ["nearest", "nearest-exact", "area", "linear", "bicubic", "trilinear"])
def test_the_other_resizings(mode):
    ranks = {"nearest": [1, 3], "linear": [1], "bicubic": [2], "trilinear": [3]}.get(mode, [1, 2])
    calls = []
    for (shape, to), rank in itertools.product(resizings(6), ranks):
        x = torch.randn(1, 2, *[*shape, 2][:rank])
        options = {key: [*values, 2][:rank] for key, values in to.items()}
        calls.append((lambda x, options: F.interpolate(x, mode=mode, **options), x, options))
    with torch.npu.strict(False):
        assert_none_differ(calls, exact=mode.startswith("nearest"))


LAYOUTS = {
    **FOLDS,
    "add": lambda x: x + x[0, 0],
    "tril": torch.tril,
    "flip": lambda x: x.flip(0),
    "cat": lambda x: torch.cat([x, x]),
    "pad": lambda x: F.pad(x, (1, 1)),
    "masked_fill": lambda x: x.masked_fill(x > 0, 1),
    "convolution": lambda x: F.conv2d(x, x[:, :, :2, :2].contiguous()),
    "attention": lambda x: F.scaled_dot_product_attention(x, x, x),
}


@each("order", [(0, 2, 3, 1), (0, 2, 1, 3)])
def test_a_result_has_the_cpus_layout(order):
    def strides(name, x):
        return [n for y in tree_leaves(LAYOUTS[name](x)) for n in y.squeeze().stride()]

    x = torch.empty_permuted((2, 20, 3, 4), order).normal_()
    assert_none_differ([(strides, name, x) for name in LAYOUTS])


def test_the_last_of_repeated_indices_wins():
    x, places, rows = torch.zeros(3, 2), torch.tensor([1, 0, 1, 1]), torch.rand(4, 2)
    assert_as_on_the_cpu(lambda x, i, rows: x.index_copy(0, i, rows), x, places, rows, exact=True)
    assert_as_on_the_cpu(lambda x, i, rows: x.index_put((i,), rows), x, places, rows, exact=True)


@each("value", [0.8, 3.3, 1000.1])
def test_a_flat_picture_is_normalized_to_zero(value):
    x = torch.full((1, 2, 224, 224), value)
    flat = x.to("npu")
    assert not F.group_norm(flat, 2).cpu().any()
    for result, mean, inverse in (
        torch.native_layer_norm(flat, (224, 224), None, None, 1e-12),
        torch.native_group_norm(flat, None, None, 1, 2, 224 * 224, 2, 1e-12),
    ):
        assert not result.cpu().any()
        assert (mean.cpu() == x[0, 0, 0, 0]).all()
        torch.testing.assert_close(inverse.cpu().flatten(), torch.full([2], 1e6))


@each("weight", [math.inf, -math.inf, math.nan])
def test_a_transposed_convolution_pads_with_zeros_that_its_weights_meet(weight):
    x, w = torch.randn(1, 2, 4, 5), torch.randn(2, 3, 3, 3)
    w[1, 2, 0, 1] = weight
    want = F.conv2d(F.pad(x, [2] * 4), w.transpose(0, 1).flip(2, 3))
    assert_alike(F.conv_transpose2d(x.to("npu"), w.to("npu")), want)
