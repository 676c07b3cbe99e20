# SPDX-License-Identifier: MIT
"""Graphs, built by calls or read from a model."""

import numbers
import operator
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _native
from ._arguments import Option, Source, option_strings, source_bytes
from ._device import Device
from ._placement import Location, Placement
from ._program import Program
from ._tensors import Array, DType, Quantization, Role, Tensor

if TYPE_CHECKING:
    from ._kernel import Kernel

Attribute = int | float | str | Sequence[int]

_NO_TENSOR = 0xFFFF_FFFF
_MAX_RESULTS = 4  # of npu_graph_apply()


@dataclass(frozen=True)
class Operator:
    location: Location
    kind: str
    description: str  # with its inputs and attributes
    constraints: tuple[str, ...]


def operators() -> list[Operator]:
    """The kinds of node that can run."""
    return _native.operators()


def _integers(values: Iterable[int]) -> list[int]:
    return [operator.index(value) for value in values]


def _ids(tensors: Iterable[int | None]) -> list[int]:
    return _integers(_NO_TENSOR if tensor is None else tensor for tensor in tensors)


def _attribute(name: str, value: object) -> int | float | str | list[int]:
    if getattr(value, "ndim", None) == 0 and hasattr(value, "item"):
        value = value.item()
    if isinstance(value, str):
        return value
    if isinstance(value, numbers.Integral | np.bool_):
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value)
    if isinstance(value, Iterable):
        items = list(value)
        if all(isinstance(item, numbers.Integral) for item in items):
            return _integers(items)
    raise TypeError(
        f"attribute '{name}' is {value!r}, not a number, a string or a list of integers"
    )


def _attributes(
    given: Mapping[str, Attribute] | None,
) -> list[tuple[str, int | float | str | list[int]]]:
    return [(key, _attribute(key, value)) for key, value in (given or {}).items()]


def _description(
    shape: Sequence[int],
    type: DType | DTypeLike,
    quantization: Quantization | None,
    role: Role = Role.INTERMEDIATE,
    strides: Sequence[int] | None = None,
    name: str = "",
) -> _native.Description:
    q = quantization or Quantization(())
    return _native.Description(
        int(role),
        int(DType.of(type)),
        _integers(shape),
        [float(scale) for scale in q.scales],
        _integers(q.zero_points),
        q.axis + len(shape) if q.axis < 0 else q.axis,
        _integers(() if strides is None else strides),
        name,
    )


