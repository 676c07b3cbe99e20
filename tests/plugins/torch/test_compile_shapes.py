# SPDX-License-Identifier: MIT
"""Compiled functions give the CPU's results, or fail as it does, while their shapes change.

Tracing is slow, so each function has many results. NPU_COMPILE_SHAPES is the number of shapes.
"""

import itertools
import math
import os
import random

import pytest
import torch
from torch.nn import functional as F
from torch.testing import assert_close

ROUNDS = int(os.environ.get("NPU_COMPILE_SHAPES", "6"))


@pytest.fixture(autouse=True)
def fresh_dynamo():
    torch.compiler.reset()


def shapes(rank, low=3, high=19):
    """Dynamo would give one symbol to sizes that are equal at first."""
    seeded = random.Random(0)
    return [seeded.sample(range(low, high), rank) for _ in range(ROUNDS)]


def before(byte, x):
    """A copy on the device. The memory behind it, which becomes its padding, holds that byte."""
    if not isinstance(x, torch.Tensor):
        return x
    memory = torch.full([8 * x.nbytes + 64], byte, dtype=torch.uint8).view(x.dtype)
    memory[: x.numel()] = x.flatten()
    return memory.to("npu")[: x.numel()].view(x.shape).detach()


def compare(f, calls, jobs=1):
    compiled = torch.compile(f, backend="npu", dynamic=True, fullgraph=True)
    # Zeros; NaN or -1; and huge numbers of either sign.
    for inputs, byte in zip(calls, itertools.cycle([0, 0xFF, 0x7F, 0xFE])):
        moved, first = [before(byte, x) for x in inputs], torch.npu.counters().jobs
        results = [result.cpu() for result in compiled(*moved)]
        ran = torch.npu.counters().jobs - first
        assert ran == jobs if jobs else ran > 0
        for i, (got, wanted) in enumerate(zip(results, f(*inputs), strict=True)):
            where = f"result {i} of {[getattr(x, 'shape', x) for x in inputs]}: {{}}"
            limit = 0
            if wanted.is_floating_point() and wanted.numel():
                limit = 1e-4 * wanted.nan_to_num(0, 0, 0).abs().max().item()
            assert_close(got, wanted, rtol=0, atol=limit, equal_nan=True, msg=where.format)


def sprinkled(x, values):
    places = torch.randperm(x.numel())[: len(values)]
    return x.flatten().index_copy(0, places, torch.tensor(values, dtype=x.dtype)).view(x.shape)


def extremes(x):
    return (
        *(x.argmax(), x.argmin(), x.argmax(keepdim=True), x.transpose(0, 2).argmin()),
        *(x.argmax(1), x.max(), x.amin((0, 2)), *x.max(0), *x.min(2), x.any(1), x.all()),
    )


def test_special_values_meet_every_fold():
    def f(x):
        sums = x.sum(1), x.mean((0, 2)), x.prod(0), x.cumsum(1), x.transpose(1, 2) @ x
        return *extremes(x), *sums, x.softmax(1), x.log_softmax(0), x.maximum(x[:1])

    inf, nan = math.inf, math.nan
    specials = itertools.cycle([[0.0], [nan], [inf, -inf], [nan, inf, nan], [-inf, -0.0]])
    calls = [[sprinkled(torch.randn(shape), next(specials))] for shape in shapes(3, high=9)]
    compare(f, [*calls, *([torch.full((3, 5, 7), value)] for value in (-inf, inf))])


@pytest.mark.parametrize("dtype", [torch.int8, torch.int64])
def test_extreme_integers_and_no_division_by_the_padding(dtype):
    def f(x, y):
        quotients = x // y, x % y, x.div(y, rounding_mode="trunc"), 100 // y, x // y[0].sign()
        return *extremes(x), *quotients, x.sum(1), x.prod(2), x.cumsum(0), x * y - x

    def operands(shape):
        x = sprinkled(torch.randint(-99, 99, shape, dtype=dtype), [limits.min, limits.max] * 2)
        return x, sprinkled(torch.randint(1, 9, shape[1:], dtype=dtype), [limits.max, -3])

    limits = torch.iinfo(dtype)
    lowest = torch.full((3, 5, 7), limits.min, dtype=dtype), torch.ones(5, 7, dtype=dtype)
    compare(f, [*map(operands, shapes(3, high=9)), lowest])


