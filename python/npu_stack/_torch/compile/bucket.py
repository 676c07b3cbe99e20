# SPDX-License-Identifier: MIT
"""Values whose open sizes are rounded up, so that one program serves a range of shapes.

Along each dimension of such a value the real elements come first, and the rest hold anything at
all, even NaN. The real sizes are inputs of the program. PyTorch's tensors have no such gaps, so
the program spreads its inputs out and gathers its outputs together.
"""

import math

import torch

from ..aten import Builder, Operand, Value, require
from .symbols import Bindings, Size, Sizes, evaluate, examples, is_open

_MAX_GROWTH = 64
_MAX_SPARE = 1 << 16


def can_pad(real: int, padded: int) -> bool:
    """Whether an extent may be padded so far.

    One element broadcasts, unlike several. The difference of two rounded sizes can be huge.
    """
    return 0 < real == padded or 1 < real < padded <= _MAX_GROWTH * real + _MAX_SPARE


class Bucket:
    def __init__(self, b: Builder, bindings: Bindings, *, may_be_empty: bool = False) -> None:
        self.b = b
        self.may_be_empty = may_be_empty  # whether a real size may be 0
        self.examples = examples(bindings)
        self.bindings = bindings  # the symbols' rounded values
        self.numbers: dict[Size, Value] = {}  # the program's last inputs

    def padded(self, size: Size) -> int:
        return int(evaluate(size, self.bindings))

    def number(self, size: Size) -> Operand:
        """The real value."""
        if not is_open(size):
            return size  # type: ignore[no-any-return]
        require(size.is_integer, "a float or a truth value depends on a size")
        if size not in self.numbers:
            self.numbers[size] = self.b.number(torch.int64)
        return self.numbers[size]

    def real(self, size: Size) -> Value:
        """Which places along a dimension hold elements."""
        return self.b.test("less", self.b.iota(self.padded(size)), self.number(size))

    def masked(self, x: Value, shape: Sizes, dims: list[int], filler: Operand) -> Value:
        for d in dims:
            if is_open(shape[d]):
                x = self.b.select(self.b.along(self.real(shape[d]), d, x.rank), x, filler)
        return x

    def spread(self, x: Value, shape: Sizes) -> Value:
        """Puts in their places the elements that lie without gaps at the start of x."""
        padded = tuple(map(self.padded, shape))
        return self._rearranged(self.b.reshape(x, padded), shape, shape, padded)

    def gather(self, x: Value, shape: Sizes) -> Value:
        """The reverse of `spread`."""
        return self._rearranged(x, shape, x.shape, shape)

    def _rearranged(self, x: Value, shape: Sizes, source: Sizes, target: Sizes) -> Value:
        b = self.b
        dims = [d for d, size in enumerate(shape) if is_open(size)]
        if not dims or math.prod(x.shape[: dims[-1]]) == 1:
            return x
        rows = math.prod(x.shape[: dims[-1] + 1])
        rest, index, step = b.iota(rows), b.cast(0, torch.int64), 1
        for d in range(dims[-1], -1, -1):
            if x.shape[d] > 1:
                size = self.number(target[d])
                if self.may_be_empty and isinstance(size, Value):
                    size = b.map("maximum", size, 1)
                place = b.map("floor_mod", rest, size)
                index = b.map("add", index, b.map("mul", place, self.number(step)))
                rest, step = b.map("floor_div", rest, size), step * source[d]
        return b.reshape(b.take(b.reshape(x, (rows, x.size // rows)), 0, index), x.shape)

    def reshape(self, x: Value, old: Sizes, new: Sizes) -> Value:
        target = tuple(map(self.padded, new))
        require(math.prod(target) == x.size, "a reshape does not keep the padded size")
        if _runs(old) == _runs(new):
            return self.b.reshape(x, target)
        return self.spread(self.gather(x, old), new)


def _runs(shape: Sizes) -> list[Size]:
    """From the inside out, how many things lie between one gap and the next."""
    runs = [1]
    for size in reversed(shape):
        runs[-1] *= size
        if is_open(size):
            runs[-1:] = [runs[-1].expand(), 1]  # type: ignore[attr-defined]
    return runs
