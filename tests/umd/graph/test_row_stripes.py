# SPDX-License-Identifier: MIT
"""Attention's scores, and the wide middle of two products, never reach memory."""

import numpy as np
import pytest
from graph_building import Compiled
from reference import assert_matches


def by_composite(apply, query, key, value, causal=0):
    return apply("attention", query, key, value, scale=0.125, causal=causal)


def causally(apply, query, key, value):
    return by_composite(apply, query, key, value, 1)


def as_exporters_write_it(apply, query, key, value):
    scores = apply("matmul", query, apply("transpose", key, permutation=[0, 1, 3, 2]))
    return apply("matmul", apply("softmax", apply("div", scores, np.array(8, "f"))), value)


def attend(function, length, key_heads):
    random = np.random.default_rng(length)
    inputs = [
        random.standard_normal((1, heads, length, 64), "f") for heads in (4, key_heads, key_heads)
    ]
    compiled = Compiled(function, *inputs)
    query, key, value = (x.repeat(4 // x.shape[1], 1) for x in inputs)
    powers = np.exp(query @ key.swapaxes(2, 3) / 8)
    powers = np.tril(powers) if function is causally else powers
    assert_matches(compiled.result, powers / powers.sum(3, keepdims=True) @ value, f"{length}")
    return compiled, sum(x.nbytes for x in inputs) + compiled.result.nbytes


@pytest.mark.parametrize(
    ("function", "key_heads"),
    [(by_composite, 4), (by_composite, 2), (causally, 4), (as_exporters_write_it, 4)],
)
def test_attention_moves_bytes_in_proportion_to_its_sequence(function, key_heads):
    """The scores of the longer one would be 16 times its operands. The query and the result may
    each pass through the scratch memory once more, which is less than the operands again."""
    for length in (200, 2000):
        compiled, operands = attend(function, length, key_heads)
        assert compiled.traffic() < 2.5 * operands
        assert compiled.scratch() < operands


@pytest.mark.parametrize("shape", [(3000, 32), (3, 1000, 32), (2, 3, 5, 100, 32)])
def test_the_middle_of_two_products_stays_in_sram_at_any_rank(shape):
    random = np.random.default_rng(1)
    x, up, down = (random.standard_normal(s, "f") for s in [shape, (512, 32), (32, 512)])

    def block(apply, a):
        wide = apply("rms_norm", apply("fully_connected", a, up), axis=len(shape) - 1, epsilon=1e-6)
        return apply("fully_connected", wide, down)

    compiled = Compiled(block, x)
    wide = x @ up.T
    assert_matches(compiled.result, wide / np.sqrt((wide**2).mean(-1, keepdims=True)) @ down.T, "")
    assert compiled.counters.bytes_written <= 2 * x.nbytes
    whole = Compiled(block, x, disable_pass="stripe-layers")
    assert whole.counters.bytes_written > wide.nbytes
    assert whole.result.tobytes() == compiled.result.tobytes()
