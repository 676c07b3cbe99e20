# SPDX-License-Identifier: MIT
"""Turns float nodes between a dequantize and a quantize into integer ones.

The ATen mapping knows floats only, so this works on the nodes that it made. It pushes each
dequantize forward, past whatever can be done on the integers, until it meets a quantize and both
vanish. A node that it cannot pass stays as it is, which is slower but just as right.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import torch

from .. import Quantization, Role
from .._torch.aten import Unsupported
from .._torch.aten.draft import Draft, Node, Tensor

# These give some of their input's values, or zeros, so they work on integers in any quantization.
_MOVES = {"broadcast", "concat", "max_pool_2d", "pad", "reshape", "slice", "transpose"}
# These compute new values, so they need to know how their result will be quantized.
_LAYERS = {"conv_2d", "depthwise_conv_2d", "fully_connected", "transpose_conv_2d"}
_COMPUTES = {
    *_LAYERS,
    *("add", "average_pool_2d", "batch_matmul", "clamp", "gelu", "hard_swish", "leaky_relu"),
    *("logistic", "mean", "mul", "sub", "tanh"),
}
# Quantizing before one of these is the same as quantizing after it.
_COMMUTES = {"clamp", "concat", "reshape", "slice", "transpose"}

_MAX_SUM = 2**31 - 1  # the accumulator's
# The integer operators round as LiteRT's do, which wrap on a result of 2^30 steps or more. Their
# fixed point has lost its precision some way before that.
_MAX_STEPS = 2**24


def _same_steps(tensors: Sequence[Tensor]) -> bool:
    return len({(x.dtype, x.quantization) for x in tensors}) == 1


def _runs(node: Node) -> bool:
    trial = Draft()
    inputs = [x and replace(x, role=Role.INPUT, data=None) for x in node.inputs]
    trial.inputs = [x for x in inputs if x]
    trial.outputs = [replace(node.output, role=Role.OUTPUT)]
    trial.nodes = [replace(node, inputs=tuple(inputs), output=trial.outputs[0])]
    try:
        trial.finish()
    except Unsupported:
        return False
    return True


def _scales(x: Tensor) -> torch.Tensor:
    assert x.quantization
    return torch.tensor(x.quantization.scales, dtype=torch.float64)


def _reach(x: Tensor) -> int:
    """How many steps from its zero point an element can be."""
    assert x.quantization
    limits, zeros = torch.iinfo(x.dtype), x.quantization.zero_points
    return int(max(limits.max - min(zeros), max(zeros) - limits.min))


def _saturates(node: Node) -> bool:
    """Whether an integer node, on any input, gives its true result or the range's end."""
    x, *others = (each for each in node.inputs if each)
    step = float(_scales(node.output))
    total, scale = _reach(x), float(_scales(x).max())  # the greatest sum, and what 1 in it is
    if node.kind in ("add", "sub"):
        total, scale = total + _reach(others[0]), max(scale, float(_scales(others[0]).max()))
    elif node.kind in ("mean", "average_pool_2d"):
        window = node.attributes.get("window")
        folded = math.prod(x.shape) // max(math.prod(node.output.shape), 1)
        count = math.prod(window) if isinstance(window, tuple) else max(folded, 1)
        total, scale = total * count, scale / count
    elif others:
        weights, *bias = others
        total, scale = total * _reach(weights), scale * float(_scales(weights).max())
        if node.kind == "batch_matmul":
            total *= x.shape[-1]
        elif node.kind in _LAYERS:
            total *= math.prod(weights.shape) // max(node.output.shape[-1], 1)
        if bias and bias[0].data is not None:
            # The bias was rounded to the sum's steps, which must then be the finer ones.
            if scale > step:
                return False
            total += int(bias[0].data.abs().max())
    return total <= _MAX_SUM and total * scale / step <= _MAX_STEPS


def _channels_after(node: Node, source: Tensor, q: Quantization) -> Quantization | None:
    """The quantization of a moved tensor that has a scale for each channel, if it keeps one."""
    before, after = source.shape, node.output.shape
    if node.kind == "transpose":
        order = node.attributes["permutation"]
        assert isinstance(order, tuple)
        return replace(q, axis=order.index(q.axis))
    if node.kind == "reshape":
        for axis, size in enumerate(after):
            if (math.prod(after[:axis]), size) == (math.prod(before[: q.axis]), before[q.axis]):
                return replace(q, axis=axis)
    return None


