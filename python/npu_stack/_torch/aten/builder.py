# SPDX-License-Identifier: MIT
"""The steps that rules are written in.

PyTorch's pictures are NCHW and the graph's are NHWC, and attention permutes its heads back and
forth. So a permutation is only noted in the `Value`, most steps work in whatever order the elements
are in, and a transposition is added where a node needs a certain order.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import torch

from ... import Quantization, Role
from .draft import Attribute, Draft, Shape, Spec, Tensor, Unsupported

Number = bool | int | float


@dataclass(frozen=True)
class Value:
    tensor: Tensor
    order: Shape  # the tensor's axis i is the value's dimension order[i]
    weak: bool = False  # stands for a Python number, which hardly counts in type promotion

    @staticmethod
    def of(tensor: Tensor) -> "Value":
        return Value(tensor, tuple(range(len(tensor.shape))))

    @property
    def shape(self) -> Shape:
        return tuple(self.tensor.shape[self.order.index(d)] for d in range(self.rank))

    @property
    def dtype(self) -> torch.dtype:
        return self.tensor.dtype

    @property
    def rank(self) -> int:
        return len(self.order)

    @property
    def size(self) -> int:
        return math.prod(self.tensor.shape)

    def stored(self, per_dimension: Sequence[int]) -> Shape:
        """A number for each dimension, put in the order of the tensor's axes."""
        return tuple(per_dimension[d] for d in self.order)

    def permute(self, dims: Iterable[int]) -> "Value":
        wanted = [d % self.rank for d in dims]
        return Value(self.tensor, tuple(wanted.index(d) for d in self.order))

    def move(self, source: int, destination: int) -> "Value":
        dims = list(range(self.rank))
        dims.insert(destination % self.rank, dims.pop(source))
        return self.permute(dims)


Operand = Value | Number


def with_item(items: Sequence[int], index: int, item: int) -> Shape:
    result = list(items)
    result[index] = item
    return tuple(result)


def broadcast_shape(*shapes: Shape) -> Shape:
    rank = max(map(len, shapes))
    columns = zip(*((1,) * (rank - len(shape)) + shape for shape in shapes), strict=True)
    return tuple(0 if 0 in column else max(column) for column in columns)


