# SPDX-License-Identifier: MIT
"""Grows a seeded random model, one operator at a time."""

import numpy as np
from harness import Case
from reference import REFERENCE, random_array, run_reference
from tflite_builder import ModelBuilder, Tensor

MAX_ELEMENTS = 150_000


class Unsuitable(Exception):
    """The operator does not apply to the tensor."""


def require(condition):
    if not condition:
        raise Unsuitable


class RandomGraph(ModelBuilder):
    """Keeps each tensor's reference values for one sample, for operators to fit themselves to."""

    def __init__(self, seed):
        super().__init__()
        self.rng = np.random.default_rng(seed)
        self.sample = []
        self.values = {}
        self.inexact = set()  # floats that were not computed by single, correctly rounded steps
        self.weights = {}
        self.resolver = REFERENCE

    def between(self, low, high):
        return int(self.rng.integers(low, high, endpoint=True))

    def pick(self, *choices):
        return choices[self.between(0, len(choices) - 1)]

    def chance(self, probability=0.5):
        return bool(self.rng.random() < probability)

    def near(self, scale):
        """Now and then an extreme one, which saturates or flattens the values."""
        octaves = 6 if self.chance(0.1) else 1
        return float(
            np.float32(np.clip(scale * 2 ** self.rng.uniform(-octaves, octaves), 1e-9, 1e3))
        )

    def zero_point_for(self, dtype):
        if np.dtype(dtype) == np.int16:
            return 0
        limits = np.iinfo(dtype)
        return self.pick(limits.min, limits.max, *[self.between(limits.min, limits.max)] * 4)

    def quantization_for(self, dtype, scale=None):
        if np.dtype(dtype) not in (np.uint8, np.int8, np.int16):
            return None, 0
        return self.near(scale or 4 / np.iinfo(dtype).max), self.zero_point_for(dtype)

    def fresh(self, dtype, shape, scale=None, zero_point=0, values=None, constant=False, **kwargs):
        """A new input or constant."""
        values = (
            random_array(self.rng, dtype, shape) if values is None else np.asarray(values, dtype)
        )
        if constant:
            tensor = self.constant(values, scale, zero_point, **kwargs)
        else:
            tensor = self.input(dtype, values.shape, scale, zero_point, **kwargs)
            self.sample.append(values)
        self.values[tensor.index] = values
        return tensor

    def like(self, tensor):
        return self.tensor(tensor.dtype, (), tensor.scale, tensor.zero_point)

    def rescaled(self, tensor, scale=None):
        return self.tensor(
            tensor.dtype, (), *self.quantization_for(tensor.dtype, scale or tensor.scale)
        )

    def apply(self, name, inputs, outputs, options=None, /, *, exact=True, **fields):
        """Adds an operator, and learns its outputs' shapes and values from the reference."""
        outputs = [outputs] if isinstance(outputs, Tensor) else outputs
        self.operator(name, inputs, outputs, options, **fields)
        (results,) = run_reference(self.build(outputs), [self.sample], self.resolver)
        exact = exact and all(tensor is None or self.is_exact(tensor) for tensor in inputs)
        for tensor, values in zip(outputs, results, strict=True):
            tensor.shape = values.shape
            self.graph.tensors[tensor.index].shape = list(values.shape)
            self.values[tensor.index] = values
            if not exact and tensor.dtype.kind == "f":
                self.inexact.add(tensor.index)
        return outputs[0]

    def is_exact(self, tensor):
        return tensor.index not in self.inexact

    def case(self, name, outputs):
        content = self.build(outputs)
        expected = run_reference(content, [self.sample], self.resolver)
        exact = [i for i, tensor in enumerate(outputs) if self.is_exact(tensor)]
        return Case(name, content, [self.sample], expected, exact)
