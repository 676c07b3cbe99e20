# SPDX-License-Identifier: MIT
"""What a kernel takes and gives. docs/reference/kernels.md has the notation of its shapes.

The library works out shapes from numbers. This does so from anything that has their arithmetic,
such as PyTorch's symbolic sizes.
"""

import math
import operator
import re
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from ._errors import Error, Status
from ._tensors import DType

Extent = Any  # an int, or a symbol for one
_Binary = Callable[[Extent, Extent], Extent]


def _refuse_unless(condition: Any, message: Callable[[], str]) -> None:
    if not condition:
        raise Error(message(), Status.INVALID_ARGUMENT)


class Arithmetic(NamedTuple):
    """What an extent's own operators cannot do."""

    minimum: _Binary = min
    maximum: _Binary = max
    check: Callable[[Any, Callable[[], str]], None] = _refuse_unless


class Operand(NamedTuple):
    name: str
    type: DType | None  # None for any, or for an output that of the first input
    dimensions: Sequence[str]

    def __str__(self) -> str:
        return f"{self.name}[{', '.join(self.dimensions)}]"


class Parameter(NamedTuple):
    """An attribute, as it is declared."""

    name: str
    is_real: bool
    default: int | float | None


class _Expression:
    """Evaluates a text that the library has found well formed, as it reads it."""

    def __init__(self, text: str, extents: Mapping[str, Extent], arithmetic: Arithmetic) -> None:
        self._text, self._extents, self._arithmetic = text, extents, arithmetic
        self._tokens = deque([*re.findall(r"\w+|\S", text), ""])

    def sum(self) -> Extent:
        value = self._product()
        while self._tokens[0] in ("+", "-"):
            combine = operator.add if self._tokens.popleft() == "+" else operator.sub
            value = combine(value, self._product())
        return value

    def _product(self) -> Extent:
        value = self._factor()
        while self._tokens[0] in ("*", "/", "%"):
            sign, other = self._tokens.popleft(), self._factor()
            if sign == "*":
                value = value * other
            else:
                value = (operator.floordiv if sign == "/" else operator.mod)(
                    value, self._divisor(other)
                )
        return value

    def _factor(self) -> Extent:
        token = self._tokens.popleft()
        if token == "-":
            return -self._factor()
        if token == "(":
            return self._enclosed()
        if token[0].isdigit():
            return int(token, 16 if token[:2].lower() == "0x" else 10)
        if self._tokens[0] != "(":
            return self._extents[token]
        self._tokens.popleft()
        a, b = self._enclosed(), self._enclosed()
        if token == "ceil":
            return -(-a // self._divisor(b))
        return (self._arithmetic.minimum if token == "min" else self._arithmetic.maximum)(a, b)

    def _enclosed(self) -> Extent:
        """Also takes the comma or the parenthesis that ends it."""
        value = self.sum()
        self._tokens.popleft()
        return value

    def _divisor(self, value: Extent) -> Extent:
        self._arithmetic.check(value != 0, lambda: f"'{self._text}' divides by zero")
        return value


class _Binding:
    """The axes of one call."""

    def __init__(self, kernel: str, integers: Mapping[str, Extent], arithmetic: Arithmetic) -> None:
        self._kernel, self._arithmetic = kernel, arithmetic
        self._extents = dict(integers)
        self._spreads: dict[str, Sequence[Extent]] = {}

    def lay(self, operand: Operand, shape: Sequence[Extent]) -> list[tuple[str, Extent]]:
        """Binds an input's `...`, and gives its other dimensions with their extents."""
        texts, shape = list(operand.dimensions), list(shape)
        at = next((d for d, text in enumerate(texts) if text.endswith("...")), None)
        fits = len(shape) == len(texts) if at is None else len(shape) >= len(texts) - 1
        self.check_input(fits, operand, shape)
        if at is None:
            return list(zip(texts, shape, strict=True))
        name, end = texts.pop(at).removesuffix("..."), at + len(shape) - len(texts)
        bound = self._spreads.setdefault(name, shape[at:end])
        self.check_input(len(bound) == end - at, operand, shape)
        for known, given in zip(bound, shape[at:end], strict=True):
            self.check_input(known == given, operand, shape)
        self._extents.setdefault(name, math.prod(bound))
        return list(zip(texts, shape[:at] + shape[end:], strict=True))

    def bind(self, text: str, extent: Extent) -> None:
        if text.isidentifier():
            self._extents.setdefault(text, extent)

    def extent(self, text: str) -> Extent:
        return _Expression(text, self._extents, self._arithmetic).sum()

    def shape_of(self, output: Operand) -> tuple[Extent, ...]:
        shape: list[Extent] = []
        for text in output.dimensions:
            spreads = text.endswith("...")
            shape += self._spreads[text.removesuffix("...")] if spreads else [self.extent(text)]
        for extent in shape:
            self._arithmetic.check(
                extent >= 0, lambda: f"{self._kernel}: its output {output} would be {shape}"
            )
        return tuple(shape)

    def check_input(self, condition: Any, operand: Operand, shape: Sequence[Extent]) -> None:
        def message() -> str:
            known = {f"{name}...": [*part] for name, part in self._spreads.items()} | self._extents
            values = [f"{text} = {known[text]}" for text in operand.dimensions if text in known]
            return (
                f"{self._kernel}: its input '{operand.name}' has the shape {[*shape]}, but is "
                f"declared as {operand}{' with ' if values else ''}{', '.join(values)}"
            )

        self._arithmetic.check(condition, message)


class Signature(NamedTuple):
    name: str
    kind: str  # of its nodes
    declaration: str
    inputs: Sequence[Operand]
    outputs: Sequence[Operand]
    attributes: Sequence[Parameter]

    def output_shapes(
        self,
        shapes: Sequence[Sequence[Extent]],
        attributes: Mapping[str, Any],
        arithmetic: Arithmetic = Arithmetic(),  # noqa: B008
    ) -> list[tuple[Extent, ...]]:
        """`attributes` may leave out those that have a default."""
        arithmetic.check(
            len(shapes) == len(self.inputs),
            lambda: f"{self.kind}: it takes {len(self.inputs)} inputs, not {len(shapes)}",
        )
        # No shape has these, and a quantized operand brings its own.
        zero_points = {f"{each.name}_zero_point" for each in (*self.inputs, *self.outputs)}
        integers = {
            a.name: attributes.get(a.name, a.default)
            for a in self.attributes
            if not a.is_real and (a.name in attributes or a.name not in zero_points)
        }
        wrong = [name for name, value in integers.items() if not hasattr(value, "__index__")]
        arithmetic.check(not wrong, lambda: f"{self.kind}: it needs an integer for '{wrong[0]}'")
        binding = _Binding(self.kind, integers, arithmetic)
        laid = [
            (operand, shape, text, extent)
            for operand, shape in zip(self.inputs, shapes, strict=True)
            for text, extent in binding.lay(operand, shape)
        ]
        for _, _, text, extent in laid:
            binding.bind(text, extent)
        for operand, shape, text, extent in laid:
            binding.check_input(binding.extent(text) == extent, operand, shape)
        return list(map(binding.shape_of, self.outputs))


def signature_of(description: Sequence[Any]) -> Signature:
    """From an item of `_native.Kernels.list()`."""
    name, kind, declaration, *sides, attributes = description
    inputs, outputs = (
        [Operand(name, DType(type) if type else None, texts) for name, type, texts in side]
        for side in sides
    )
    return Signature(name, kind, declaration, inputs, outputs, [*map(Parameter._make, attributes)])
