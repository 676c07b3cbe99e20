# SPDX-License-Identifier: MIT
"""Every operator that has a mapping, on PyTorch's own OpInfo samples, against the CPU."""

import itertools
import os
import re
from collections import Counter

import pytest
import torch
from differential import assert_as_on_the_cpu, spread
from mapped import INFOS, with_one_answer
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only
from torchvision import ops

import npu_stack
from npu_stack._torch import aten, eager, programs
from npu_stack._torch.aten import TYPES
from npu_stack._torch.aten.rules import operator_named, positional

# Samples that the device may refuse, by the reason that it gives. The manual lists these.
REFUSALS = re.compile(
    "has no type|training mode|floats only|rounds its positions|"
    # This comes with a sample, and is not among the operators under test.
    "embedding_renorm_.* no mapping"
)

TOLERANCES = {torch.float32: 2e-5, torch.float16: 2e-3, torch.bfloat16: 1.6e-2}
TOLERANCES[torch.complex64] = TOLERANCES[torch.float32]

# Of each operator in each type. Some have thousands, which differ in little.
MOST_SAMPLES = int(os.environ.get("NPU_OPINFO_SAMPLES", "12"))
MOST_REPLAYS = 3

ran = Counter()  # programs, by the operator that they were made for
totals = Counter()


@pytest.fixture(autouse=True)
def count_programs(monkeypatch):
    load = programs.load

    def counting(b):
        address = load(b)
        ran[b.name] += 1
        return address

    monkeypatch.setattr(programs, "load", counting)


def to_npu(tree):
    def move(x):
        """With the same strides, gaps and offset."""
        whole = torch.empty(0, dtype=x.dtype).set_(x.untyped_storage()).to("npu")
        return whole.as_strided(x.shape, x.stride(), x.storage_offset())

    return tree_map_only(torch.Tensor, move, tree)


def copied(tree):
    return tree_map_only(torch.Tensor, lambda x: x.clone(), tree)


def assert_same(actual, expected, context):
    for got, want in zip(tree_leaves(actual), tree_leaves(expected), strict=True):
        got, want = torch.as_tensor(got), torch.as_tensor(want)
        tolerance = TOLERANCES.get(want.dtype, 0)
        scale = (
            want[want.isfinite()].abs().max().item() if tolerance and want.isfinite().any() else 0
        )
        torch.testing.assert_close(
            got.cpu(),
            want,
            rtol=tolerance,
            atol=tolerance * min(max(scale, 0.1), 100),
            equal_nan=True,
            msg=lambda text: f"{text}\n{context}",
        )


def on_npu(function, args, kwargs):
    """The result, or None after a refusal that the manual lists."""
    args, kwargs = to_npu((args, kwargs))
    if "device" in kwargs:
        kwargs["device"] = "npu"
    try:
        return function(*args, **kwargs)
    except torch.npu.FallbackError as error:
        if not REFUSALS.search(str(error)):
            raise
        return None


class Recorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        self.calls.append((func, *copied((args, kwargs or {}))))
        return func(*args, **(kwargs or {}))


def family(operator):
    return operator._opname.removesuffix("_")


OVERLOADS = {}
for each, _ in eager.OPERATORS.values():
    OVERLOADS.setdefault(family(each), []).append(each)


def variations(func, args, kwargs):
    """The call, and others like it for the overloads that OpInfo's samples do not reach."""
    if all(ran[aten.name_of(each)] >= MOST_REPLAYS for each in OVERLOADS.get(family(func), ())):
        return
    yield func, args, kwargs
    tensors = [i for i, x in enumerate(args) if isinstance(x, torch.Tensor) and x.numel()]
    for chosen in [[i] for i in tensors] + [tensors[1:]]:
        numbers = [x.flatten()[-1].item() if i in chosen else x for i, x in enumerate(args)]
        yield func, numbers, kwargs
    if family(func) in ("mean", "prod", "max", "min", "all", "any", "sum"):
        yield func, args[:1], {}
    if func is torch.ops.aten.native_batch_norm.default and not args[5]:
        yield torch.ops.aten._native_batch_norm_legit_no_training.default, args[:5] + args[6:], {}


def takes(overload, args, kwargs):
    declared = [each for each in overload._schema.arguments if not each.is_out]
    by_place = [each for each in declared if not each.kwarg_only]
    return (
        len(args) <= len(by_place)
        and all(each.has_default_value() or each.name in kwargs for each in declared[len(args) :])
        and all(
            isinstance(x, list | None) or torch.is_tensor(x) == ("Tensor" in str(each.type))
            for x, each in zip(args, by_place, strict=False)
        )
    )


