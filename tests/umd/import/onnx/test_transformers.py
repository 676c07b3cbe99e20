# SPDX-License-Identifier: MIT
"""The operators of transformers, ONNX's and ONNX Runtime's own, against that CPU or NumPy."""

import math
import os

import numpy as np
import pytest
from onnx_support import assert_close, floats, imported, on_cpu, provided
from random_transformers import MAKERS, Dice
from single_nodes import Fixed, node_model

import npu_stack

ROUNDS = int(os.environ.get("NPU_RANDOM_NODES", "25"))


@pytest.mark.parametrize("name", MAKERS)
def test_random_nodes_match_the_cpu(name, capfd):
    for seed in range(ROUNDS):
        model, feed = MAKERS[name](Dice(seed, len(name)))
        try:
            expected = on_cpu(model, feed)
            assert_close(imported(model, feed)[0], expected)
            if seed < 2:
                assert_close(provided(model, feed, capfd), expected)
        except Exception as error:
            error.add_note(f"seed {seed}: {model.graph.node[0]}")
            raise


def random_sum(d):
    extents = {letter: d.size(4) for letter in "abcdAB"}
    hidden = [d.size(3) for _ in range(d.size(2, 0))]
    terms, shapes = [], []
    for _ in range(d.size(4)):
        letters = [d.pick(*extents) for _ in range(d.size(3, 0))]
        own = {letter: d.pick(n, n, n, 1) for letter, n in extents.items()}
        shape = [own[letter] for letter in letters]
        if d.flag():
            at = d.size(len(letters), 0)
            letters.insert(at, "...")
            shape[at:at] = d.ones_or(*hidden)[d.size(len(hidden), 0) :]
        terms.append("".join(letters))
        shapes.append(shape)
    equation = ", ".join(terms)
    kept = [letter for letter in extents if letter in equation and d.flag()]
    result = " -> " + "".join(d.random.permutation([*kept, "..."]))
    return equation + d.pick(" ", result), shapes


@pytest.mark.parametrize("dtype", [np.float32, np.int32, np.int64])
def test_random_sums_match_numpy(dtype):
    for seed in range(4 * ROUNDS):
        d = Dice(seed)
        equation, shapes = random_sum(d)
        operands = [(d.below(9, *shape) - 4).astype(dtype) for shape in shapes]
        model, feed = node_model("Einsum", operands, equation=equation)
        expected = np.asarray(np.einsum(equation, *operands), dtype)
        np.testing.assert_array_equal(imported(model, feed)[0][0], expected, equation, strict=True)


def test_a_sum_of_no_terms_is_zero():
    model, feed = node_model("Einsum", [floats(2, 0), floats(0, 3)], equation="ij,jk")
    assert_close(imported(model, feed)[0], [np.zeros((2, 3), "f")])


def test_a_chain_of_products_avoids_the_outer_one():
    n = 1 << 16
    a, b = floats(n), floats(n, seed=1)
    model, feed = node_model("Einsum", [a, b, a, b], equation="i,j,i,j->")
    assert_close(imported(model, feed)[0], [np.asarray((a @ a) * (b @ b))])


@pytest.mark.parametrize(
    "equation",
    ["ij", "ij,jk,kl", "i,jk", "ij,jk->ii", "ij,jk->z", "ii,jk", "ij,kj", "i.j,jk", "ij,jk->->"],
)
def test_a_wrong_equation_is_an_error(equation):
    model, feed = node_model("Einsum", [floats(2, 3), floats(3, 4)], equation=equation)
    with pytest.raises(npu_stack.Error, match="Einsum") as caught:
        imported(model, feed)
    assert caught.value.status == npu_stack.Status.INVALID_MODEL


def normalised_groups(x, scale, bias):
    groups = x.reshape(2, -1, 3, 2).astype("d")
    centred = groups - groups.mean((1, 3), keepdims=True)
    unit = centred / np.sqrt(centred.var((1, 3), keepdims=True) + 1e-5)
    return unit.reshape(x.shape) * scale + bias


