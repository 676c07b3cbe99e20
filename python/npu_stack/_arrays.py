# SPDX-License-Identifier: MIT
"""The arrays that are given for a program's inputs."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ._tensors import Array, DType, Tensor


def view(tensor: Tensor, shape: Sequence[int], memory: memoryview) -> Array:
    strides = tensor.strides and [stride * tensor.dtype.itemsize for stride in tensor.strides]
    return np.ndarray(shape, tensor.dtype, memory, strides=strides)


def checked(tensor: Tensor, value: ArrayLike) -> Array:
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


def stored(tensor: Tensor, value: ArrayLike) -> bytearray:
    """The bytes that a run would bind."""
    array = checked(tensor, value)
    if array.shape != tensor.shape:
        raise ValueError(
            f"input {tensor} was given the shape {list(array.shape)}; "
            "specialize() the program for that shape first"
        )
    memory = bytearray(tensor.size)
    view(tensor, array.shape, memoryview(memory))[...] = array
    return memory
