# SPDX-License-Identifier: MIT
"""A C function for the kernel cores, called with arrays."""

import os
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arguments import Source
from ._arrays import checked
from ._cc import elf_of
from ._device import Device, default_device
from ._errors import Error, Status
from ._graph import Graph, _attributes
from ._kernel_file import KernelFile
from ._model import Model
from ._profile import NodeProfile
from ._program import Program
from ._signature import Operand
from ._tensors import Array, DType, Role, Tensor

# Each has device memory for its inputs and outputs.
_MAX_MODELS = 16

_Inputs = list[tuple[Tensor, Array]]


def _type_for(value: ArrayLike, array: Array) -> DType:
    """For an input that takes any. Python's numbers get the types that the cores are fast with."""
    if not hasattr(value, "dtype"):
        if array.dtype.kind == "f":
            return DType.FLOAT32
        if array.dtype.kind == "i" and np.array_equal(array.astype(np.int32), array):
            return DType.INT32
    return DType.of(array.dtype)


def _input(operand: Operand, value: ArrayLike) -> tuple[Tensor, Array]:
    array = np.asarray(value)
    type = operand.type or _type_for(value, array)
    tensor = Tensor(operand.name, Role.INPUT, type, array.shape, None, None, 0)
    if type is DType.BFLOAT16 and not hasattr(value, "dtype") and array.dtype.kind in "biuf":
        value = tensor.quantize(array)
    return tensor, checked(tensor, value)


class Kernel(KernelFile):
    """One kernel of a file, ready to run. Any thread may call it.

    `source` is C text, the path of a .c or .elf file, or an ELF file's bytes. If it has several
    kernels, `name` chooses one. `flags` go to clang. The device is opened for the first call.
    """

    def __init__(
        self,
        source: Source,
        name: str | None = None,
        *,
        device: Device | str | None = None,
        flags: Sequence[str] = (),
    ) -> None:
        elf, origin = elf_of(source, flags)
        super().__init__(elf, origin)
        fitting = [each for each in self._signatures if name in (None, each.name)]
        if len(fitting) != 1:
            names = ", ".join(each.name for each in self._signatures)
            problem = "several kernels, so give a name" if fitting else f"no kernel named {name}"
            raise Error(f"{origin} has {problem}; it has {names}", Status.INVALID_ARGUMENT)
        self._signature = fitting[0]
        self.name = self._signature.name
        self.declaration = self._signature.declaration
        self._device = device
        self._opening = threading.Lock()
        self._models: _native.Cache[Model] = _native.Cache(_MAX_MODELS)

    @property
    def device(self) -> Device:
        with self._opening:
            if isinstance(self._device, str):
                self._device = Device(self._device)
            return self._device or default_device()

    def __call__(self, /, *inputs: ArrayLike, **named: Any) -> Any:
        """Run once. The result is a new array, or a tuple of those if there are several outputs.

        Attributes are given by name, and inputs in order or by name.
        """
        model, arrays = self._prepare(inputs, named)
        results = model(*arrays)
        return results[0] if len(results) == 1 else tuple(results)

    def program(self, /, *inputs: ArrayLike, **named: Any) -> Program:
        """What a call with these arguments runs. The attributes are compiled in."""
        return self._prepare(inputs, named)[0].program

    def profile(self, /, *inputs: ArrayLike, **named: Any) -> list[NodeProfile]:
        """Time a call with these arguments by the cycle model, down to the lines of C."""
        model, arrays = self._prepare(inputs, named)
        return model.profile(*arrays)

    def torch_op(self) -> Any:
        """The kernel as an operator of torch.library, which runs on PyTorch's own NPU device."""
        from ._torch.kernels import operator_for

        return operator_for(self)

    def to_bytes(self) -> bytes:
        """The content of the ELF file, with all of the source's kernels."""
        return self._elf

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_bytes(self._elf)

    def __repr__(self) -> str:
        return f"<npu_stack.Kernel {self.name}{self.declaration}>"

    def _prepare(
        self, first: Sequence[ArrayLike], named: Mapping[str, Any]
    ) -> tuple[Model, list[Array]]:
        operands, attributes = self._signature.inputs, dict(named)
        rest = [operand.name for operand in operands[len(first) :]]
        if len(first) > len(operands) or not all(name in attributes for name in rest):
            wanted = ", ".join(map(str, operands))
            given = ", ".join([f"{len(first)} in order", *map(repr, named)])
            raise TypeError(f"the kernel {self.name} takes {wanted}, and was given {given}")
        inputs = list(map(_input, operands, [*first, *map(attributes.pop, rest)]))
        # As plain numbers, since NumPy prints only some of an array's digits.
        attributes = dict(_attributes(attributes))
        device = self.device
        # After a fork, the default device is another one.
        key = [id(device), *((t.type, t.shape) for t, _ in inputs), sorted(attributes.items())]
        model = self._models.get(repr(key), lambda: self._compile(inputs, attributes, device))
        return model, [array for _, array in inputs]

    def _compile(self, inputs: _Inputs, attributes: Mapping[str, Any], device: Device) -> Model:
        graph = Graph()
        ids = [graph.add_tensor(t.shape, t.type, Role.INPUT, name=t.name) for t, _ in inputs]
        results = graph.apply(self, ids, attributes, name=self.name)
        for operand, result in zip(self._signature.outputs, results, strict=True):
            graph.add_output(result, name=operand.name)
        return Model(graph.compile(device), device)
