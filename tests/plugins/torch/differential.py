# SPDX-License-Identifier: MIT
"""Makes one call on the CPU and on the device, and compares what came of it."""

import math
import warnings

import torch
from torch.utils._pytree import tree_leaves, tree_map

# Of a tensor's largest magnitude. The narrow types get a few of their own steps.
TOLERANCES = {
    torch.float16: 4e-3,
    torch.bfloat16: 3.2e-2,
    torch.float32: 1e-4,
    torch.float64: 1e-9,
    torch.complex32: 4e-3,
    torch.complex64: 1e-4,
    torch.complex128: 1e-9,
}


def copied_to(device, tree):
    """With the same strides, offsets and overlaps."""
    storages, tensors = {}, {}

    def copy(x):
        if x.is_meta:
            return x
        if x.layout != torch.strided:
            return x.detach().to(device, copy=True)
        storage = x.untyped_storage()
        if storage._cdata not in storages:
            whole = torch.empty(0, dtype=torch.uint8).set_(storage).to(device, copy=True)
            storages[storage._cdata] = whole.untyped_storage()
        twin = torch.empty(0, dtype=x.dtype, device=device)
        twin.set_(storages[storage._cdata], x.storage_offset(), x.shape, x.stride())
        twin = twin.conj() if x.is_conj() else twin
        return (twin._neg_view() if x.is_neg() else twin).requires_grad_(x.requires_grad)

    def move(x):
        if isinstance(x, torch.Tensor):
            if id(x) not in tensors:
                tensors[id(x)] = copy(x)
            return tensors[id(x)]
        if isinstance(x, slice):
            return slice(move(x.start), move(x.stop), move(x.step))
        is_cpu = isinstance(x, str | torch.device) and str(x) == "cpu"
        return device if is_cpu else x

    return tree_map(move, tree)


def outcome(device, function, args, kwargs):
    """The exception, or else the results and the arguments, which the call may have written."""
    args, kwargs = copied_to(device, (args, kwargs))
    torch.default_generator.manual_seed(0)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            results = function(*args, **kwargs)
    except Exception as error:
        return error
    tensors = [x for x in tree_leaves((args, kwargs)) if isinstance(x, torch.Tensor)]
    return [*tree_leaves(results), *tensors]


def assert_alike(got, want, exact=False, floor=0):
    """`floor` is the least magnitude that a float's tolerance is taken from."""
    if isinstance(want, float | complex):
        got, want = torch.tensor(got), torch.tensor(want)
    if not isinstance(want, torch.Tensor):
        assert got == want, "they are not equal"
        return
    assert (got.dtype, got.shape, got.layout) == (want.dtype, want.shape, want.layout)
    got, want = got.detach().cpu().to_dense(), want.detach().to_dense()
    tolerance = 0 if exact else TOLERANCES.get(want.dtype, 0)
    if want.dtype == torch.complex32:
        got, want = got.cfloat(), want.cfloat()
    if tolerance:
        sizes = want.abs().double().nan_to_num(0, 0, 0)
        tolerance *= max(sizes.max().item() if want.numel() else 0, floor)
    torch.testing.assert_close(got, want, rtol=0, atol=tolerance, equal_nan=True)
    if exact and want.is_floating_point():
        assert torch.equal(got.signbit()[want == 0], want.signbit()[want == 0]), "a zero's sign"


def difference(function, *args, kwargs=None, **how):
    """How the device's outcome differs from the CPU's, or None."""
    want, got = (outcome(device, function, args, kwargs or {}) for device in ("cpu", "npu"))
    if isinstance(want, Exception) or isinstance(got, Exception):
        if isinstance(want, Exception) and isinstance(got, type(want)):
            return "a fallback was refused" if isinstance(got, torch.npu.FallbackError) else None
        told = [repr(x)[:200] if isinstance(x, Exception) else "an answer" for x in (want, got)]
        return "the CPU gives {}, and the NPU {}".format(*told)
    try:
        for pair in zip(got, want, strict=True):
            assert_alike(*pair, **how)
    except AssertionError as error:
        return f"{' '.join(str(error).split())[:300]}\n{pair[0]!r:.300}\n{pair[1]!r:.300}"
    return None


def assert_as_on_the_cpu(function, *args, **how):
    found = difference(function, *args, **how)
    assert found is None, f"{found}\nfor {args!r:.600}"


def special_values(dtype):
    if dtype == torch.bool:
        return torch.tensor([False, True])
    if dtype.is_floating_point:
        plain = [0.0, -0.0, 1, -1, 0.5, -2.5, 3, 0.1, -7, 100, math.inf, -math.inf, math.nan]
        return torch.tensor(plain, dtype=dtype)
    least, most = torch.iinfo(dtype).min, torch.iinfo(dtype).max
    return torch.tensor([0, 1, 2, -1, -3, 7, least, least + 1, most - 1, most]).to(dtype)


def spread(samples, most):
    return [samples[i * len(samples) // most] for i in range(most)] if samples[most:] else samples