def test_large_reductions():
    def f(x):
        return x.sum(), x.mean(), x.mean(1), x.argmax(), x.softmax(1), x @ x[0]

    calls = [[torch.rand(3, count) + 1] for count in (270_001, 500_000)]
    compare(f, calls)


def test_indices_count_from_the_real_ends():
    def f(x, rows, columns):
        inside = rows % x.shape[0]
        return (
            *(x[rows], x[:, columns], x[rows[:, None], columns], x.index_select(0, inside)),
            *(F.embedding(inside, x), x.gather(0, inside[:, None].expand(-1, 2)), x[-2] + 1),
        )

    def inputs(height, width, count):
        rows = sprinkled(torch.randint(-height, height, [count]), [-height, height - 1])
        return torch.randn(height, width), rows, torch.tensor([-width, width - 1]).int()

    compare(f, [inputs(*shape) for shape in shapes(3)])


# Each takes [size, 3] and a vector of indices. Some count a negative index from the end.
LOOK_UPS = {
    "index": lambda x, i: x[i],
    "two indices": lambda x, i: x[i, i * 0],
    "index_select": lambda x, i: x.index_select(0, i),
    "gather": lambda x, i: x.gather(0, i[:, None]),
    "embedding": lambda x, i: F.embedding(i, x),
    "index_add": lambda x, i: (x + 1).index_add(0, i, torch.ones(len(i), 3, device=x.device)),
    "index_fill": lambda x, i: (x + 1).index_fill(0, i, 0),
    "division": lambda x, i: x.long()[0, 0] // (i - x.shape[0]),
}


@pytest.mark.filterwarnings("ignore:.*runs on the CPU")
@pytest.mark.parametrize("name", LOOK_UPS)
def test_a_job_fails_just_when_the_cpu_does(name):
    f, failures = LOOK_UPS[name], 0
    compiled = torch.compile(f, backend="npu", dynamic=True)
    for size, index in itertools.product([5, 7], [*range(-17, 10), -(2**63), 2**32, 2**63 - 1]):
        inputs = torch.randn(size, 3) * 99, torch.tensor([0, 1, 2, 1, 0, index])
        moved = [before(0xFF, x) for x in inputs]
        with torch.npu.strict(name not in ("index_add", "index_fill")):
            try:
                wanted = f(*inputs)
            except (IndexError, RuntimeError):
                failures += 1
                with pytest.raises((IndexError, RuntimeError)):
                    compiled(*moved)
            else:
                assert torch.equal(compiled(*moved).cpu(), wanted)
    assert failures >= 2


def test_an_index_into_a_fixed_size_counts_from_the_end_only_once():
    compiled = torch.compile(lambda x, i: x[:, i], backend="npu")
    x = torch.ones(5, 3, device="npu")
    torch._dynamo.mark_dynamic(x, 0)
    with pytest.raises(RuntimeError, match="index"):
        compiled(x, torch.tensor([-4], device="npu"))


# Each takes int8 [size] and a number that changes. Tracing objects to none of them.
MISUSES = {
    "masked_fill": lambda x, n: x.masked_fill(x > 1, n),
    "clamp": lambda x, n: x.clamp(min=n),
    "full": lambda x, n: torch.full_like(x, n),
    "alpha": lambda x, n: x.add(x, alpha=n),
    "remainder": lambda x, n: x % (n - 300),
}


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("name", MISUSES)
def test_a_number_that_the_cpu_refuses_is_refused(name, dynamic):
    f, x = MISUSES[name], torch.arange(5, dtype=torch.int8)
    compiled = torch.compile(f, backend="npu", dynamic=dynamic)
    assert torch.equal(compiled(x.to("npu"), 3).cpu(), f(x, 3))
    for function, y in [(f, x), (compiled, x.to("npu"))]:
        with torch.npu.strict(False), pytest.raises(RuntimeError, match=r"(?i)overflow|zero|range"):
            function(y, 300)


@pytest.mark.parametrize(
    "f", [lambda x: (x > 0).argmax(), lambda x: x.long().softmax(0), lambda x: (x > 0).relu()]
)
def test_a_type_that_the_cpu_refuses_is_refused(f):
    for function, device in [(f, "cpu"), (torch.compile(f, backend="npu"), "npu")]:
        with pytest.raises(RuntimeError) as raised:
            function(torch.ones(3, device=device))
        assert not isinstance(raised.value, torch.npu.FallbackError)