class Builder:
    def __init__(self, *, numbers_fit: bool = False) -> None:
        self.numbers_fit = numbers_fit  # whether the caller has checked the scalars' ranges
        self.draft = Draft()
        self._constants: dict[object, Value] = {}

    def input(self, spec: Spec, strides: Sequence[int] | None = None, name: str = "") -> Value:
        tensor = Tensor(*spec, Role.INPUT, name=name)
        self.draft.inputs.append(tensor)
        if strides is None:
            return Value.of(tensor)
        # Dimensions whose stride means nothing stay where they are.
        order = list(range(len(spec.shape)))
        moving = [d for d in order if spec.shape[d] > 1 and strides[d] > 0]
        for place, d in zip(moving, sorted(moving, key=lambda d: -strides[d]), strict=True):
            order[place] = d
        value = Value(tensor, tuple(order))
        tensor.shape, tensor.strides = value.stored(spec.shape), value.stored(strides)
        return value

    def output(self, x: Value, strides: Sequence[int] | None = None, name: str = "") -> None:
        if strides is None:
            self.draft.add_output(self.arranged(x), None, name)
        else:
            self.draft.add_output(x.tensor, x.stored(strides), name)

    def constant(self, data: torch.Tensor, quantization: Quantization | None = None) -> Value:
        data = data.detach().cpu()
        return Value.of(
            Tensor(tuple(data.shape), data.dtype, Role.CONSTANT, None, data, quantization)
        )

    def iota(self, count: int, dtype: torch.dtype = torch.int64) -> Value:
        if (count, dtype) not in self._constants:
            values = torch.arange(count, dtype=dtype, device="cpu")
            self._constants[count, dtype] = self.constant(values)
        return self._constants[count, dtype]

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
            # On x86-64, NaN and whatever is out of range become the least int32 or int64.
            end = 2.0 ** (63 if dtype in (torch.int64, torch.uint8) else 31)
            x = self.cast(x, torch.float32)
            x = self.select(self.test("less", self.map("abs", x), end), x, -end)
        return Value(self.draft.node("cast", [x.tensor], Spec(x.tensor.shape, dtype)), x.order)

    def checked(self, x: Value, condition: Value, message: str) -> Value:
        """The value, in a job that fails unless all of the condition holds."""
        spec = Spec(x.tensor.shape, x.dtype)
        inputs = [x.tensor, condition.tensor]
        return Value(self.draft.node("require", inputs, spec, message=message), x.order)

    def node(
        self, kind: str, inputs: Sequence[Value | None], spec: Spec, **attributes: Attribute
    ) -> Value:
        """A node that takes its inputs, and gives its output, in the order of their dimensions."""
        tensors = [None if x is None else self.arranged(x) for x in inputs]
        return Value.of(self.draft.node(kind, tensors, spec, None, **attributes))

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
        shape = broadcast_shape(*(x.shape for x in values))
        wide = [self.reshape(x, (1,) * (len(shape) - x.rank) + x.shape) for x in values]
        leader = max(wide, key=lambda x: x.size)
        tensors = [
            x.tensor if x.rank == 0 else self.arranged(widened, leader.order)
            for x, widened in zip(values, wide, strict=True)
        ]
        spec = Spec(leader.stored(shape), dtype or like)
        return Value(self.draft.node(kind, tensors, spec, None, **attributes), leader.order)

    def test(self, kind: str, *operands: Operand) -> Value:
        return self.map(kind, *operands, dtype=torch.bool)

    def select(self, condition: Value, yes: Operand, no: Operand) -> Value:
        types = {x.dtype for x in (yes, no) if isinstance(x, Value)}
        dtype = types.pop() if len(types) == 1 else torch.float32
        return self.map(
            "select", condition, self.cast(yes, dtype), self.cast(no, dtype), dtype=dtype
        )

    def reduce(self, kind: str, x: Value, dims: Iterable[int], **attributes: Attribute) -> Value:
        """Keeps the dimensions, with one element each."""
        axes = tuple(sorted(x.order.index(d % x.rank) for d in dims))
        if not axes:
            return x
        shape = tuple(1 if i in axes else n for i, n in enumerate(x.tensor.shape))
        widens = x.dtype.is_floating_point and kind in ("sum", "mean", "product")
        spec = Spec(shape, torch.float32 if widens else x.dtype)
        result = self.draft.node(kind, [x.tensor], spec, None, axes=axes, keep_dims=1, **attributes)
        return Value(result, x.order)

    def arranged(self, x: Value, order: Sequence[int] | None = None) -> Tensor:
        """A tensor whose axes are these dimensions of the value; by default, all in turn."""
        wanted = tuple(range(x.rank) if order is None else order)
        source = x.tensor
        if wanted == x.order:
            return source
        axes = tuple(x.order.index(d) for d in wanted)
        shape = tuple(source.shape[axis] for axis in axes)
        q = source.quantization
        if q and len(q.scales) > 1:
            q = replace(q, axis=axes.index(q.axis))
        if source.data is not None:
            return self.constant(source.data.permute(axes), q).tensor
        moving = [axis for axis in axes if source.shape[axis] != 1]
        if moving == sorted(moving):
            return self.draft.node("reshape", [source], Spec(shape, x.dtype), q, shape=shape)
        return self.draft.node("transpose", [source], Spec(shape, x.dtype), q, permutation=axes)

    def reshape(self, x: Value, target: Sequence[int]) -> Value:
        shape, old = tuple(target), x.shape
        if shape == old:
            return x
        order = list(range(len(shape)))
        before = [d for d, n in enumerate(old) if n != 1]
        after = [d for d, n in enumerate(shape) if n != 1]
        if [old[d] for d in before] == [shape[d] for d in after]:
            # Only dimensions of one element come and go, so the others keep their order.
            source = x.tensor
            for place, d in zip(after, (d for d in x.order if old[d] != 1), strict=True):
                order[place] = after[before.index(d)]
        else:
            source = self.arranged(x)
        stored = tuple(shape[d] for d in order)
        if source.data is not None and source.quantization is None:
            return Value(self.constant(source.data.reshape(stored)).tensor, tuple(order))
        return self._moved("reshape", Value(source, tuple(order)), stored, shape=stored)

    def along(self, vector: Value, dim: int, rank: int) -> Value:
        """A vector that broadcasts along one dimension of a value of that rank."""
        return self.reshape(vector, with_item((1,) * rank, dim, vector.size))

    def expand(self, x: Value, shape: Sequence[int]) -> Value:
        x = self.reshape(x, (1,) * (len(shape) - x.rank) + x.shape)
        if x.shape == tuple(shape):
            return x
        return self._moved("broadcast", x, x.stored(shape), shape=x.stored(shape))

    def slice(self, x: Value, dim: int, begin: int, count: int, step: int = 1) -> Value:
        if (count, step) == (x.shape[dim], 1):
            return x
        shape = x.stored(with_item(x.shape, dim, count))
        begins = x.stored(with_item((0,) * x.rank, dim, begin))
        steps = x.stored(with_item((1,) * x.rank, dim, step))
        return self._moved("slice", x, shape, begin=begins, shape=shape, steps=steps)

    def concat(self, parts: Sequence[Value], dim: int) -> Value:
        if len(parts) == 1:
            return parts[0]
        leader = max(parts, key=lambda x: x.size)
        shape = with_item(leader.shape, dim, sum(x.shape[dim] for x in parts))
        joined = self.draft.node(
            "concat",
            [self.arranged(x, leader.order) for x in parts],
            Spec(leader.stored(shape), leader.dtype),
            leader.tensor.quantization,
            axis=leader.order.index(dim % leader.rank),
        )
        return Value(joined, leader.order)

    def pad(
        self, x: Value, before: Sequence[int], after: Sequence[int], value: Operand = 0
    ) -> Value:
        if not any((*before, *after)):
            return x
        shape = x.stored([sum(parts) for parts in zip(before, x.shape, after, strict=True)])
        pairs = zip(x.stored(before), x.stored(after), strict=True)
        zero = not isinstance(value, Value) and value == 0 and math.copysign(1, value) > 0
        padded = self.draft.node(
            "pad",
            [x.tensor] if zero else [x.tensor, self.cast(value, x.dtype).tensor],
            Spec(shape, x.dtype),
            x.tensor.quantization,
            padding=tuple(n for pair in pairs for n in pair),
        )
        return Value(padded, x.order)

    def take(self, x: Value, dim: int, indices: Value) -> Value:
        """The slices that a vector of indices picks along a dimension."""
        picked = self.draft.node(
            "gather",
            [x.tensor, self.reshape(indices, [indices.size]).tensor],
            Spec(x.stored(with_item(x.shape, dim, indices.size)), x.dtype),
            x.tensor.quantization,
            axis=x.order.index(dim % x.rank),
        )
        return Value(picked, x.order)

    def full(self, spec: Spec, value: Operand) -> Value:
        if 0 in spec.shape:
            return self.constant(torch.empty(spec.shape, dtype=spec.dtype, device="cpu"))
        return self.expand(self.cast(value, spec.dtype), spec.shape)

    def _moved(self, kind: str, x: Value, stored: Shape, /, **attributes: Attribute) -> Value:
        spec, quantization = Spec(stored, x.dtype), x.tensor.quantization
        return Value(self.draft.node(kind, [x.tensor], spec, quantization, **attributes), x.order)
