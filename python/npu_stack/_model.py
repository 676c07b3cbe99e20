# SPDX-License-Identifier: MIT
"""A program on a device, called with arrays."""

import copy
import threading
from collections.abc import Mapping, Sequence

from numpy.typing import ArrayLike

from . import _native
from ._arguments import Option, Source
from ._arrays import checked, view
from ._device import Device, default_device
from ._placement import Placement
from ._profile import NodeProfile
from ._program import Program
from ._tensors import Array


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
        arrays = list(map(checked, self.inputs, self._in_order(inputs, named)))
        # A forked child must not get as far as writing to memory that it shares with its parent.
        self.device._native.check()
        session = self._session
        with self._lock:
            session.choose([array.shape for array in arrays])
            for i, (tensor, array) in enumerate(zip(self.inputs, arrays, strict=True)):
                view(tensor, array.shape, session.memory(i))[...] = array
            session.run()
            outputs = enumerate(self.outputs, len(arrays))
            return [view(each, session.shape(i), session.memory(i)).copy() for i, each in outputs]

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

    def profile(self, /, *inputs: ArrayLike, **named: ArrayLike) -> list[NodeProfile]:
        """Only a kernel's time can depend on the inputs, which are zeros unless they are given."""
        return self.program.profile(
            self.device, self._in_order(inputs, named) if inputs or named else ()
        )

    def _in_order(
        self, first: Sequence[ArrayLike], named: Mapping[str, ArrayLike]
    ) -> list[ArrayLike]:
        rest = [tensor.name for tensor in self.inputs[len(first) :]]
        if len(first) > len(self.inputs) or sorted(rest) != sorted(named):
            given = ", ".join([f"{len(first)} in order", *map(repr, named)])
            wanted = ", ".join(map(str, self.inputs)) or "no inputs"
            raise TypeError(f"the model takes {wanted}, and was given {given}")
        return [*first, *(named[name] for name in rest)]
