# SPDX-License-Identifier: MIT
"""Where the CPU raises, the same call on the device raises the same."""

import pytest
import torch
import torch.nn.functional as F
from differential import assert_as_on_the_cpu, outcome


def ones(*shape, dtype=torch.float32):
    return torch.ones(shape, dtype=dtype)


X, INTEGERS, ZEROS = torch.rand(30, 40), torch.arange(40), torch.arange(40) % 39
PICTURE = torch.rand(2, 12, 20, 20)

WRONG = {
    "floor division by a zero": (torch.floor_divide, INTEGERS, ZEROS),
    "truncating division by a zero": (
        lambda x, y: x.div(y, rounding_mode="trunc"),
        INTEGERS,
        ZEROS,
    ),
    "remainder by a zero": (torch.remainder, INTEGERS, ZEROS),
    "division by the number 0": (lambda x: (x // 7, x // 0), INTEGERS),
    "remainder of a number by a zero": (lambda x: 5 % x, ZEROS),
    "negative power of an integer": (lambda x: x**-1, INTEGERS),
    "negation of bool": (torch.neg, X > 0),
    "subtraction of bool": (torch.sub, X > 0, X > 0),
    "softmax of integers": (torch.softmax, INTEGERS, 0),
    "argmax of bool": (torch.argmax, X > 0),
    "a float alpha for integers": (lambda x: x.add(x, alpha=1.5), INTEGERS),
    "product of two types": (torch.mm, X, X.T.half()),
    "linear of two types": (F.linear, X, X, ones(30, dtype=torch.float16)),
    "convolution of two types": (F.conv2d, PICTURE, ones(4, 12, 3, 3, dtype=torch.float16)),
    "convolution's channels": (F.conv2d, PICTURE, ones(4, 11, 3, 3)),
    "convolution's bias": (F.conv2d, PICTURE, ones(4, 12, 3, 3), ones(1)),
    "convolution's groups": (lambda x, w: F.conv2d(x, w, groups=2), PICTURE, ones(15, 6, 3, 3)),
    "convolution's padding": (lambda x, w: F.conv2d(x, w, padding=-1), PICTURE, ones(4, 12, 3, 3)),
    "a pool's padding": (F.max_pool2d, PICTURE, 20, 1, 11),
    "a norm's weight": (F.layer_norm, X, (40,), ones(1)),
    "a norm's shape": (F.rms_norm, X, (30,)),
    "batch norm's statistics": (F.batch_norm, PICTURE, ones(1), ones(1)),
    "a term that does not broadcast": (torch.addmm, ones(29), X, X.T),
    "a mask that does not fit": (lambda x, m: x.masked_fill_(m, 1), X[0], X > 0),
    "a mask of floats": (lambda x: x.masked_fill(x, 1), X),
    "a copy that does not broadcast": (torch.Tensor.copy_, X[0], X),
    "a copy into nothing": (torch.Tensor.copy_, ones(0), X),
    "too few values for a mask": (lambda x, m: x.__setitem__(m, x[0, :2].clone()), X, X > 0),
    "too many rows": (lambda x, i, y: x.index_put((i,), y), X, INTEGERS[:1], ones(2, 1, 40)),
    "values of another type": (lambda x, i: x.index_put((i,), i[0]), X, INTEGERS[:9]),
    "rows of another shape": (torch.index_copy, X, 0, INTEGERS[:9], ones(9, 39)),
    "a gather that is too wide": (torch.gather, X, 0, ones(2, 41, dtype=torch.int64)),
    "indices of floats": (torch.index_select, X, 0, ones(2)),
    "indices of int16": (F.embedding, ones(2, dtype=torch.int16), X),
    "embedding past the end": (F.embedding, INTEGERS, X),
    "embedding in one row": (F.embedding, INTEGERS[:2], X[:1]),
    "embedding before the start": (F.embedding, -INTEGERS[:2], X),
    "index past the end": (lambda x, i: x[i], X, INTEGERS),
    "index before the start": (lambda x, i: x[-i], X, INTEGERS),
    "index beyond int32": (lambda x, i: x[i], X, INTEGERS[1:2] << 32),
    "second index past the end": (lambda x, i: x[i * 0, i + 1], X, INTEGERS),
    "index_select of empty rows": (torch.index_select, ones(2, 0), 0, INTEGERS),
    "index_select past the end": (torch.index_select, X, 0, INTEGERS),
    "gather past the end": (torch.gather, X, 1, INTEGERS[None] + 1),
    "assignment past the end": (lambda x, i: x.__setitem__(i, 1), X, INTEGERS),
    "index_copy past the end": (torch.index_copy, X, 0, INTEGERS, ones(40, 40)),
    "cat into a part": (lambda x: torch.cat([x, x[:0]], out=x), X),
    "gather into its table": (lambda x, i: torch.gather(x, 0, i, out=x), X[0], INTEGERS),
    "a sum into its transpose": (lambda x: x.add_(x.T), ones(30, 30)),
    "a copy one place on": (lambda x: x[1:].copy_(x[:-1]), INTEGERS),
    "the greatest of nothing": (torch.amax, ones(0, 30), 0),
    "a dimension twice": (torch.sum, X, (0, 0)),
}


@pytest.mark.parametrize("name", WRONG)
def test_the_call_raises_what_it_does_on_the_cpu(name):
    function, *args = WRONG[name]
    expected = outcome("cpu", function, args, {})
    assert isinstance(expected, Exception)
    with torch.npu.strict(False):
        error = outcome("npu", function, args, {})
    assert isinstance(error, type(expected))
    assert str(error).startswith(str(expected))
    torch.npu.synchronize()


def test_a_rejected_number_does_not_send_others_to_the_cpu():
    x = torch.arange(77, device="npu")
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        x // 0
    assert (x // 9).tolist() == [n // 9 for n in range(77)]


def test_a_tensor_is_still_good_after_a_bad_index():
    x = torch.ones(3, device="npu")
    with pytest.raises(IndexError):
        x[torch.tensor([3])] = 2
    assert x.tolist() == [1, 1, 1]


def test_an_input_is_read_before_a_strided_view_of_it_is_written():
    x = torch.arange(600_000.0).view(2, -1)
    moved = x.to("npu")
    moved[:, 1:] += moved[:, :-1]
    x[:, 1:] += x[:, :-1].clone()
    assert torch.equal(moved.cpu(), x)


def test_an_operator_may_write_its_own_input():
    assert_as_on_the_cpu(lambda x: torch.mul(x, x, out=x), X)
    assert_as_on_the_cpu(lambda x: torch.cumsum(x, 1, out=x), X)
