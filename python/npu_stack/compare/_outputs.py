# SPDX-License-Identifier: MIT
"""What a model's outputs lose against those of another."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from .._arguments import Option
from .._device import Device
from .._model import Model
from .._program import Program
from .._progress import progress
from .._samples import Samples
from .._tensors import Array, Tensor
from ._error import Error, Similarity


@dataclass(frozen=True)
class Quality:
    outputs: dict[str, Similarity]
    # These are shares of the samples, for a model that scores classes. The last two need the truth.
    agreement: float | None  # of the best classes
    accuracy_before: float | None
    accuracy: float | None

    @property
    def sqnr(self) -> float:
        """Of the worst output."""
        return min(each.sqnr for each in self.outputs.values())

    @property
    def drop(self) -> float | None:
        """In points of accuracy, or without the truth, of agreement."""
        if self.accuracy is not None and self.accuracy_before is not None:
            return round(100 * (self.accuracy_before - self.accuracy), 9)
        return None if self.agreement is None else round(100 * (1 - self.agreement), 9)


def real_values(tensor: Tensor, array: Array) -> Array:
    return tensor.dequantize(array) if tensor.quantization or array.dtype.itemsize == 2 else array


def run(model: Model, sample: Sequence[Array]) -> list[Array]:
    """From real inputs to real outputs, whatever the model's own are, with its state as new."""
    model.reset_state()
    pairs = zip(model.inputs, sample, strict=False)
    inputs = [tensor.quantize(array) if tensor.quantization else array for tensor, array in pairs]
    return list(map(real_values, model.outputs, model(*inputs, *sample[len(inputs) :])))


def classifier_of(program: Program) -> int | None:
    """The output that scores classes, along its channels. [1, N, 1] scores a detector's anchors."""
    shapes = enumerate(tensor.shape for tensor in program.outputs)
    lists = (i for i, x in shapes if 1 < np.prod(x) in (x[-1], len(x) == 4 and x[1]))
    return None if program.detector else next(lists, None)


class Baseline:
    """A model's outputs for the samples, which others are then held to."""

    def __init__(
        self, content: bytes, samples: Samples, device: Device, options: Mapping[str, Option]
    ) -> None:
        self.samples, self._device, self._options = samples, device, options
        self.model = self.load(content)
        self.results = Samples.of(self._results_of(self.model, "running the float model"))
        self._classifier = classifier_of(self.model.program)

    def load(self, content: bytes, outputs: Sequence[str] | None = None) -> Model:
        return Model(content, self._device, **{**self._options, "output_tensor": outputs})

    def _results_of(self, model: Model, doing: str) -> Iterator[list[Array]]:
        return (run(model, sample) for sample in progress(self.samples, len(self.samples), doing))

    def judge(self, model: Model, doing: str = "measuring") -> Quality:
        ends = [[x.shape for x in (*each.inputs, *each.outputs)] for each in (self.model, model)]
        if ends[0] != ends[1]:
            raise ValueError(f"the models' inputs and outputs differ: {ends[0]} and {ends[1]}")
        errors, truth = [Error() for _ in model.outputs], self.samples.truth
        hits = np.zeros(3)
        pairs = zip(self.results, self._results_of(model, doing), strict=True)
        for number, (expected, actual) in enumerate(pairs):
            for error, theirs, ours in zip(errors, expected, actual, strict=True):
                # Where the data decide a size, what is missing counts as zeros.
                size = max(theirs.size, ours.size)
                error.add(*(np.pad(x.ravel(), (0, size - x.size)) for x in (theirs, ours)))
            if self._classifier is not None:
                before, after = (each[self._classifier].argmax() for each in (expected, actual))
                right = -1 if truth is None else truth[number]
                hits += (before == after, before == right, after == right)
        agreement, *accuracies = map(float, hits / len(self.samples))
        names = [tensor.name for tensor in self.model.outputs]
        return Quality(
            {name: error.similarity() for name, error in zip(names, errors, strict=True)},
            None if self._classifier is None else agreement,
            *((None, None) if truth is None else accuracies),
        )
