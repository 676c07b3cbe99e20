# SPDX-License-Identifier: MIT
"""Compiled programs."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from numpy.typing import ArrayLike

from . import _native
from ._arguments import Option, Source, option_strings, source_bytes
from ._arrays import stored
from ._device import Device, default_device
from ._placement import Placement
from ._profile import NodeProfile


@dataclass(frozen=True)
class Detector:
    """Where a detector's results are, as indices among the outputs."""

    class_count: int  # without the background
    boxes: int  # [1, N, 4]: top, left, bottom and right, from 0 to 1
    classes: int  # [1, N]
    scores: int  # [1, N]
    count: int  # [1]: how many of the N are used


class Program:
    """A compiled model, from `Program.load` or `Graph.compile`. It belongs to no device."""

    def __init__(self, _compiled: _native.Program) -> None:
        if not isinstance(_compiled, _native.Program):
            raise TypeError("a Program comes from Program.load() or Graph.compile()")
        self._native = _compiled
        self.inputs = _compiled.inputs()
        self.outputs = _compiled.outputs()
        self.states = _compiled.states()
        # If the model has several: the one that this program runs, and then the others.
        self.signatures = _compiled.signatures()

    @staticmethod
    def load(source: Source, device: Device | None = None, **options: Option) -> "Program":
        """Read a saved program, or compile a model by way of the program cache.

        Without a device, the program is for one of the default configuration.
        """
        target = device._native if device else None
        return Program(_native.Program.load(*source_bytes(source), target, option_strings(options)))

    def specialize(self, **options: Option) -> "Program":
        """For an `input_shape` within its ranges, or another `signature`, on the same weights."""
        return Program(self._native.specialize(option_strings(options)))

    def to_bytes(self) -> bytes:
        """The content of an .npu file."""
        return self._native.save()

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_bytes(self.to_bytes())

    def disassemble(self) -> str:
        return self._native.disassemble()

    def placement(self) -> list[Placement]:
        """The nodes that are left after the compiler's passes."""
        return self._native.placement()

    def profile(
        self, device: Device | None = None, inputs: Sequence[ArrayLike] = ()
    ) -> list[NodeProfile]:
        """Time a run on the device by the cycle model. The device is given no work.

        Only a run tells what kernels take, so they run on this thread, on `inputs` or on zeros.
        """
        if len(inputs) not in (0, len(self.inputs)):
            raise TypeError(f"the program has {len(self.inputs)} inputs, not {len(inputs)}")
        data = list(map(stored, self.inputs, inputs))
        return self._native.profile((device or default_device())._native, data)

    @property
    def detector(self) -> Detector | None:
        detector = self._native.detector()
        return detector if detector.class_count else None

    @property
    def handle(self) -> int:
        """The address of the `npu_program`, which lives as long as this object."""
        return self._native.handle()