class _Rewriter:
    def __init__(self, nodes: Sequence[Node]) -> None:
        self.nodes: list[Node] = []
        self._readers: dict[Tensor | None, list[Node]] = defaultdict(list)
        for node in nodes:
            for tensor in node.inputs:
                self._readers[tensor].append(node)
        self._steps: dict[Tensor | None, Tensor] = {}  # what a float tensor was dequantized from
        self._equal: dict[Tensor | None, Tensor] = {}  # what stands in for a quantize's result

    def add(self, node: Node) -> None:
        node = replace(node, inputs=tuple(self._equal.get(x, x) for x in node.inputs))
        source = node.inputs[0]
        if node.kind == "dequantize" and source:
            self._steps[node.output] = source
        elif node.kind == "quantize" and source in self._steps:
            if _same_steps([self._steps[source], node.output]):
                self._equal[node.output] = self._steps[source]
                return
        elif (integers := self._on_integers(node)) and all(map(_runs, integers)):
            self.nodes += integers
            result = self._steps[node.output] = integers[-1].output
            node = Node("dequantize", (result,), node.output, {}, node.name)
        self.nodes.append(node)

    def _on_integers(self, node: Node) -> list[Node]:
        if node.kind == "concat" and (joined := self._joined(node)):
            return joined
        integer = self._moved(node) or self._computed(node)
        return [integer] if integer else []

    def _joined(self, node: Node) -> list[Node]:
        """Brings each part of a concatenation to the result's steps."""
        target = self._target(node.output)
        if not target or not all(x in self._steps for x in node.inputs):
            return []

        def like_target(x: Tensor) -> Tensor:
            return Tensor(x.shape, target.dtype, quantization=target.quantization)

        parts = [self._steps[x] for x in node.inputs]
        scaled = {
            x: Node("clamp", (x,), like_target(x), {}, node.name)
            for x in parts
            if not _same_steps([x, target])
        }
        if not all(map(_saturates, scaled.values())):
            return []
        inputs = tuple(scaled[x].output if x in scaled else x for x in parts)
        return [*scaled.values(), replace(node, inputs=inputs, output=like_target(node.output))]

    def _moved(self, node: Node) -> Node | None:
        if node.kind not in _MOVES or not all(x in self._steps for x in node.inputs):
            return None
        inputs = [self._steps[x] for x in node.inputs]
        q = inputs[0].quantization
        if q and len(q.scales) > 1:
            q = _channels_after(node, inputs[0], q)
        if not q or not _same_steps(inputs):
            return None
        output = Tensor(node.output.shape, inputs[0].dtype, quantization=q)
        return replace(node, inputs=tuple(inputs), output=output)

    def _computed(self, node: Node) -> Node | None:
        operands = node.inputs[:2] if node.kind in _LAYERS else node.inputs
        if node.kind not in _COMPUTES or not all(x in self._steps for x in operands):
            return None
        inputs, target = [self._steps[x] for x in operands], self._target(node.output)
        # The 16-bit operators are approximations that PyTorch's are not.
        if not target or any(x.dtype.itemsize != 1 for x in (*inputs, target)):
            return None
        if node.kind == "average_pool_2d" and not _same_steps([*inputs, target]):
            # A pool cannot change the scale. A mean can, and a pool of the whole picture is one.
            whole = {"window": inputs[0].shape[1:3], "padding": (0, 0, 0, 0)}
            if any(node.attributes.get(key) != value for key, value in whole.items()):
                return None
            node = replace(node, kind="mean", attributes={"axes": (1, 2), "keep_dims": 1})
        if node.kind in _LAYERS and len(node.inputs) > 2 and node.inputs[2]:
            if not (bias := self._bias(node.inputs[2], *inputs)):
                return None
            inputs.append(bias)
        output = Tensor(node.output.shape, target.dtype, quantization=target.quantization)
        integer = replace(node, inputs=tuple(inputs), output=output)
        return integer if _saturates(integer) else None

    def _target(self, tensor: Tensor) -> Tensor | None:
        """A tensor with the quantization that all uses of a float tensor end in."""
        targets = []
        for node in self._readers[tensor]:
            further = self._target(node.output) if node.kind in _COMMUTES else None
            if not (target := node.output if node.kind == "quantize" else further):
                return None
            targets.append(target)
        return targets[0] if tensor.role == Role.INTERMEDIATE and _same_steps(targets) else None

    def _bias(self, bias: Tensor, source: Tensor, weights: Tensor) -> Tensor | None:
        """A constant bias in the accumulator's steps, if it fits there."""
        bias = self._steps.get(bias, bias)
        if bias.data is None or not source.quantization or not weights.quantization:
            return None

        def vector(numbers: Sequence[float]) -> torch.Tensor:
            return torch.tensor(numbers, dtype=torch.float64)

        real = bias.data.double()
        if q := bias.quantization:
            real = (real - vector(q.zero_points)) * vector(q.scales)
        scales = vector(weights.quantization.scales) * source.quantization.scales[0]
        if len(scales) not in (1, len(real)):
            return None
        steps = (real / scales).round()
        fits = (steps.abs() <= _MAX_SUM).all()
        return Tensor(bias.shape, torch.int32, Role.CONSTANT, data=steps.int()) if fits else None


def use_integers(draft: Draft) -> None:
    """Rewrites a draft that has its outputs. The dequantize nodes that nothing reads stay in it."""
    rewriter = _Rewriter(draft.nodes)
    for node in draft.nodes:
        rewriter.add(node)
    draft.nodes = rewriter.nodes