def test_sizes_that_are_equal_only_before_rounding():
    def f(x, y):
        half = x[: x.shape[0] // 3]
        return half + y, half.sum(0), x.gather(1, y[:1].long() * 0)

    sizes = [(15, 5), (5, 2), (4, 7), (9, 3), (3, 2)]
    compare(f, [(torch.randn(a, 6), torch.randn(b, 6)) for a, b in sizes])


def test_grouped_attention_with_any_number_of_heads():
    def f(query, key):
        return [F.scaled_dot_product_attention(query, key, key, enable_gqa=True)]

    def inputs(heads, groups, length):
        query, key = torch.randn(1, heads, 4, 8), torch.randn(1, groups, length, 8)
        for x in (query, key):
            torch._dynamo.mark_static(x, 3)
        return query, key

    compare(f, [inputs(6, 2, 5), inputs(9, 3, 7)])


def test_numbers_that_change_stay_exact():
    def f(x, n):
        big = x + n, x * n, x // n, x < n, x.clamp(max=n), torch.full_like(x, n)
        return *big, torch.arange(n, n + 3, device=x.device), x.masked_fill(x > 0, n), x.float() / n

    numbers = [7, 2**24 + 1, -(2**53) - 1, 2**62 + 1]
    compare(f, [(torch.randint(-9, 9, [count]), n) for count, n in enumerate(numbers, 3)])


def test_a_short_range_between_large_numbers():
    def f(x, start, end):
        return [torch.arange(start, end, device=x.device) + x[0]]

    compare(f, [(torch.arange(4), 2**40, 2**40 + count) for count in (3, 5)])


@pytest.mark.filterwarnings("ignore:.*runs on the CPU")
def test_a_later_number_that_the_device_refuses_falls_back():
    with torch.npu.strict(False):
        compare(lambda x, n: [(x + 1) ** n], [(torch.arange(5), n) for n in (2, 7, 3)], jobs=None)


def test_floats_that_change():
    def f(x, a):
        return x * a, x.add(x, alpha=a), x.long() * a, x < a, x / math.sqrt(x.shape[0]) + 2 * a

    calls = [(9 * torch.randn(count), a) for count, a in enumerate([0.1, 2.5, -1e30], 3)]
    compare(f, calls, jobs=None)


def resized(mode, x, size, **options):
    """Some of the scales leave the size as it is, or double it."""
    scaled = [F.interpolate(x, None, scale, mode, **options) for scale in (0.7, 1.03, 2.03)]
    return F.interpolate(x, size, None, mode, **options), *scaled


def pictures():
    for height, width, *size in [*shapes(4, high=60), (14, 26, 46, 22)]:
        yield torch.randn(2, 3, height, width), *size


def test_resizing_takes_the_cpus_pixels():
    def f(x, *size):
        smooth = resized("bilinear", x, size), resized("bilinear", x, size, align_corners=True)
        return *resized("nearest", x, size), *smooth[0], *smooth[1]

    compare(f, pictures())


@pytest.mark.filterwarnings("ignore:.*runs on the CPU")
def test_every_other_way_of_resizing():
    def f(x, *size):
        x = x + 1
        ways = [(x, size, "nearest-exact bicubic area"), (x[0], size[0], "nearest linear")]
        ways += [(x[None], (2, *size), "nearest trilinear")]
        return [z for y, to, modes in ways for mode in modes.split() for z in resized(mode, y, to)]

    with torch.npu.strict(False):
        compare(f, pictures(), jobs=None)


@pytest.mark.filterwarnings("ignore:.*runs on the CPU")
@pytest.mark.parametrize("mode", ["nearest", "bilinear", "bicubic"])
def test_resizing_has_the_cpus_gradient(mode):
    def f(x):
        return F.interpolate(x, scale_factor=1.5, mode=mode).sin().sum()

    compiled = torch.compile(f, backend="npu", dynamic=True)
    for size in (5, 7):
        x = torch.randn(2, 3, size, size + 3, requires_grad=True)
        with torch.npu.strict(False):
            assert_close(*(torch.autograd.grad(y, x) for y in (compiled(x.to("npu")), f(x))))
