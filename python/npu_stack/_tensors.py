# SPDX-License-Identifier: MIT
"""Element types, quantization, and the tensors that a run binds."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Array = NDArray[Any]


class DType(IntEnum):
    BOOL = 1
    UINT8 = 2
    INT8 = 3
    UINT16 = 4
    INT16 = 5
    UINT32 = 6
    INT32 = 7
    INT64 = 8
    FLOAT16 = 10
    BFLOAT16 = 11
    FLOAT32 = 12

    @staticmethod
    def of(type: "DType | DTypeLike") -> "DType":
        """The type that NumPy's, or a name such as "bfloat16", stands for."""
        if isinstance(type, DType):
            return type
        name = type if isinstance(type, str) and type == "bfloat16" else np.dtype(type).name
        if name.upper() not in DType.__members__:
            known = ", ".join(member.name.lower() for member in DType)
            raise TypeError(f"the NPU has no type {name}; it has {known}")
        return DType[name.upper()]

    @property
    def numpy(self) -> np.dtype[Any]:
        """NumPy has no bfloat16, so that type's bits travel as uint16."""
        return np.dtype("uint16" if self is DType.BFLOAT16 else self.name.lower())


class Role(IntEnum):
    INTERMEDIATE = 0
    CONSTANT = 1
    INPUT = 2
    OUTPUT = 3
    STATE = 4  # keeps its value from one run to the next
    VARIABLE = 5  # starts each run as zeros, and carries values out of blocks and around loops


@dataclass(frozen=True)
class Quantization:
    """real = scale * (stored - zero_point), with one pair, or one for each index of `axis`."""

    scales: Sequence[float]
    zero_points: Sequence[int] = ()  # none means zeros
    axis: int = 0


@dataclass(frozen=True)
class Tensor:
    """An input, output or state of a program, or any tensor of a graph."""

    name: str
    role: Role
    type: DType
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None  # in elements; None when dense
    quantization: Quantization | None
    size: int  # in bytes
    least_shape: tuple[int, ...] | None = None  # of an input with a range; `shape` is the greatest
    # If the data decide an output's extent: the axis, and the index of the output that holds it.
    count: tuple[int, int] | None = None

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.type.numpy

    def quantize(self, real: ArrayLike) -> Array:
        """The nearest values that this tensor can store. Ties go to the even one."""
        values = np.asarray(real, np.float32)
        if self.type is DType.BFLOAT16:
            bits = np.where(np.isnan(values), np.float32("nan"), values).view(np.uint32)
            return np.asarray((bits + 0x7FFF + (bits >> 16 & 1)) >> 16, np.uint16)
        if self.dtype.kind not in "iu":
            return values.astype(self.dtype)
        limits = np.iinfo(self.dtype)
        steps = np.asarray(real)
        if self.quantization:
            scales, zero_points = self._parameters()
            steps = values / scales
        if steps.dtype.kind in "iu":
            # float64 would lose an int64's low bits.
            return np.asarray(np.clip(steps, limits.min, limits.max), self.dtype)
        steps = np.rint(steps.astype(np.float64)) + (zero_points if self.quantization else 0)
        # An int64's upper limit is no float, and the one above it does not convert.
        within = np.clip(steps, limits.min, np.nextafter(float(limits.max) + 1, 0))
        return np.asarray(
            np.where(steps >= limits.max, limits.max, within.astype(self.dtype)), self.dtype
        )

    def dequantize(self, stored: ArrayLike) -> NDArray[np.float32]:
        """The real numbers that this tensor's values stand for."""
        if self.type is DType.BFLOAT16:
            return np.asarray(np.asarray(stored, np.uint32) << 16, np.uint32).view(np.float32)
        scales, zero_points = self._parameters()
        return np.asarray((np.asarray(stored) - zero_points) * scales, np.float32)

    def _parameters(self) -> tuple[Array, Array]:
        q = self.quantization or Quantization([1.0], [0])
        shape = [-1] + [1] * (len(self.shape) - 1 - q.axis) if len(q.scales) > 1 else []
        scales = np.array(q.scales, np.float32).reshape(shape)
        return scales, np.array(q.zero_points, np.float64).reshape(shape)

    def __str__(self) -> str:
        ends = zip(self.least_shape or self.shape, self.shape, strict=True)
        shape = ", ".join(f"{least}..{most}" if least < most else str(most) for least, most in ends)
        return f"'{self.name}' ({self.type.name.lower()} [{shape}])"
