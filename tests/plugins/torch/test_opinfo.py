# SPDX-License-Identifier: MIT
"""All of PyTorch's OpInfo, mapped or not, gives the CPU's result or the CPU's error."""

import functools
import itertools
import math
import os

import pytest
import torch
from differential import difference, special_values, spread
from mapped import INFOS as MAPPED
from mapped import with_one_answer
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves, tree_map_only

# The short pass takes one fp32 sample of each operator, and the long one many in every type.
MOST_SAMPLES = int(os.environ.get("NPU_OPINFO_SAMPLES", "1"))
TYPES = [torch.float32, torch.int64, torch.bool, torch.bfloat16, torch.complex64, torch.uint8]
TYPES += [torch.float16, torch.float64, torch.int32]
IS_LONG = MOST_SAMPLES > 1

# Their results are whatever was in memory.
UNDEFINED = ("empty", "empty_like", "empty_permuted", "empty_strided", "new_empty")
UNDEFINED += ("new_empty_strided",)

# The CPU makes NaNs of them. test_values.py has the right results.
WRONG_FOR_INFINITIES = ("native_layer_norm", "nn.functional.gelu", "nn.functional.group_norm")
WRONG_FOR_INFINITIES += ("std_mean", "var_mean")

# Only the CPU's own kernels for these lack integers. test_fallback.py has the right results.
INTEGERS_OFF_THE_CPU = ("histc", "nn.functional.max_pool1d")

# An OpInfo that has no type on the CPU is for CUDA only.
INFOS = [info for info in op_db if info.supported_dtypes("cpu")]


def each_of(infos):
    return pytest.mark.parametrize("info", infos, ids=lambda info: info.full_name)


@pytest.fixture(autouse=True)
def falling_back(strict_and_seeded):
    with torch.npu.strict(False):
        yield


def function_of(info):
    if info.name in UNDEFINED:
        return lambda *args, **kwargs: info.op(*args, **kwargs).zero_()
    if info.name == "tensor_split":
        # PyTorch takes the places only from the CPU.
        return lambda x, at, *rest: info.op(
            x, tree_map_only(torch.Tensor, torch.Tensor.cpu, at), *rest
        )
    if info.name in ("pca_lowrank", "svd_lowrank"):
        return lambda *args, **kwargs: without_phases(*info.op(*args, **kwargs))
    return info.op


def without_phases(u, s, v):
    """Any phase suits a pair of singular vectors, so the last bit of an input can turn them."""
    return u.abs(), s, v.abs(), (u * s.unsqueeze(-2)) @ v.mH


def spoiled_as_nan(transform):
    """Whether a result that an infinity spoils is infinite or NaN depends on the algorithm."""

    def function(*args, **kwargs):
        result = transform(*args, **kwargs).cpu()
        return result.where(result.isfinite(), math.nan)

    return function


def assert_no_difference(function, samples):
    found = []
    for sample in samples:
        args = (sample.input, *sample.args)
        if text := difference(function, *args, kwargs=sample.kwargs, floor=0.1):
            found.append(f"{text}\nfor {sample.summary():.400}")
    assert not found, f"{len(found)} differ:\n" + "\n".join(found[:3])


def samples_of(info, dtype, most, **options):
    """From the last backwards, since the first are mostly empty. Some operators have thousands."""
    samples = itertools.islice(info.sample_inputs("cpu", dtype, **options), 10 * most)
    return [with_one_answer(info, sample) for sample in spread(list(samples)[::-1], most)]


@each_of(INFOS)
def test_samples(info):
    types = [dtype for dtype in TYPES if dtype in info.supported_dtypes("cpu")]
    samples = samples_of(info, types[0], MOST_SAMPLES) if types else []
    for dtype in types[1:] if IS_LONG else ():
        samples += samples_of(info, dtype, math.ceil(MOST_SAMPLES / 4))
    assert_no_difference(function_of(info), samples)


@each_of(MAPPED[:: 1 if IS_LONG else 4])
def test_samples_with_special_values(info):
    def spiked(sample, x):
        if getattr(x, "dtype", None) != dtype or x.layout != torch.strided or x.numel() == 0:
            return x
        values = special_values(dtype)
        if info.name in WRONG_FOR_INFINITIES:
            values = values[~values.isinf()]
        # The CPU skips the padding that these meet. test_values.py has what the manual promises.
        if "conv_transpose" in info.name and x is sample.args[0]:
            values = values[values.isfinite()]
        places = torch.randint(x.numel(), [2])
        return x.clone().put_(places, values[torch.randint(len(values), [2])])

    samples = []
    for dtype in (torch.float32, torch.int8):
        if dtype in info.supported_dtypes("cpu"):
            samples += [
                s.transform(functools.partial(spiked, s))
                for s in samples_of(info, dtype, math.ceil(MOST_SAMPLES / 2))
            ]
    # Whether the CPU lets a NaN through a mask depends on its kernel.
    unmasked = [s for s in samples if not s.kwargs.get("is_causal")]
    is_fourier = info.name.startswith(("fft.", "stft"))
    assert_no_difference(spoiled_as_nan(info.op) if is_fourier else function_of(info), unmasked)


@each_of([info for info in INFOS if info.error_inputs_func])
def test_error_inputs(info):
    if info.name == "narrow_copy":
        # For a bad dimension, PyTorch raises IndexError on every device but the CPU.
        for each in info.error_inputs("npu"):
            with pytest.raises(each.error_type, match=each.error_regex):
                info.op(each.sample_input.input, *each.sample_input.args)
        return
    assert_no_difference(
        function_of(info), [each.sample_input for each in info.error_inputs("cpu")]
    )


@each_of(
    [op for op in (INFOS if IS_LONG else MAPPED) if torch.float32 in op.supported_dtypes("cpu")]
)
def test_types_that_the_cpu_refuses(info):
    (sample,) = samples_of(info, torch.float32, 1)
    samples = [
        sample.transform(
            lambda x, to=dtype: x.to(to) if getattr(x, "dtype", None) == torch.float32 else x
        )
        for dtype in TYPES[1 : None if IS_LONG else 3]
        if dtype not in info.supported_dtypes("cpu") and not dtype.is_complex
        if dtype.is_floating_point or info.name not in INTEGERS_OFF_THE_CPU
    ]
    assert_no_difference(function_of(info), samples)


@each_of(
    [
        info
        for info in INFOS[:: 1 if IS_LONG else 10]
        if info.supports_autograd and torch.float32 in info.supported_backward_dtypes("cpu")
    ]
)
def test_gradients(info):
    def needing_gradients(tree):
        return [x for x in tree_leaves(tree) if getattr(x, "requires_grad", False)]

    def gradients(*args, **kwargs):
        results = needing_gradients(function_of(info)(*args, **kwargs))
        seeds = [torch.rand(x.shape).to(x) if x.layout == torch.strided else x for x in results]
        inputs = needing_gradients((args, kwargs))
        return torch.autograd.grad(results, inputs, seeds, allow_unused=True)

    samples = samples_of(info, torch.float32, math.ceil(MOST_SAMPLES / 2), requires_grad=True)
    assert_no_difference(gradients, samples)
