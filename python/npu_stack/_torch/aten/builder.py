# SPDX-License-Identifier: MIT
"""The steps that rules are written in: those of `npu_stack.Graph`, in PyTorch's terms.

Every value has its dimensions in PyTorch's order, and the compiler chooses the layouts.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import torch

from ... import DType, Error, Graph, Kernel, Location, Role
from ..._graph import Attribute
from .strides import memory_order

Shape = tuple[int, ...]

TYPES = {
    torch.bool: DType.BOOL,
    torch.uint8: DType.UINT8,
    torch.int8: DType.INT8,
    torch.int16: DType.INT16,
    torch.int32: DType.INT32,
    torch.int64: DType.INT64,
    torch.float16: DType.FLOAT16,
    torch.bfloat16: DType.BFLOAT16,
    torch.float32: DType.FLOAT32,
}
_TORCH_TYPES = {ours: theirs for theirs, ours in TYPES.items()}


class Unsupported(Exception):
    """The device cannot do this. The message says why."""


def require(condition: object, reason: str) -> None:
    if not condition:
        raise Unsupported(reason)


class Spec(NamedTuple):
    shape: Shape
    dtype: torch.dtype
    channels_last: bool = False


@dataclass(frozen=True)
class Value:
    id: int
    shape: Shape
    dtype: torch.dtype
    weak: bool = False  # stands for a Python number, which hardly counts in type promotion

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)


Operand = Value | bool | int | float
Side = Callable[[], Sequence[Value]]


def with_item(items: Sequence[int], index: int, item: int) -> Shape:
    result = list(items)
    result[index] = item
    return tuple(result)


def _type_of(dtype: torch.dtype) -> DType:
    if dtype not in TYPES:
        raise Unsupported(f"the device has no type {dtype}")
    return TYPES[dtype]


class Builder:
    def __init__(self, *, numbers_fit: bool = False) -> None:
        self.numbers_fit = numbers_fit  # whether the caller has checked the scalars' ranges
        self.graph = Graph()
        self.name = ""  # given to the nodes that are added
        self._constants: dict[object, Value] = {}

    def finish(self) -> Graph:
        """Raises `Unsupported` unless all of the graph runs on the device."""
        for placement in self.graph.placement():
            require(placement.location == Location.DEVICE, f"{placement.kind}: {placement.reason}")
        return self.graph

    def tensor(self, shape: Shape, dtype: torch.dtype, role: Role, **details: Any) -> Value:
        try:
            return Value(
                self.graph.add_tensor(shape, _type_of(dtype), role, **details), shape, dtype
            )
        except Error as error:
            raise Unsupported(str(error)) from None

    def input(self, spec: Spec, strides: Sequence[int] | None = None, name: str = "") -> Value:
        """It is declared as it lies in memory, so that the compiler can keep to that order."""
        if strides is None:
            return self.tensor(spec.shape, spec.dtype, Role.INPUT, name=name)
        order = memory_order([s if n > 1 else 0 for n, s in zip(spec.shape, strides, strict=True)])
        shape, strides = tuple(spec.shape[d] for d in order), [strides[d] for d in order]
        stored = self.tensor(shape, spec.dtype, Role.INPUT, name=name, strides=strides)
        return self.permute(stored, map(order.index, range(stored.rank)))

    def number(self, dtype: torch.dtype) -> Value:
        """An input that stands for a Python number."""
        return replace(self.input(Spec((), dtype)), weak=True)

    def output(self, x: Value, strides: Sequence[int] | None = None, name: str = "") -> None:
        try:
            self.graph.add_output(x.id, name=name, strides=strides)
        except Error as error:
            raise Unsupported(str(error)) from None

    def constant(self, data: torch.Tensor) -> Value:
        # A single element counts as contiguous whatever its stride is.
        flat = data.detach().cpu().contiguous().as_strided([data.numel()], [1])
        content = flat.view(torch.uint8).numpy()
        return self.tensor(tuple(data.shape), data.dtype, Role.CONSTANT, data=content)

    def iota(self, count: int, dtype: torch.dtype = torch.int64) -> Value:
        if (count, dtype) not in self._constants:
            values = torch.arange(count, dtype=dtype, device="cpu")
            self._constants[count, dtype] = self.constant(values)
        return self._constants[count, dtype]

    def results(
        self,
        kind: str | Kernel,
        inputs: Sequence[Value | None],
        dtype: torch.dtype | None = None,
        /,
        **attributes: Attribute,
    ) -> list[Value]:
        """Those of a new node. `npu ops` lists the kinds."""
        sources, type = [x.id if x else None for x in inputs], dtype and _type_of(dtype)
        try:
            ids = self.graph.apply(kind, sources, attributes, type=type, name=self.name)
        except Error as error:
            raise Unsupported(str(error)) from None
        tensors = {id: self.graph.tensor(id) for id in ids}
        return [Value(id, tensors[id].shape, _TORCH_TYPES[tensors[id].type]) for id in ids]

    def node(
        self,
        kind: str,
        inputs: Sequence[Value | None],
        dtype: torch.dtype | None = None,
        /,
        **attributes: Attribute,
    ) -> Value:
        return self.results(kind, inputs, dtype, **attributes)[0]

    def cast(self, x: Operand, dtype: torch.dtype) -> Value:
        if not isinstance(x, Value):
            if (repr(x), dtype) not in self._constants:
                if isinstance(x, complex) or (isinstance(x, int) and x >= 2**63):
                    raise Unsupported(f"the device has no type for the number {x}")
                exact = torch.float64 if isinstance(x, float) else torch.int64
                data = torch.tensor(x, dtype=exact, device="cpu").to(dtype)
                self._constants[repr(x), dtype] = self.constant(data)
            return self._constants[repr(x), dtype]
        if x.dtype == dtype:
            return x
        if x.dtype.is_floating_point and not dtype.is_floating_point and dtype != torch.bool:
            # The CPU goes by way of one of these two widths.
            bits = 64 if dtype in (torch.int64, torch.uint8) else 32
            return self.node("truncate", [x], dtype, bits=bits)
        return self.node("cast", [x], dtype)

    def map(
        self,
        kind: str,
        *operands: Operand,
        dtype: torch.dtype | None = None,
        **attributes: Attribute,
    ) -> Value:
        """An element-wise node. Numbers, and by default the result, have the last value's type.

        For that, any float type counts as fp32.
        """
        like = [x.dtype for x in operands if isinstance(x, Value)][-1]
        like = torch.float32 if like.is_floating_point else like
        values = [x if isinstance(x, Value) else self.cast(x, like) for x in operands]
        return self.node(kind, values, dtype or like, **attributes)

    def test(self, kind: str, *operands: Operand) -> Value:
        return self.map(kind, *operands, dtype=torch.bool)

    def select(self, condition: Value, yes: Operand, no: Operand) -> Value:
        types = {x.dtype for x in (yes, no) if isinstance(x, Value)}
        dtype = types.pop() if len(types) == 1 else torch.float32
        return self.node("select", [condition, self.cast(yes, dtype), self.cast(no, dtype)])

    def reduce(self, kind: str, x: Value, dims: Iterable[int], **attributes: Attribute) -> Value:
        """Keeps the dimensions, with one element each."""
        axes = sorted(d % x.rank for d in dims)
        widens = x.dtype.is_floating_point and kind in ("sum", "mean", "product")
        dtype = torch.float32 if widens else x.dtype
        return self.node(kind, [x], dtype, axes=axes, keep_dims=1, **attributes) if axes else x

    def permute(self, x: Value, dims: Iterable[int]) -> Value:
        order = [d % x.rank for d in dims]
        return x if order == sorted(order) else self.node("transpose", [x], permutation=order)

    def move(self, x: Value, source: int, destination: int) -> Value:
        dims = list(range(x.rank))
        dims.insert(destination % x.rank, dims.pop(source))
        return self.permute(x, dims)

    def reshape(self, x: Value, shape: Sequence[int]) -> Value:
        return x if x.shape == tuple(shape) else self.node("reshape", [x], shape=shape)

    def along(self, vector: Value, dim: int, rank: int) -> Value:
        """A vector that broadcasts along one dimension of a value of that rank."""
        return self.reshape(vector, with_item((1,) * rank, dim, vector.size))

    def expand(self, x: Value, shape: Sequence[int]) -> Value:
        return x if x.shape == tuple(shape) else self.node("broadcast", [x], shape=shape)

    def slice(self, x: Value, dim: int, begin: int, count: int, step: int = 1) -> Value:
        if (count, step) == (x.shape[dim], 1):
            return x
        begins, steps = with_item((0,) * x.rank, dim, begin), with_item((1,) * x.rank, dim, step)
        shape = with_item(x.shape, dim, count)
        return self.node("slice", [x], begin=begins, shape=shape, steps=steps)

    def concat(self, parts: Sequence[Value], dim: int) -> Value:
        return parts[0] if len(parts) == 1 else self.node("concat", parts, axis=dim)

    def take(self, x: Value, dim: int, indices: Value) -> Value:
        """The slices that a vector of indices picks along a dimension."""
        return self.node("gather", [x, self.reshape(indices, [indices.size])], axis=dim)

    def full(self, spec: Spec, value: Operand) -> Value:
        return self.expand(self.cast(value, spec.dtype), spec.shape)

    def branch(self, condition: Value, yes: Side, no: Side) -> list[Value]:
        """The results of the side that the condition picks. The other side does not run."""
        variables: list[Value] = []
        self.results("if", [condition])
        for side, end in ((yes, "else"), (no, "end")):
            values = side()
            variables = variables or [self.tensor(x.shape, x.dtype, Role.VARIABLE) for x in values]
            for x, variable in zip(values, variables, strict=True):
                self.graph.add_node("reshape", [x.id], [variable.id], {"shape": x.shape})
            self.results(end, [])
        return [self.node("reshape", [x], shape=x.shape) for x in variables]
