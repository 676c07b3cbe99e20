# SPDX-License-Identifier: MIT
"""Nodes that run as one job, with a program for each bucket of shapes."""

import math
import weakref
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import fx

from ... import Error, _native
from .. import programs
from ..aten import TYPES, Builder, Unsupported, Value, lower_node, name_of
from ..aten.fx import is_subgraph, spec_of
from ..aten.strides import dense_strides, memory_order
from ..eager import BadIndexError
from ..streams import synchronize
from . import symbols
from .bucket import Bucket, can_pad
from .options import Options
from .padded import lower_padded
from .symbols import Bindings, Size

Values = dict[fx.Node, Any]

_MAX_PROGRAMS = 32
# Weights that have changed this often are taken to be inputs like any other.
_MAX_FREEZES = 3

# The arguments that are worth compiling in: the device then gets them folded together and packed.
_FROZEN = {
    "aten::convolution": (1, 2),
    "aten::_native_batch_norm_legit_no_training": (1, 2, 3, 4),
    "aten::native_batch_norm": (1, 2, 3, 4),
}
# And those of a parameter, if the options ask the compiler to store weights in some other way.
_MATRICES = _FROZEN | {"aten::addmm": (0, 2), "aten::linear": (1, 2), "aten::mm": (1,)}
_VIEWS = ("aten::alias", "aten::detach", "aten::permute", "aten::t", "aten::transpose.int")

IS_PARAMETER = "npu_is_parameter"  # a key of a placeholder's `meta`


def _fixed_strides(node: fx.Node) -> tuple[int, ...] | None:
    """Those of a tensor that a program can use just as it is: on the NPU, with no open size."""
    example = node.meta["val"]
    strides = symbols.strides_of(example)
    if example.is_cpu or any(map(symbols.is_open, symbols.shape_of(example) + strides)):
        return None
    return strides


def is_write(node: fx.Node) -> bool:
    """Whether the node updates an argument of the graph, in a way that a program can."""
    if node.target is not torch.ops.aten.copy_.default:
        return False
    types = {each.meta["val"].dtype for each in node.all_input_nodes}
    return types <= TYPES.keys() and _fixed_strides(node.all_input_nodes[0]) is not None


def _is_weight(node: fx.Node, uses: Mapping[str, tuple[int, ...]]) -> bool:
    def as_weight(user: fx.Node) -> bool:
        if user.op == "output":  # kept for the backward pass
            return True
        places = [i for i, argument in enumerate(user.args) if argument is node]
        if name_of(user.target) in (_VIEWS if uses is _MATRICES else _VIEWS[:2]):
            return _is_weight(user, uses)
        return bool(places) and set(places) <= set(uses.get(name_of(user.target), ()))

    return all(map(as_weight, node.users))


def _order_of(example: torch.Tensor, bindings: Bindings) -> list[int]:
    """The dimensions from the outermost in memory to the innermost."""
    return memory_order([symbols.evaluate(size, bindings) for size in symbols.strides_of(example)])


def _await_job() -> None:
    """A bad index or divisor is an error of the call that has it, as on the CPU."""
    try:
        synchronize()
    except RuntimeError as error:
        if "index" in str(error) and "out of range" in str(error):
            raise BadIndexError(str(error)) from None
        raise


@dataclass
class _Output:
    shape: tuple[Size, ...]
    dtype: torch.dtype
    order: list[int]
    room: int | None = None  # the elements that the program writes, if the shape is padded
    written: fx.Node | None = None  # the argument that it replaces, if any


class _Program:
    def __init__(
        self, b: Builder, numbers: list[Size], outputs: list[_Output], options: Options
    ) -> None:
        self.address = programs.load(b, options.compiler)
        self.may_fail = b.graph.may_fail()
        self.numbers = numbers
        self.outputs = outputs
        weakref.finalize(self, torch.ops.npu_stack.release, self.address)


