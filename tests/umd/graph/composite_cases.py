# SPDX-License-Identifier: MIT
"""NumPy's results for the operators that the compiler expands.

Each function is named after a kind, and gives its inputs, its attributes and its result.
"""

import numpy as np
import sampling_reference
from numpy.lib.stride_tricks import sliding_window_view
from selection_oracles import best_of, random_boxes, suppressed

CASES = {}


def case(function):
    CASES[function.__name__] = function
    return function


def normal(random, *shapes):
    return [random.standard_normal(shape, "f") for shape in shapes]


def standardised(x, axes, epsilon):
    centred = x - x.mean(axes, "d", keepdims=True)
    return centred / np.sqrt(centred.var(axes, keepdims=True) + epsilon)


@case
def attention(random):
    query, key, value, mask = normal(random, (4, 5, 8), (2, 6, 8), (2, 6, 3), (5, 6))
    scores = np.tanh(query @ key.repeat(2, 0).swapaxes(1, 2) * 0.5 / 3) * 3 + mask
    powers = np.exp(scores, dtype="d") * np.tri(5, 6)
    expected = powers / powers.sum(-1, keepdims=True) @ value.repeat(2, 0)
    return [query, key, value, mask], {"scale": 0.5, "softcap": 3, "causal": 1}, expected


@case
def average_pool(random):
    (x,) = normal(random, (2, 3, 8))
    windows = sliding_window_view(np.pad(x, [(0, 0), (0, 0), (1, 1)]), 3, -1)[:, :, ::2]
    attributes = {"window": [3], "strides": [2], "padding": [1, 1], "count_padding": 1}
    return [x], attributes, windows.mean(-1)


@case
def batch_norm(random):
    x, mean, spread, scale, bias = normal(random, (2, 3, 5), 3, 3, 3, 3)
    expected = (x.swapaxes(1, 2) - mean) / np.sqrt(spread**2 + 0.25) * scale + bias
    return [x, mean, spread**2, scale, bias], {"epsilon": 0.25}, expected.swapaxes(1, 2)


@case
def border(random):
    (x,) = normal(random, (3, 4))
    return [x], {"padding": [2, 0, 1, 3], "mode": "reflect"}, np.pad(x, [(2, 0), (1, 3)], "reflect")


@case
def convolution(random):
    x, weights, bias = normal(random, (2, 3, 6, 7), (4, 3, 2, 3), 4)
    windows = sliding_window_view(x, (2, 3), (2, 3))[:, :, ::2]
    expected = np.einsum("nchwij,ocij->nohw", windows, weights) + bias[:, None, None]
    return [x, weights, bias], {"strides": [2, 1]}, expected


@case
def cumulative_sum(random):
    (x,) = normal(random, (3, 11))
    return [x], {"axis": 1, "reverse": 1}, x[:, ::-1].cumsum(1, "d")[:, ::-1]


@case
def depth_to_space(random):
    (x,) = normal(random, (1, 2, 3, 8))
    expected = np.zeros((1, 4, 6, 2))
    for i, j in np.ndindex(2, 2):
        expected[:, i::2, j::2] = x[..., 2 * i + j :: 4]
    return [x], {"block": 2, "channels_first": 1}, expected


@case
def dequantize_linear(random):
    x, zero = random.integers(-128, 128, (2, 3), "b"), np.int8([-1, 0, 5])
    scale = np.float32([0.5, 2, 0.25])
    return [x, scale, zero], {"axis": 1}, (x.astype("d") - zero) * scale


@case
def fft(random):
    (x,) = normal(random, (3, 10, 1))
    spectrum = np.fft.rfft(x[..., 0], 12)
    return [x], {"length": 12, "onesided": 1}, np.stack([spectrum.real, spectrum.imag], -1)


@case
def gather_elements(random):
    (x,) = normal(random, (4, 3))
    indices = random.integers(0, 4, (5, 3))
    return [x, indices], {"axis": 0}, np.take_along_axis(x, indices, 0)


@case
def grid_sample(random):
    inputs, attributes = normal(random, (2, 3, 4, 5), (2, 6, 7, 2)), {"outside": "reflection"}
    return inputs, attributes, sampling_reference.grid_sample(*inputs, **attributes)


@case
def group_norm(random):
    x, scale, bias = normal(random, (2, 6, 5), 6, 6)
    expected = standardised(x.reshape(2, 2, 15), 2, 0.25).reshape(x.shape)
    return (
        [x, scale, bias],
        {"groups": 2, "epsilon": 0.25},
        (expected.T * scale[:, None] + bias[:, None]).T,
    )


@case
def magnitude(random):
    (x,) = normal(random, (3, 5, 2))
    return [x], {}, np.linalg.norm(x, axis=-1)