def replay_with_overloads(func, args, kwargs):
    """The same arguments for each twin that takes them: in place, into `out`, or with a Scalar."""
    for overload in OVERLOADS.get(family(func), ()):
        name = aten.name_of(overload)
        if ran[name] >= MOST_REPLAYS or not takes(overload, args, kwargs):
            continue
        try:
            pure = eager.OPERATORS[name][1]
            outs = [a.name for a in overload._schema.arguments if a.is_out]
            like = tree_leaves(pure(*args, **kwargs))
            options = kwargs | {n: x.new_empty(0) for n, x in zip(outs, like, strict=False)}
            expected = overload(*copied(args), **copied(options))
        except (RuntimeError, IndexError):
            continue
        if (actual := on_npu(overload, args, options)) is not None:
            if "batch_norm" in name:
                actual, expected = actual[0], expected[0]
            assert_same(actual, expected, f"{name}{args}{options}")


def replay_as_graph(func, args, kwargs):
    """Eager mode makes views and new tensors without a program, but a compiled graph has them."""
    name = aten.name_of(func)
    if name not in aten.RULES or name in eager.OPERATORS or ran[name] >= 2 * MOST_REPLAYS:
        return
    tensors = [x for x in tree_leaves((args, kwargs)) if isinstance(x, torch.Tensor)]
    expected = tree_leaves(func(*copied(args), **kwargs))
    plain = TYPES.keys() - {torch.bfloat16}
    if "empty" in name or not expected or any(x.dtype not in plain for x in tensors + expected):
        return
    b = aten.Builder()
    arguments = tree_map_only(
        torch.Tensor,
        lambda x: b.input(aten.Spec(tuple(x.shape), x.dtype)),
        positional(func, args, kwargs),
    )
    try:
        specs = [aten.Spec(tuple(x.shape), x.dtype) for x in expected]
        results = [x for x in aten.apply(b, name, arguments, specs) if x is not None]
    except aten.Unsupported as error:
        assert REFUSALS.search(str(error))
        return
    for result in results:
        b.output(result)
    actual = npu_stack.Model(b.finish().compile())(*(x.numpy() for x in tensors))
    assert_same([torch.tensor(x) for x in actual], expected[: len(actual)], f"{name}{args}{kwargs}")
    ran[name] += 1


def cases():
    for info, dtype in itertools.product(INFOS, TYPES):
        if dtype in info.supported_dtypes("cpu") and dtype not in (torch.int8, torch.int16):
            yield pytest.param(info, dtype, id=f"{info.full_name}-{str(dtype)[6:]}")


@pytest.mark.parametrize(("info", "dtype"), list(cases()))
def test_an_operator_gives_the_cpus_results(info, dtype):
    most = MOST_SAMPLES if dtype == torch.float32 else MOST_SAMPLES // 6
    samples = spread(list(info.sample_inputs("cpu", dtype)), most)
    samples = [with_one_answer(info, sample) for sample in samples]
    if dtype == torch.float32:
        samples += [sample.noncontiguous() for sample in samples]
    for sample in samples:
        args, kwargs = (sample.input, *sample.args), sample.kwargs
        if info.name == "to" and any(a == "cpu" or isinstance(a, torch.device) for a in args[1:]):
            continue
        with Recorder() as recorder:
            expected = info.op(*copied(args), **kwargs)
        jobs = torch.npu.counters().jobs
        actual = on_npu(info.op, args, kwargs)
        totals["refused" if actual is None else "passed"] += 1
        if actual is None:
            continue
        totals["jobs"] += torch.npu.counters().jobs - jobs
        if info.name == "native_layer_norm":
            # The CPU's rounding error swamps a row of one element, whose result is 0.
            exact = tree_map_only(torch.Tensor, torch.Tensor.double, args)
            expected = [x.to(dtype) for x in info.op(*exact)]
        assert_same(actual, expected, sample)
        if dtype in (torch.float32, torch.int64, torch.bool):
            for call in recorder.calls:
                for variation in variations(*call):
                    replay_with_overloads(*variation)
                replay_as_graph(*call)


def fp32_samples(name):
    (info,) = (op for op in INFOS if op.name == name)
    return list(info.sample_inputs("cpu", torch.float32))


def test_max_pool2d_on_the_samples_without_indices_or_dilation():
    samples = fp32_samples("nn.functional.max_pool2d")
    plain = [s for s in samples if s.kwargs["dilation"] == 1 and not s.kwargs["return_indices"]]
    for sample in plain[::7]:
        actual = torch.nn.functional.max_pool2d(to_npu(sample.input), **sample.kwargs)
        assert_same(actual, torch.nn.functional.max_pool2d(sample.input, **sample.kwargs), sample)
    assert ran["aten::max_pool2d"]


def test_the_convolution_that_a_traced_model_calls():
    args = torch.randn(1, 2, 5, 5), torch.randn(3, 2, 3, 3), None, [1, 1], [1, 1], [1, 1]
    args += (False, [0, 0], 1, False, False, True, True)
    assert_same(torch._convolution(*to_npu(args)), torch._convolution(*args), "")