class Segment:
    def __init__(
        self, nodes: list[fx.Node], outputs: list[fx.Node], device: torch.device, options: Options
    ) -> None:
        self._nodes, self._outputs, self._device = nodes, outputs, device
        self._options = options
        inside = {*nodes, *(n for node in nodes for n in node.all_input_nodes if is_subgraph(n))}
        read = dict.fromkeys(n for node in nodes for n in node.all_input_nodes if n not in inside)
        self._numbers = [node for node in read if symbols.is_number(node)]
        self._tensors = [node for node in read if not symbols.is_number(node)]
        self._sizes = {s for node in (*read, *nodes) for s in symbols.open_sizes(node)}
        self._in_shapes = sorted({name for s in self._sizes for name in symbols.names_in(s)})
        self._paddable = True
        self._programs: _native.Cache[_Program] = _native.Cache(_MAX_PROGRAMS)
        self._freezes = 0
        self._stamps: list[int] = []
        arguments = [node for node in self._tensors if node.op == "placeholder"]
        self._freeze([node for node in arguments if self._is_constant(node)])

    def _is_constant(self, node: fx.Node) -> bool:
        is_matrix = self._options.freezes_matrices and node.meta.get(IS_PARAMETER)
        uses = _MATRICES if is_matrix else _FROZEN
        return _is_weight(node, uses) and _fixed_strides(node) is not None

    def _freeze(self, nodes: list[fx.Node]) -> None:
        self._frozen = nodes
        self._inputs = {node: _fixed_strides(node) for node in self._tensors if node not in nodes}

    def __call__(self, values: Values, bindings: Bindings) -> None:
        """Raises `Unsupported`, with nothing run, if the device refuses these sizes."""
        program = self._program_for(values, bindings)
        inputs = [self._laid_out(values[node], strides) for node, strides in self._inputs.items()]
        outputs = [self._allocate(output, values, bindings) for output in program.outputs]
        numbers = [symbols.evaluate(size, bindings) for size in program.numbers]
        torch.ops.npu_stack.run.default(program.address, inputs, numbers, outputs)
        if program.may_fail:
            _await_job()
        for node, tensor in zip(self._outputs, outputs, strict=True):
            values[node] = tensor.cpu() if node.meta["val"].is_cpu else tensor

    def _laid_out(self, x: torch.Tensor, strides: tuple[int, ...] | None) -> torch.Tensor:
        x = x.resolve_neg() if x.is_neg() else x
        if strides is None:
            return x.contiguous().to(self._device)
        # Dynamo has checked an argument's strides, but a fallback chooses its own.
        if x.stride() == strides or all(
            n <= 1 or a == b for n, a, b in zip(x.shape, x.stride(), strides, strict=True)
        ):
            return x
        return torch.empty_strided(x.shape, strides, dtype=x.dtype, device=self._device).copy_(x)

    def _allocate(self, output: _Output, values: Values, bindings: Bindings) -> torch.Tensor:
        if output.written:
            return values[output.written]
        shape = [symbols.evaluate(size, bindings) for size in output.shape]
        strides = dense_strides(shape, output.order)
        room = math.prod(shape) if output.room is None else output.room
        return torch.empty(room, dtype=output.dtype, device=self._device).as_strided_(
            shape, strides
        )

    def _program_for(self, values: Values, bindings: Bindings) -> _Program:
        if self._frozen:
            stamps = torch.ops.npu_stack.stamps.default([values[node] for node in self._frozen])
            if stamps != self._stamps:
                self._programs.clear()
                self._stamps, self._freezes = stamps, self._freezes + 1
                if self._freezes > _MAX_FREEZES:
                    self._freeze([])
        if self._paddable:
            padded = bindings | {
                name: _native.bucket_of(bindings[name]) for name in self._in_shapes
            }
            if all(
                can_pad(symbols.evaluate(size, bindings), symbols.evaluate(size, padded))
                for size in self._sizes
            ):
                key = tuple(padded[name] for name in self._in_shapes)
                try:
                    return self._cached(key, values, padded, pads=True)
                # Sizes that are equal, or one within another, need not be so when rounded.
                except (Unsupported, Error):
                    self._paddable = False
        return self._cached(tuple(bindings.items()), values, bindings, pads=False)

    def _cached(self, key: object, values: Values, bindings: Bindings, *, pads: bool) -> _Program:
        return self._programs.get(repr(key), lambda: self._compile(values, bindings, pads))

    def _compile(self, tensors: Values, bindings: Bindings, pads: bool) -> _Program:
        bucket = Bucket(Builder(), bindings)
        values = self._arguments(bucket, tensors, pads)
        gathered = self._lower(bucket, values, pads)
        outputs = [self._output(bucket, n, values[n], gathered.get(n)) for n in self._outputs]
        return _Program(bucket.b, list(bucket.numbers), outputs, self._options)

    def _arguments(self, bucket: Bucket, tensors: Values, pads: bool) -> Values:
        b, bindings = bucket.b, bucket.bindings
        values: Values = {node: b.constant(tensors[node]) for node in self._frozen}
        for node, strides in self._inputs.items():
            values[node] = b.input(spec_of(symbols.concrete(node, bindings)), strides, node.name)
        for node in self._numbers:
            size = symbols.size_of(node.meta["val"])
            values[node] = bucket.number(size) if pads else symbols.evaluate(size, bindings)
        return values

    def _lower(self, bucket: Bucket, values: Values, pads: bool) -> dict[fx.Node, Value]:
        """Adds each node to `values`. Returns the padded outputs, with their padding removed."""
        b = bucket.b
        # An input is spread just before its first use, and an output gathered as soon as it is
        # known, so that each is still in SRAM for the next step.
        unspread = {node for node, strides in self._inputs.items() if pads and strides is None}
        ungathered = {node for node in self._outputs if pads and [*symbols.open_sizes(node)]}
        gathered: dict[fx.Node, Value] = {}
        for node in self._nodes:
            for source in node.all_input_nodes:
                if source in unspread:
                    unspread.remove(source)
                    shape = symbols.shape_of(source.meta["val"])
                    values[source] = bucket.spread(values[source], shape)
            if is_write(node):
                values[node] = b.full(
                    spec_of(bucket.examples(node)), values[node.all_input_nodes[1]]
                )
            elif pads:
                values[node] = lower_padded(bucket, node, values)
            else:
                values[node] = lower_node(b, node, values, bucket.examples)
            if node in ungathered:
                gathered[node] = self._gather(bucket, node, values[node])
        return gathered

    @staticmethod
    def _gather(bucket: Bucket, node: fx.Node, x: Value) -> Value:
        example = node.meta["val"]
        shape, order = symbols.shape_of(example), _order_of(example, bucket.bindings)
        return bucket.gather(bucket.b.permute(x, order), tuple(shape[d] for d in order))

    @staticmethod
    def _output(bucket: Bucket, node: fx.Node, x: Value, gathered: Value | None) -> _Output:
        b, example = bucket.b, node.meta["val"]
        shape, order = symbols.shape_of(example), _order_of(example, bucket.bindings)
        if is_write(node):
            b.output(x, symbols.strides_of(example), node.name)
            return _Output(shape, x.dtype, order, written=node.all_input_nodes[0])
        if gathered is not None:
            b.output(gathered, name=node.name)
            return _Output(shape, x.dtype, order, room=x.size)
        b.output(x, dense_strides(x.shape, order), node.name)
        return _Output(shape, x.dtype, order)
