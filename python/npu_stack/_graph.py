# SPDX-License-Identifier: MIT
"""Graphs, built by calls or read from a model."""

import numbers
import operator
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _native
from ._arguments import Option, Source, option_strings, source_bytes
from ._device import Device
from ._placement import Location, Placement, placements
from ._program import Program
from ._tensors import Array, DType, Quantization, Role

Attribute = int | float | str | Sequence[int]

_NO_TENSOR = 0xFFFF_FFFF


@dataclass(frozen=True)
class Operator:
    location: Location
    kind: str
    description: str  # with its inputs and attributes
    constraints: tuple[str, ...]


def operators() -> list[Operator]:
    """The kinds of node that can run."""
    return [
        Operator(Location(location), kind, description, tuple(constraints.splitlines()))
        for location, kind, description, constraints in _native.operators()
    ]


def _integers(values: Iterable[int]) -> list[int]:
    return [operator.index(value) for value in values]


def _attribute(name: str, value: object) -> int | float | str | list[int]:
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
        q = quantization or Quantization(())
        with self._lock:
            return self._native.add_tensor(
                name,
                int(role),
                int(DType.of(type)),
                _integers(shape),
                _integers(() if strides is None else strides),
                [float(scale) for scale in q.scales],
                _integers(q.zero_points),
                q.axis + len(shape) if q.axis < 0 else q.axis,
                b"" if data is None else data,
            )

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
        kind: str,
        inputs: Iterable[int | None],
        outputs: Iterable[int],
        attributes: Mapping[str, Attribute] | None = None,
        *,
        name: str = "",
    ) -> None:
        """`operators()` describes the kinds. An input of None is left out."""
        values = [(key, _attribute(key, value)) for key, value in (attributes or {}).items()]
        ids = _integers(_NO_TENSOR if tensor is None else tensor for tensor in inputs)
        with self._lock:
            self._native.add_node(kind, ids, _integers(outputs), values, name)

    def placement(self) -> list[Placement]:
        """The support check, for each node. A graph with no unsupported node compiles."""
        return placements(self._native.placement())

    def compile(self, device: Device | None = None, **options: Option) -> Program:
        """Without a device, the program is for one of the default configuration."""
        target = device._native if device else None
        with self._lock:
            return Program(_native.Program.compile(self._native, target, option_strings(options)))

    @property
    def handle(self) -> int:
        """The address of the `npu_graph`, which lives as long as this object."""
        return self._native.handle()
