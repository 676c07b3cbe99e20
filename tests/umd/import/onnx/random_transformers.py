# SPDX-License-Identifier: MIT
"""Random nodes of the operators of transformers, in the forms that ONNX Runtime's CPU runs."""

import numpy as np
from single_nodes import Fixed, node_model

MAKERS = {}


def maker(function):
    MAKERS[function.__name__] = function
    return function


class Dice:
    def __init__(self, *seed):
        self.random = np.random.default_rng(seed)

    def size(self, most=5, least=1):
        return int(self.random.integers(least, most + 1))

    def pick(self, *choices):
        return choices[self.size(len(choices)) - 1]

    def maybe(self, value):
        return self.pick(value, None)

    def flag(self):
        return self.size(1, 0)

    def floats(self, *shape):
        return self.random.standard_normal(shape, "f")

    def weights(self, *shape):
        return Fixed(self.floats(*shape) / 2)

    def below(self, limit, *shape, dtype=np.int64):
        return self.random.integers(0, limit, shape).astype(dtype)

    def ones_or(self, *shape):
        """The shape, with some extents of 1."""
        return [self.pick(1, extent) for extent in shape]

    def angles(self, *shape):
        angles = self.floats(*shape) * 3
        return np.cos(angles), np.sin(angles)


def packed(heads):
    return heads.swapaxes(1, 2).reshape(heads.shape[0], heads.shape[2], -1)


@maker
def attention(d):
    batch, groups, queries, keys, size, value_size = (d.size() for _ in range(6))
    heads = groups * d.size(3)
    q, k = d.floats(batch, heads, queries, size), d.floats(batch, groups, keys, size)
    v = d.floats(batch, groups, keys, value_size)
    cache = d.pick("none", "past", "lengths")
    past = d.size() if cache == "past" else 0
    # The CPU shows a lone query all new keys, causal or not.
    is_causal = 0 if past and queries == 1 < keys else d.flag()
    pasts = [d.floats(batch, groups, past, n) if past else None for n in (size, value_size)]
    lengths = d.below(keys, batch) + 1 if cache == "lengths" else None
    shape = [*d.ones_or(batch, heads)[d.size(2, 0) :], queries, past + keys]
    mask = d.pick(None, d.floats(*shape), d.floats(*shape) > -1)
    counts = {}
    if d.flag():
        q, k, v = map(packed, (q, k, v))
        counts = {"q_num_heads": heads, "kv_num_heads": groups}
    return node_model(
        "Attention",
        [q, k, v, mask, *pasts, lengths],
        [True, past > 0, past > 0, True],
        is_causal=is_causal,
        scale=d.maybe(0.3),
        softcap=d.maybe(1.5),
        qk_matmul_output_mode=d.pick(0, 1, 3),
        **counts,
    )


@maker
def rotary_embedding(d):
    batch, heads, length, pairs, rest = d.size(), d.size(), d.size(), d.size(), d.pick(0, 2)
    x = d.floats(batch, heads, length, 2 * pairs + rest)
    positions = d.maybe(d.below(9, batch, length))
    tables = d.angles(batch, length, pairs) if positions is None else d.angles(9, pairs)
    return node_model(
        "RotaryEmbedding",
        [d.pick(x, packed(x)), *tables, positions],
        num_heads=heads,
        interleaved=d.flag(),
        rotary_embedding_dim=2 * pairs if rest else 0,
    )


@maker
def tensor_scatter(d):
    shape = [d.size() for _ in range(d.size(4, 2))]
    axis, mode = d.size(len(shape) - 1), d.pick("linear", "circular")
    update = [*shape[:axis], d.size(shape[axis]), *shape[axis + 1 :]]
    starts = d.below(20 if mode == "circular" else shape[axis] - update[axis] + 1, shape[0])
    inputs = [d.floats(*shape), d.floats(*update), d.maybe(starts)]
    return node_model("TensorScatter", inputs, axis=axis - d.pick(0, len(shape)), mode=mode)