def test_the_operators_of_diffusion_models_match_numpy():
    """ONNX Runtime's CPU has no kernels for them."""
    x, skip, row = floats(2, 4, 5, 6), floats(2, 4, 5, 6, seed=1), floats(2, 6)
    scale, bias, more = (floats(6, seed=seed) for seed in range(3))
    lists = [Fixed(scale), Fixed(bias)]
    normal, first = normalised_groups(x, scale, bias), (0, 3, 1, 2)
    total = x + row[:, None, None] + more
    a, b = np.split(x[0] + bias, 2, -1)
    filters = floats(3, 1, 1, 6)
    for (model, feed), *expected in [
        (
            node_model("ms.GroupNorm", [x, *lists], groups=3, activation=1),
            normal / (1 + np.exp(-normal)),
        ),
        (
            node_model(
                "ms.GroupNorm",
                [x.transpose(first), *lists],
                groups=3,
                activation=0,
                channels_last=0,
            ),
            normal.transpose(first),
        ),
        (
            node_model("ms.SkipGroupNorm", [x, *lists, row, more], 2, groups=3, activation=0),
            normalised_groups(total, scale, bias),
            total,
        ),
        (
            node_model("ms.BiasSplitGelu", [x[0], bias]),
            a * b * (1 + np.vectorize(math.erf)(b / 2**0.5)) / 2,
        ),
        (node_model("ms.BiasAdd", [x[0], bias, skip[0]]), x[0] + bias + skip[0]),
        (node_model("ms.NhwcConv", [x, Fixed(filters)]), x @ filters[:, 0, 0].T),
    ]:
        assert_close(imported(model, feed)[0], [y.astype("f") for y in expected])


def decoding(last_place, past):
    new = [floats(1, 1, 8, seed=seed) for seed in range(3)]
    inputs = [*new, past, past, np.int32([last_place]), Fixed(np.int32(3))]
    return node_model("ms.GroupQueryAttention", inputs, 3, num_heads=1, kv_num_heads=1)


def test_what_a_cache_holds_beyond_its_tokens_does_not_matter():
    past = floats(1, 1, 6, 8)
    past[:, :, 2:] = np.nan
    model, feed = decoding(2, past)
    assert_close(imported(model, feed)[0], on_cpu(model, feed))


@pytest.mark.parametrize("last_place", [-1, 3, 2**31 - 1])
def test_a_length_beyond_the_cache_fails_the_run(last_place):
    with pytest.raises(npu_stack.Error, match="seqlens_k does not fit"):
        imported(*decoding(last_place, floats(1, 1, 2, 8)))


@pytest.mark.parametrize("start", [-1, 3, 2**63 - 1])
def test_an_update_beyond_the_cache_fails_the_run(start):
    model, feed = node_model("TensorScatter", [floats(1, 4, 3), floats(1, 2, 3), np.array([start])])
    with pytest.raises(npu_stack.Error) as caught:
        imported(model, feed)
    assert caught.value.status == npu_stack.Status.JOB_FAILED


def test_a_real_signal_needs_no_last_axis():
    model, feed = node_model("STFT", [floats(2, 60), Fixed(np.int64(5)), Fixed(floats(20))])
    assert_close(imported(model, feed)[0], on_cpu(model, feed))


def test_only_a_silent_frame_has_bins_without_a_phase():
    signal = np.repeat(np.float32([[0.5, 0]]), 20, 1)
    model, feed = node_model("STFT", [signal, Fixed(np.int64(20)), Fixed(np.ones(20, "f"))])
    (ours,), (theirs,) = imported(model, feed)[0], on_cpu(model, feed)
    assert_close([ours], [theirs])
    np.testing.assert_array_equal(ours.any(-1), theirs.any(-1))


def damaged(d, model):
    """One input has another shape or type or is left out, or one attribute has another value."""
    node, tensor = model.graph.node[0], d.pick(*model.graph.input).type.tensor_type
    harm = d.pick("extent", "extent", "rank", "type", "missing", "attribute")
    if harm == "extent" and tensor.shape.dim:
        d.pick(*tensor.shape.dim).dim_value = d.pick(0, 0, 1, 7)
    elif harm == "rank":
        del tensor.shape.dim[d.size(3, 0) :]
    elif harm == "type":
        tensor.elem_type = d.pick(1, 3, 6, 7, 9, 10)
    elif harm == "attribute" and node.attribute:
        d.pick(*node.attribute).i = d.pick(0, -1, -2, 3, 2**31 - 1, -(2**63))
    else:
        node.input[d.size(len(node.input)) - 1] = ""
    return model.SerializeToString()


@pytest.mark.parametrize("name", MAKERS)
def test_a_damaged_node_compiles_or_is_refused_with_a_reason(name):
    statuses = set()
    for seed in range(4 * ROUNDS):
        d = Dice(seed, len(name))
        try:
            npu_stack.Model(damaged(d, MAKERS[name](d)[0]))
        except npu_stack.Error as error:
            statuses.add(error.status)
    assert statuses and statuses <= {npu_stack.Status.INVALID_MODEL, npu_stack.Status.UNSUPPORTED}