@pytest.mark.parametrize(
    ("name", "gates"), [("lstm", 4), ("gru", 3), ("rnn_tanh", 1), ("rnn_relu", 1)]
)
def test_a_recurrent_layer_without_its_module(name, gates):
    x, h, weights = torch.randn(4, 2, 3), torch.randn(1, 2, 3), torch.randn(2, 3 * gates, 3)
    args = (x, [h, -h] if name == "lstm" else h, [*weights], False, 1, 0.0, False, False, False)
    layer = getattr(torch.ops.aten, name).input
    assert_same(layer(*to_npu(args)), layer(*args), name)


def test_the_suppression_that_torchvision_calls():
    boxes = torch.tensor([[0.0, 0, 2, 2], [0, 0, 2, 3], [4, 4, 5, 5]])
    kept, count = torch.ops.npu_stack.padded_nms(*to_npu((boxes, torch.arange(3.0))), 0.5)
    assert (kept.tolist(), count.item()) == ([2, 1, 0], 2)


X = torch.linspace(-2, 3, 24).view(4, 6)
PICTURE = X.view(1, 1, 4, 6)
PLACES = torch.arange(47, 0, -2).view(1, 1, 4, 6)
WITHOUT_OPINFO = {
    "col2im": (X[None], [3, 4], [2, 2], [1, 1], [0, 0], [1, 1]),
    "max_pool3d": (PICTURE[None], [1, 2, 2]),
    "max_unpool2d": (PICTURE, PLACES, [8, 6]),
    "max_unpool3d": (PICTURE[None], PLACES[None], [2, 4, 6], [1, 1, 1], [0, 0, 0]),
    "_upsample_bilinear2d_aa": (PICTURE, [3, 4], False),
    "_upsample_bicubic2d_aa": (PICTURE, [3, 4], False),
    "affine_grid_generator": (X.view(4, 2, 3), [4, 1, 3, 5], False),
    "unfold_backward": (X.view(3, 2, 4), [9, 2], 0, 4, 2),
    "norm.ScalarOpt_dim": (X, 4, [1], False),
    "norm.ScalarOpt_dim_dtype": (X.half(), 1, [0], True, torch.float32),
    "_weight_norm_interface": (X, X[:, :1].contiguous(), 0),
    "_int_mm": ((X * 40).char(), (X.T * 40).char()),
    "_native_batch_norm_legit.no_stats": (X, X[0], X[1], True, 0.1, 1e-5),
}


@pytest.mark.parametrize("name", WITHOUT_OPINFO)
def test_an_operator_that_no_sample_reaches(name):
    operator = operator_named(f"aten::{name}")
    pairs = list(zip(operator._schema.arguments, WITHOUT_OPINFO[name], strict=False))
    args = [x for declared, x in pairs if not declared.kwarg_only]
    replay_with_overloads(operator, args, {each.name: x for each, x in pairs if each.kwarg_only})
    assert ran[f"aten::{name}"]


def test_an_integer_product_into_a_given_tensor():
    args = (*WITHOUT_OPINFO["_int_mm"], torch.zeros(4, 4, dtype=torch.int32))
    assert_as_on_the_cpu(lambda a, b, out: torch._int_mm(a, b, out=out), *args)


REGION = torch.tensor([[0.0, 0.5, 0, 4, 3]])
OUR_OWN = {
    "roi_align": (lambda x, box: ops.roi_align(x, box, 2), PICTURE, REGION),
    "roi_pool": (lambda x, box: ops.roi_pool(x, box, 2), PICTURE, REGION),
    "deform_conv2d": (
        ops.deform_conv2d,
        PICTURE,
        PICTURE.repeat(1, 2, 1, 1),
        X[:1, :1, None, None],
    ),
    "trials": (torch.bernoulli, X.sigmoid()),
    "deviations": (torch.normal, X, X.abs()),
    "race": (lambda p: torch.multinomial(p, 2), X.abs()),
    "quantiles": (lambda p: torch.multinomial(p, 9, True), X.abs()),
}


@pytest.mark.parametrize("name", OUR_OWN)
def test_an_operator_of_ours_through_the_call_that_needs_it(name):
    assert_as_on_the_cpu(*OUR_OWN[name])
    assert ran[f"npu_stack::{name}"]


def test_fill_with_a_tensor_for_the_samples_number():
    for sample in fp32_samples("fill"):
        args = (sample.input, torch.tensor(sample.kwargs["value"]))
        replay_with_overloads(torch.ops.aten.fill.Tensor, args, {})
    assert ran["aten::fill.Tensor"] and ran["aten::fill_.Tensor"]


def test_the_samples_ran_every_registered_operator_on_the_device():
    missed = [name for name in eager.OPERATORS if not ran[name]]
    assert not missed, "\n".join(missed)
    assert totals["jobs"] > totals["passed"] / 2


def test_the_counts_of_operators_and_samples():
    registered = [name for name in eager.OPERATORS if name.startswith("aten::")]
    families = {family(eager.OPERATORS[name][0]) for name in registered}
    assert (len(families), len(registered)) == (246, 667)
    if "NPU_OPINFO_SAMPLES" not in os.environ:
        assert (totals["passed"], totals["refused"]) == (6862, 188)