class Graph:
    """Tensors, which are known by number, and nodes in their order of execution."""

    def __init__(self) -> None:
        self._native = _native.Graph()
        # Compiling lets other threads run, and they must not change the graph meanwhile.
        self._lock = threading.Lock()

    @staticmethod
    def load(source: Source, **options: Option) -> "Graph":
        graph = Graph()
        graph._native = _native.Graph.load(*source_bytes(source), option_strings(options))
        return graph

    def add_tensor(
        self,
        shape: Sequence[int],
        type: DType | DTypeLike = DType.FLOAT32,
        role: Role = Role.INTERMEDIATE,
        *,
        name: str = "",
        quantization: Quantization | None = None,
        strides: Sequence[int] | None = None,
        data: Array | bytes | bytearray | memoryview | None = None,
    ) -> int:
        """Inputs and outputs are each bound in the order in which they are added.

        `strides` count elements. `data` has a constant's bytes, dense and row-major.
        """
        if data is not None and role != Role.CONSTANT:
            raise ValueError(f"tensor '{name}' has data, so its role must be Role.CONSTANT")
        if isinstance(data, np.ndarray):
            data = np.ascontiguousarray(data).reshape(-1).view(np.uint8)
        tensor = _description(shape, type, quantization, role, strides, name)
        with self._lock:
            return self._native.add_tensor(tensor, b"" if data is None else data)

    def add_constant(
        self, value: ArrayLike, *, name: str = "", quantization: Quantization | None = None
    ) -> int:
        array = np.asarray(value)
        array = array.astype(array.dtype.newbyteorder("="), copy=False)
        return self.add_tensor(
            array.shape,
            array.dtype,
            Role.CONSTANT,
            name=name,
            quantization=quantization,
            data=array,
        )

    def add_node(
        self,
        kind: "str | Kernel",
        inputs: Iterable[int | None],
        outputs: Iterable[int],
        attributes: Mapping[str, Attribute] | None = None,
        *,
        name: str = "",
    ) -> None:
        """`operators()` describes the kinds, besides kernels. An input of None is left out."""
        kind = self._kind_of(kind)
        with self._lock:
            self._native.add_node(kind, _ids(inputs), _ids(outputs), _attributes(attributes), name)

    def apply(
        self,
        kind: "str | Kernel",
        inputs: Iterable[int | None],
        attributes: Mapping[str, Attribute] | None = None,
        *,
        type: DType | DTypeLike | None = None,
        quantization: Quantization | None = None,
        name: str = "",
    ) -> list[int]:
        """Add a node, and make its results, whose shapes follow from its inputs.

        So do their types, unless `type` gives the first one's. Wrong shapes raise at once.
        """
        if type is None and quantization:
            raise ValueError(f"the result of {kind} has a quantization, so it needs a type")
        ids = _ids(inputs)
        # A quantization's axis may count from the end.
        shape = self.tensor(ids[0]).shape if quantization and ids else ()
        if not isinstance(kind, str) and len(kind._signature.outputs) > _MAX_RESULTS:
            results = self._results_of(kind, ids, attributes or {}, type, quantization)
            self.add_node(kind, ids, results, attributes, name=name)
            return results
        kind = self._kind_of(kind)
        like = None if type is None else _description(shape, type, quantization)
        with self._lock:
            return self._native.apply(kind, ids, _attributes(attributes), like, name)

    def _kind_of(self, kind: "str | Kernel") -> str:
        if isinstance(kind, str):
            return kind
        with self._lock:
            self._native.add_kernels(kind._native)
        return kind._signature.kind

    def _results_of(
        self,
        kernel: "Kernel",
        ids: Sequence[int],
        attributes: Mapping[str, Attribute],
        type: DType | DTypeLike | None,
        quantization: Quantization | None,
    ) -> list[int]:
        """New tensors, like those that the library makes for a kernel that has fewer."""
        inputs = list(map(self.tensor, ids))
        signature = kernel._signature
        shapes = signature.output_shapes([x.shape for x in inputs], dict(_attributes(attributes)))
        first = inputs[0].quantization
        inherited = inputs[0].type, first if first and len(first.scales) == 1 else None
        encodings = [(each.type, None) if each.type else inherited for each in signature.outputs]
        if type is not None:
            encodings[0] = DType.of(type), quantization
        return [
            self.add_tensor(shape, element, quantization=scaling)
            for shape, (element, scaling) in zip(shapes, encodings, strict=True)
        ]

    def add_output(
        self, tensor: int, *, name: str = "", strides: Sequence[int] | None = None
    ) -> None:
        """Make any tensor the next output. `strides` count elements."""
        with self._lock:
            self._native.add_output(tensor, name, _integers(() if strides is None else strides))

    def tensor(self, tensor: int) -> Tensor:
        """Its shape, its type and so on."""
        return self._native.tensor(tensor)

    def may_fail(self) -> bool:
        """Whether some inputs fail a run, as an index out of range or a divisor of 0 does."""
        with self._lock:
            return self._native.may_fail()

    def placement(self) -> list[Placement]:
        """The support check, for each node. A graph with no unsupported node compiles."""
        return self._native.placement()

    def compile(self, device: Device | None = None, **options: Option) -> Program:
        """Without a device, the program is for one of the default configuration."""
        target = device._native if device else None
        with self._lock:
            return Program(_native.Program.compile(self._native, target, option_strings(options)))

    @property
    def handle(self) -> int:
        """The address of the `npu_graph`, which lives as long as this object."""
        return self._native.handle()
