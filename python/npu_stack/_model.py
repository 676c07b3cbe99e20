# SPDX-License-Identifier: MIT
"""A program on a device, called with arrays."""

import copy
import threading
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arguments import Option, Source
from ._device import Device, default_device
from ._placement import Placement
from ._profile import NodeProfile
from ._program import Program
from ._tensors import Array, DType, Tensor


def _view(tensor: Tensor, shape: Sequence[int], memory: memoryview) -> Array:
    strides = tensor.strides and [stride * tensor.dtype.itemsize for stride in tensor.strides]
    return np.ndarray(shape, tensor.dtype, memory, strides=strides)


def _checked(tensor: Tensor, value: ArrayLike) -> Array:
    """Lists and Python's numbers take the tensor's type. An array must have it already."""
    array = np.asarray(value)
    if tensor.type is DType.BFLOAT16:
        array = array.view(np.uint16) if array.dtype.name == "bfloat16" else array
    elif not hasattr(value, "dtype") and array.dtype.kind in "biuf":
        converted = array.astype(tensor.dtype)
        if tensor.dtype.kind == "f" or np.array_equal(converted, array):
            array = converted
    if array.dtype != tensor.dtype:
        quantized = tensor.quantization or tensor.type is DType.BFLOAT16
        advice = "use its quantize() for real values" if quantized else "convert it with astype()"
        raise TypeError(f"input {tensor} was given {array.dtype}; {advice}")
    if array.shape != tensor.shape and tensor.least_shape is None:
        raise ValueError(
            f"input {tensor} was given the shape {list(array.shape)}; "
            "to compile for that shape, use the option input_shape"
        )
    return array


class Model:
    """A model file, its content or a program, ready to run. Any thread may call it."""

    def __init__(
        self, source: Source | Program, device: Device | str | None = None, **options: Option
    ) -> None:
        self.device = Device(device) if isinstance(device, str) else device or default_device()
        if not isinstance(source, Program):
            source = Program.load(source, self.device, **options)
        elif options:
            raise ValueError("the program is already compiled, so options cannot apply")
        self._load(source, None)
        self._lock = threading.Lock()

    def _load(self, program: Program, state_of: _native.Session | None) -> None:
        self.program = program
        self.inputs = program.inputs
        counts = sum(tensor.count is not None for tensor in program.outputs)
        self.outputs = program.outputs[: len(program.outputs) - counts]
        self._session = _native.Session(self.device._native, program._native, state_of)

    def __call__(self, /, *inputs: ArrayLike, **named: ArrayLike) -> list[Array]:
        """Run once, with the inputs in order or by name. The results are new arrays."""
        arrays = list(map(_checked, self.inputs, self._in_order(inputs, named)))
        # A forked child must not get as far as writing to memory that it shares with its parent.
        self.device._native.check()
        session = self._session
        with self._lock:
            session.choose([array.shape for array in arrays])
            for i, (tensor, array) in enumerate(zip(self.inputs, arrays, strict=True)):
                _view(tensor, array.shape, session.memory(i))[...] = array
            session.run()
            outputs = enumerate(self.outputs, len(arrays))
            return [_view(each, session.shape(i), session.memory(i)).copy() for i, each in outputs]

    def signature(self, name: str) -> "Model":
        """Another of `program.signatures`, with the same weights and the same state."""
        other = copy.copy(self)
        with self._lock:
            other._load(self.program.specialize(signature=name), self._session)
        return other

    def reset_state(self) -> None:
        """Give the state, such as an LSTM's, its initial value."""
        self.device._native.check()
        with self._lock:
            self._session.reset_state()

    def placement(self) -> list[Placement]:
        return self.program.placement()

    def profile(self) -> list[NodeProfile]:
        return self.program.profile(self.device)

    def _in_order(
        self, first: Sequence[ArrayLike], named: Mapping[str, ArrayLike]
    ) -> list[ArrayLike]:
        rest = [tensor.name for tensor in self.inputs[len(first) :]]
        if len(first) > len(self.inputs) or sorted(rest) != sorted(named):
            given = ", ".join([f"{len(first)} in order", *map(repr, named)])
            wanted = ", ".join(map(str, self.inputs)) or "no inputs"
            raise TypeError(f"the model takes {wanted}, and was given {given}")
        return [*first, *(named[name] for name in rest)]
