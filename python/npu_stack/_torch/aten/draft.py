# SPDX-License-Identifier: MIT
"""A graph in the making. Unlike `npu_stack.Graph`, it can still be read and changed."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch

from ... import DType, Error, Graph, Location, Quantization, Role

Shape = tuple[int, ...]
Attribute = int | float | str | tuple[int, ...]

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

_MAX_RANK = 8
_MAX_BYTES = 4 << 30

# The kinds whose output must have the type of their input. Others round to any float type.
_KEEPS_TYPE = frozenset(
    "average_pool_2d broadcast concat gather gather_nd max_pool_2d pad reduce_max reduce_min "  # noqa: SIM905
    "require reshape scatter select slice transpose".split()
)


class Unsupported(Exception):
    """The device cannot do this. The message says why."""


class Spec(NamedTuple):
    shape: Shape
    dtype: torch.dtype


@dataclass(eq=False)
class Tensor:
    shape: Shape
    dtype: torch.dtype
    role: Role = Role.INTERMEDIATE
    strides: Shape | None = None
    data: torch.Tensor | None = None  # a constant's, on the CPU
    quantization: Quantization | None = None
    name: str = ""

    def __post_init__(self) -> None:
        if self.dtype not in TYPES:
            raise Unsupported(f"the device has no type {self.dtype}")
        if len(self.shape) > _MAX_RANK:
            raise Unsupported(f"a tensor has more than {_MAX_RANK} dimensions")
        if math.prod(self.shape) * self.dtype.itemsize > _MAX_BYTES:
            raise Unsupported(f"a tensor is larger than {_MAX_BYTES >> 30} GiB")


@dataclass(eq=False)
class Node:
    kind: str
    inputs: tuple[Tensor | None, ...]
    output: Tensor
    attributes: Mapping[str, Attribute]
    name: str


class Draft:
    def __init__(self) -> None:
        self.inputs: list[Tensor] = []
        self.outputs: list[Tensor] = []
        self.nodes: list[Node] = []
        self.name = ""  # given to the nodes that are added
        self._known: dict[object, Tensor] = {}

    def node(
        self,
        kind: str,
        inputs: Sequence[Tensor | None],
        spec: Spec,
        quantization: Quantization | None = None,
        **attributes: Attribute,
    ) -> Tensor:
        """The output of a node, which is added unless there is an equal one."""
        key = (kind, *inputs, spec, id(quantization), *attributes.items())
        if key not in self._known:
            output = self._known[key] = Tensor(*spec, quantization=quantization)
            self.nodes.append(Node(kind, tuple(inputs), output, attributes, self.name))
        return self._known[key]

    def add_output(self, tensor: Tensor, strides: Shape | None, name: str) -> None:
        if tensor.role != Role.INTERMEDIATE:
            copy = Tensor(tensor.shape, tensor.dtype, quantization=tensor.quantization)
            self.nodes.append(Node("reshape", (tensor,), copy, {"shape": copy.shape}, self.name))
            tensor = copy
        tensor.role, tensor.strides, tensor.name = Role.OUTPUT, strides, name
        self.outputs.append(tensor)

    def finish(self) -> Graph:
        """The graph. Raises `Unsupported` unless all of it runs on the device."""
        try:
            graph = self._graph()
            placements = graph.placement()
        except Error as error:
            raise Unsupported(str(error)) from None
        for placement in placements:
            if placement.location != Location.DEVICE:
                raise Unsupported(f"{placement.kind}: {placement.reason}")
        return graph

    def _graph(self) -> Graph:
        graph = Graph()
        ids: dict[Tensor, int] = {}

        def id_of(t: Tensor) -> int:
            if t not in ids:
                data = None
                if t.data is not None and t.data.numel():
                    data = t.data.contiguous().view(-1).as_strided([t.data.numel()], [1])
                ids[t] = graph.add_tensor(
                    t.shape,
                    TYPES[t.dtype],
                    t.role,
                    name=t.name,
                    quantization=t.quantization,
                    strides=t.strides,
                    data=None if data is None else data.view(torch.uint8).numpy(),
                )
            return ids[t]

        for tensor in self.inputs + self.outputs:
            id_of(tensor)
        for node in _without_casts(self._needed()):
            inputs = [None if tensor is None else id_of(tensor) for tensor in node.inputs]
            graph.add_node(node.kind, inputs, [id_of(node.output)], node.attributes, name=node.name)
        return graph

    def may_fail(self) -> bool:
        """Whether some values of the inputs fail the job."""
        return any(map(_may_fail, self._needed()))

    def _needed(self) -> list[Node]:
        wanted: set[Tensor | None] = set(self.outputs)
        nodes = []
        for node in reversed(self.nodes):
            if node.output in wanted:
                wanted.update(node.inputs)
                nodes.append(node)
        return nodes[::-1]


def _may_fail(node: Node) -> bool:
    divides = (
        node.kind in ("div", "floor_div", "floor_mod") and not node.output.dtype.is_floating_point
    )
    if divides or node.kind in ("gather", "gather_nd", "scatter"):
        # The divisor, or the indices.
        second = node.inputs[1]
        return second is None or second.data is None or (divides and not second.data.all())
    return node.kind == "require"


def _without_casts(nodes: list[Node]) -> list[Node]:
    """Lets a node write fp16 or bf16 itself, where its fp32 result would only be rounded."""
    readers = Counter(tensor for node in nodes for tensor in node.inputs)
    writers: dict[Tensor | None, int] = {}
    result: list[Node] = []
    for node in nodes:
        source = node.inputs[0]
        if node.kind == "cast" and source in writers and readers[source] == 1:
            before = result[writers[source]]
            if (
                (before.output.dtype, before.output.role) == (torch.float32, Role.INTERMEDIATE)
                and node.output.dtype.is_floating_point
                and before.kind not in _KEEPS_TYPE
            ):
                result[writers[source]] = Node(
                    before.kind, before.inputs, node.output, before.attributes, before.name
                )
                continue
        writers[node.output] = len(result)
        result.append(node)
    return result
