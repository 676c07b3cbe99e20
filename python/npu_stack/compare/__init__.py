# SPDX-License-Identifier: MIT
"""Compares each tensor of a model: on the NPU and on its framework's CPU, or with another model."""

import importlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from .._arguments import Option
from .._device import Device
from .._model import Model
from .._program import Program
from .._samples import Data
from .._tensors import Array, Tensor
from ._error import Error, Similarity
from ._layers import Layer
from ._outputs import Quality
from ._pair import compare_pair
from ._report import PairReport
from ._structure import format_of

__all__ = [
    "TOLERANCE",
    "Comparison",
    "Data",
    "Layer",
    "PairReport",
    "Quality",
    "Report",
    "Similarity",
    "compare",
    "compare_pair",
]

# Of a float tensor's largest magnitude.
TOLERANCE = 1e-4


class _Reference(Protocol):
    """A framework's CPU. Each format's module here has one, called Reference."""

    @property
    def title(self) -> str: ...

    @property
    def source(self) -> Path | bytes:
        """The model, as the NPU is to load it."""

    @property
    def tolerated_steps(self) -> int:
        """How far a quantized value may be off."""

    def run(self, inputs: Sequence[Array]) -> dict[str, Array]:
        """Each tensor that a node computes, by name and in the order of execution."""


@dataclass(frozen=True)
class Comparison:
    tensor: Tensor
    difference: str  # empty if the two agree
    similarity: Similarity | None = None  # of their real values, if their shapes are equal


@dataclass(frozen=True)
class Report:
    reference: str
    tensors: list[Comparison]  # in the order of execution
    outputs: list[Comparison]  # of the model as it is, in which the compiler fuses more

    def first_difference(self) -> Comparison | None:
        return next((each for each in self.tensors + self.outputs if each.difference), None)


def _reference(path: Path) -> _Reference:
    module = importlib.import_module(f"._{format_of(path)}", __name__)
    reference: _Reference = module.Reference(path)
    return reference


def _random_input(tensor: Tensor, random: np.random.Generator) -> Array:
    if tensor.dtype.kind == "f":
        return np.asarray(random.uniform(-1, 1, tensor.shape), tensor.dtype)
    # Wide integers are mostly indices or masks, for which 0 and 1 are safe.
    low, high = 0, 1
    if tensor.dtype.kind != "b" and tensor.dtype.itemsize <= 2:
        low, high = np.iinfo(tensor.dtype).min, np.iinfo(tensor.dtype).max
    return np.asarray(random.integers(low, high, tensor.shape, endpoint=True), tensor.dtype)


def _difference(ours: Array, theirs: Array, steps: int, tolerance: float) -> str:
    if ours.shape != theirs.shape:
        return f"its shape on the CPU is {list(theirs.shape)}"
    same = (ours == theirs) | ((ours != ours) & (theirs != theirs))
    with np.errstate(invalid="ignore"):
        error = np.where(same, 0, np.abs(ours.astype(np.float64) - theirs.astype(np.float64)))
    if theirs.dtype.kind == "f":
        limit = tolerance * float(np.abs(theirs[np.isfinite(theirs)]).max(initial=0))
    else:
        limit = steps if theirs.dtype.kind != "b" and theirs.dtype.itemsize <= 2 else 0
    wrong = ~same & ~(error <= limit) if limit else ~same
    if not wrong.any():
        return ""
    worst = np.unravel_index(np.where(wrong, error, -1).argmax(), error.shape)
    return (
        f"{wrong.sum()} of {wrong.size} values are off by more than {limit:.3g}; the worst, at "
        f"{list(map(int, worst))}, is {ours[worst]!s} on the NPU and {theirs[worst]!s} on the CPU"
    )


def _similarity(tensor: Tensor, ours: Array, theirs: Array) -> Similarity | None:
    if ours.shape != theirs.shape:
        return None
    pair = [tensor.dequantize(x) if tensor.quantization else x for x in (theirs, ours)]
    return Error().add(*pair).similarity()


def compare(
    path: Path,
    device: Device,
    inputs: Sequence[Array] = (),
    *,
    seed: int = 0,
    tolerance: float = TOLERANCE,
    options: Mapping[str, Option] | None = None,
) -> Report:
    """Without inputs, random ones are used. `options` are the compiler's."""
    options = dict(options or {})
    if inputs:
        options["input_shape"] = {
            str(i): array.shape for i, array in enumerate(inputs) if array.ndim
        }
    # The library's errors, which say what to do, come before any of the framework's.
    program = Program.load(path, device, **options)
    reference = _reference(path)
    if reference.source != path:
        program = Program.load(reference.source, device, **options)
    random = np.random.default_rng(seed)
    inputs = inputs or [_random_input(tensor, random) for tensor in program.inputs]
    results = Model(program, device)(*inputs)
    expected = reference.run(inputs)

    def compared(
        tensors: Sequence[Tensor], names: Sequence[str], values: Sequence[Array]
    ) -> list[Comparison]:
        steps = reference.tolerated_steps
        return [
            Comparison(
                tensor,
                _difference(ours, expected[name], steps, tolerance),
                _similarity(tensor, ours, expected[name]),
            )
            for tensor, name, ours in zip(tensors, names, values, strict=True)
            if name in expected
        ]

    whole = Model(reference.source, device, **{**options, "output_tensor": list(expected)})
    return Report(
        reference.title,
        compared(whole.outputs, list(expected), whole(*inputs)),
        compared(program.outputs, [tensor.name for tensor in program.outputs], results),
    )