@case
def matmul(random):
    a, b = normal(random, (2, 3, 4), 4)
    return [a, b], {}, a @ b


@case
def max_pool(random):
    (x,) = normal(random, (1, 2, 5))
    expected = np.stack([x[..., i : i + 2].max(-1) for i in (0, 2, 4)], -1)
    return [x], {"window": [2], "strides": [2], "ceil_mode": 1}, expected


@case
def moments(random):
    (x,) = normal(random, (3, 9))
    mean = x.mean(1, "d", keepdims=True)
    return [x], {"axes": [1]}, (mean, x.var(1, "d", keepdims=True), x - mean)


@case
def quantize_linear(_):
    x, scale = np.float32([-9, 0.25, 0.75, 3, 200]), np.float32([0.5])
    return [x, scale, np.uint8([3])], {}, np.uint8((np.rint(x / scale) + 3).clip(0, 255))


@case
def roi_align(random):
    boxes = np.float32([[1, 2, 13, 9.5], [-3, 0.5, 4, 20]])
    inputs = [*normal(random, (2, 3, 8, 9)), boxes, np.array([1, 0])]
    attributes = {"size": [2, 3], "scale": 0.5, "half_pixel": 1}
    return inputs, attributes, sampling_reference.roi_align(*inputs, **attributes)


@case
def silu(random):
    (x,) = normal(random, 50)
    return [x], {}, x / (1 + np.exp(-x, dtype="d"))


@case
def space_to_depth(random):
    (x,) = normal(random, (1, 4, 6, 2))
    return [x], {"block": 2}, np.concatenate([x[:, i::2, j::2] for i, j in np.ndindex(2, 2)], 3)


@case
def tile(random):
    (x,) = normal(random, (2, 3))
    return [x], {"repeats": [3, 2]}, np.tile(x, (3, 2))


@case
def transposed_convolution(random):
    x, weights = normal(random, (1, 3, 4), (3, 2, 3))
    expected = np.zeros((1, 2, 9))
    for at in range(4):
        expected[:, :, 2 * at : 2 * at + 3] += np.einsum("nc,cok->nok", x[..., at], weights)
    return [x, weights], {"size": [9], "strides": [2]}, expected


@case
def top_k(random):
    (x,) = normal(random, (3, 9, 4))
    return [x], {"k": 5, "axis": 1}, best_of(x, 5, 1)


@case
def triangle(random):
    (x,) = normal(random, (2, 4, 5))
    return [x, np.int64([1])], {"upper": 1}, np.triu(x, 1)


@case
def truncate(_):
    least = np.iinfo("i").min
    return [np.float32([-1.9, 2.9, np.nan, 3e9])], {}, np.int32([-1, 2, least, least])


@case
def wrap_indices(_):
    indices = np.int64([-7, -1, 0, 6])
    return [indices, np.int64([7])], {}, indices % 7


def recurrence(random, gates, step):
    """`step` takes the gates' shares of the input and of the hidden state, and both states."""
    x, w, r = normal(random, (5, 2, 3), (4 * gates, 3), (4 * gates, 4))
    states, rows = np.zeros((2, 2, 4)), []
    for row in x:
        states = step(np.split(row @ w.T, gates, 1), np.split(states[0] @ r.T, gates, 1), *states)
        rows.append(states[0])
    return [x, w, r], {}, (np.array(rows), *states[: 2 if gates == 4 else 1])


def logistic(x):
    return 1 / (1 + np.exp(-x))


@case
def rnn_layer(random):
    return recurrence(random, 1, lambda x, h, _, cell: (np.tanh(x[0] + h[0]), cell))


@case
def gru_layer(random):
    def step(x, h, hidden, cell):
        reset, update = logistic(x[0] + h[0]), logistic(x[1] + h[1])
        return (1 - update) * np.tanh(x[2] + reset * h[2]) + update * hidden, cell

    return recurrence(random, 3, step)


@case
def lstm_layer(random):
    def step(x, h, _, cell):
        admit, forget, new, emit = np.add(x, h)
        cell = logistic(forget) * cell + logistic(admit) * np.tanh(new)
        return logistic(emit) * np.tanh(cell), cell

    return recurrence(random, 4, step)


@case
def non_max_suppression(random):
    inputs = [random_boxes(random, (2, 30), 0.8), random.random((2, 3, 30), "f")]
    inputs += [np.array(0.2, "f"), np.array(0.4, "f")]
    return inputs, {"max_boxes": 12}, suppressed(*inputs, 12)


@case
def nonzero(random):
    x = random.integers(0, 2, (3, 4)).astype("f")
    count = np.array(np.count_nonzero(x))
    return [x], {}, (np.pad(np.argwhere(x), [(0, 12 - count), (0, 0)]), count)