@maker
def projecting_attention(d):
    batch, heads, length, size, width = (d.size() for _ in range(5))
    past = d.pick(0, d.size())
    sizes = [heads * size, heads * size, heads * (size if past else d.size())]
    total = past + length
    ends = d.below(total, batch) + 1
    padding = d.below(2, batch, total) | (np.arange(total) == 0)
    mask = d.pick(
        None, ends, np.append(ends, ends // 2), padding, padding[:, None].repeat(length, 1)
    )
    is_causal = d.flag() if mask is None or mask.shape != (2 * batch,) else 0
    inputs = [
        d.floats(batch, length, width),
        d.weights(width, sum(sizes)),
        d.weights(sum(sizes)),
        None if mask is None else mask.astype(np.int32),
        d.floats(2, batch, heads, past, size) if past else None,
        None if past else d.maybe(d.floats(*d.ones_or(batch, heads), length, total)),
    ]
    return node_model(
        "ms.Attention",
        inputs,
        2 if past else 1,
        num_heads=heads,
        qkv_hidden_sizes=sizes if sizes[1] != sizes[2] else None,
        unidirectional=is_causal,
        scale=d.maybe(0.4),
        mask_filter_value=d.maybe(-3.0),
    )


@maker
def multi_head_attention(d):
    batch, heads, queries, size = (d.size() for _ in range(4))
    form = d.pick("plain", "past", "cached")
    keys = queries if form == "past" else d.size()
    value_size = d.size() if form == "plain" else size
    past = d.size() if form == "past" else 0
    k, v = d.floats(batch, heads, keys, size), d.floats(batch, heads, keys, value_size)
    padding = d.below(2, batch, past + keys) | (np.arange(past + keys) == 0)
    mask = d.pick(None, d.below(past + keys, batch) + 1, padding)
    inputs = [
        d.floats(batch, queries, heads * size),
        *((k, v) if form == "cached" else (packed(k), packed(v))),
        d.maybe(d.weights(heads * (2 * size + value_size))),
        None if mask is None else mask.astype(np.int32),
        d.maybe(d.floats(*d.ones_or(batch, heads), queries, past + keys)),
        *(d.floats(batch, heads, past, size) if past else None for _ in range(2)),
    ]
    return node_model(
        "ms.MultiHeadAttention",
        inputs,
        3 if past else 1,
        num_heads=heads,
        unidirectional=d.flag() if keys <= queries or queries == 1 else 0,
        scale=d.maybe(0.4),
    )


@maker
def group_query_attention(d):
    step = d.pick("prompt", "token", "more")
    batch, fresh = 1 if step == "more" else d.size(3), 1 if step == "token" else d.size(6, 2)
    groups, size = d.size(2), d.pick(16, 32)
    heads = groups * d.size(3)
    total = fresh + (0 if step == "prompt" else d.size())
    lengths = np.append(d.below(total, batch - 1) + 1, total)
    room = d.pick(total - fresh, total + 3)
    parts = [d.floats(batch, fresh, n * size) for n in (heads, groups, groups)]
    rotates = d.flag()
    # The CPU's kernels disagree on where the window of a padding token lies.
    window = d.maybe(d.size(4)) if lengths.min() >= fresh else None
    inputs = [
        *d.pick(parts, [np.concatenate(parts, 2), None, None]),
        *(d.floats(batch, groups, room, size) for _ in range(2)),
        (lengths - 1).astype(np.int32),
        Fixed(np.int32(total)),
        *(map(Fixed, d.angles(20, d.pick(8, size // 2))) if rotates else [None, None]),
        d.maybe(d.below(14, batch, fresh)) if rotates else None,
        d.maybe(d.floats(*d.ones_or(batch, heads), fresh, total)),
        d.maybe(d.weights(heads)),
    ]
    return node_model(
        "ms.GroupQueryAttention",
        inputs,
        3,
        num_heads=heads,
        kv_num_heads=groups,
        do_rotary=rotates,
        rotary_interleaved=d.flag(),
        local_window_size=window,
        scale=d.maybe(0.2),
        softcap=d.maybe(2.0),
        smooth_softmax=d.maybe(1),
    )


@maker
def runtimes_rotary_embedding(d):
    batch, heads, length, pairs, rest = d.size(), d.size(), d.size(), d.size(), d.pick(0, 2)
    x = d.floats(batch, heads, length, 2 * pairs + rest)
    positions = d.pick(d.below(12, batch, length), d.below(6, 1))
    return node_model(
        "ms.RotaryEmbedding",
        [d.pick(x, packed(x)), positions, *map(Fixed, d.angles(12, pairs))],
        num_heads=heads if rest else d.maybe(heads),
        interleaved=d.flag(),
        rotary_embedding_dim=2 * pairs if rest else None,
    )


@maker
def skip_norm(d):
    shape = d.size(), d.size(), d.size(20, 4)
    kind, lists = d.pick(("Layer", 2), ("SimplifiedLayer", 1))
    skip = d.floats(*d.pick(shape, shape[1:], (1, *shape[1:])))
    optional = (d.maybe(d.weights(shape[2])) for _ in range(lists))
    inputs = [d.floats(*shape), skip, d.weights(shape[2]), *optional]
    outputs = [True, False, False, True]
    return node_model(f"ms.Skip{kind}Normalization", inputs, outputs, epsilon=d.maybe(0.1))


@maker
def simplified_norm(d):
    shape = [d.size() for _ in range(d.size(4))]
    axis = d.size(len(shape)) - 1
    inputs = [d.floats(*shape), d.weights(*shape[axis:])]
    return node_model("SimplifiedLayerNormalization", inputs, 2, axis=axis, epsilon=d.maybe(0.1))


@maker
def embedding_norm(d):
    batch, length, width, has_segments = d.size(), d.size(), d.size(20, 4), d.flag()
    inputs = [
        d.below(11, batch, length, dtype=np.int32),
        d.below(2, batch, length, dtype=np.int32) if has_segments else None,
        d.weights(11, width),
        d.weights(7, width),
        d.weights(2, width) if has_segments else None,
        d.weights(width),
        d.weights(width),
        d.maybe(d.below(2, batch, length, dtype=np.int32)),
        d.maybe(d.below(7, d.pick(1, batch), length, dtype=np.int32)),
    ]
    return node_model("ms.EmbedLayerNormalization", inputs, 3, epsilon=d.maybe(0.1))


@maker
def gelu(d):
    x = d.floats(d.size(), d.size(40)) * 3
    bias = d.weights(x.shape[1])
    return d.pick(
        node_model("ms.Gelu", [x]),
        node_model("ms.BiasGelu", [x, bias]),
        node_model("ms.FastGelu", [x, d.maybe(bias)]),
        node_model("ms.QuickGelu", [x], alpha=d.maybe(1.0)),
    )


@maker
def fused_matmul(d):
    batch, depth = [d.size() for _ in range(d.size(2, 0))], d.size()
    operands, flags = [], {}
    for name, matrix in ("A", [d.size(), depth]), ("B", [depth, d.size()]):
        flags[f"trans{name}"] = is_transposed = d.flag()
        flags[f"transBatch{name}"] = is_inside = d.flag() if batch else 0
        rows, columns = matrix[::-1] if is_transposed else matrix
        shape = [rows, *batch] if is_inside else [*batch, rows]
        operands.append(d.floats(*shape, columns))
    return node_model("ms.FusedMatMul", operands, alpha=d.maybe(0.25), **flags)


@maker
def fused_gemm(d):
    rows, depth, columns = d.size(), d.size(), d.size()
    activation, numbers = d.pick(
        ("Relu", {}),
        ("Tanh", {}),
        ("Softsign", {}),
        ("LeakyRelu", {"activation_alpha": 0.3}),
        ("HardSigmoid", {"activation_alpha": 0.3, "activation_beta": 0.4}),
        ("Selu", {"activation_alpha": 1.5, "activation_gamma": 0.9}),
    )
    inputs = [d.floats(rows, depth), d.weights(columns, depth), d.maybe(d.weights(columns))]
    manner = {"transB": 1, "alpha": d.maybe(0.5), "activation": activation}
    return node_model("ms.FusedGemm", inputs, **manner, **numbers)


@maker
def fused_convolution(d):
    channels, filters, side = d.size(), d.size(), d.size(7, 3)
    activation, numbers = d.pick(
        ("Relu", None),
        ("Sigmoid", None),
        ("LeakyRelu", [0.3]),
        ("Clip", [-0.5, 1.5]),
        ("HardSigmoid", [0.3, 0.4]),
    )
    inputs = [
        d.floats(2, channels, side, side),
        d.weights(filters, channels, 3, 3),
        d.maybe(d.weights(filters)),
        d.maybe(d.floats(2, filters, side, side)),
    ]
    manner = {"pads": [1] * 4, "activation": activation, "activation_params": numbers}
    return node_model("ms.FusedConv", inputs, **manner)


@maker
def mixture_of_experts(d):
    tokens, experts, width, inner = d.pick(1, 2, 9), d.size(8, 2), 4 * d.size(), 4 * d.size()
    activation = d.pick("relu", "gelu", "silu", "identity", "swiglu")
    is_gated = activation == "swiglu"
    inputs = [
        d.floats(tokens, width),
        d.floats(tokens, experts),
        d.weights(experts, inner * (1 + is_gated), width),
        d.maybe(d.weights(experts, inner * (1 + is_gated))),
        d.weights(experts, width, inner),
        d.maybe(d.weights(experts, width)),
    ]
    gate = {"activation_alpha": 1.7, "activation_beta": 1.0, "swiglu_limit": 1.5}
    gate = {"swiglu_fusion": 1} | {name: d.maybe(value) for name, value in gate.items()}
    return node_model(
        "ms.MoE",
        inputs,
        k=d.size(2),
        activation_type=activation,
        normalize_routing_weights=d.flag(),
        **(gate if is_gated else {}),
    )
