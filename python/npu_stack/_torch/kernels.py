# SPDX-License-Identifier: MIT
"""A user's kernel as an operator of torch.library, with a rule for torch.compile and ExecuTorch.

compile/padded.py has no handler for it, so a graph that has it is compiled for each exact shape.
Even along an axis that may be cut, a kernel can read the whole extent, or fail on the padding.
"""

import itertools
import keyword
import math
import threading
import weakref
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .. import DType, Error, Kernel, Role, Status, _native
from .._signature import Arithmetic, Parameter
from . import programs
from .aten import TYPES, Builder, Spec, Unsupported, Value, require, rule
from .device import synchronize
from .startup import start

_NAMESPACE = "npu_kernels"
_MAX_PROGRAMS = 64
# No other operator has the last two, so a compiled graph gives such a kernel a job of its own.
_TYPES = TYPES | {torch.uint16: DType.UINT16, torch.uint32: DType.UINT32}
_TORCH_TYPES = {ours: theirs for theirs, ours in _TYPES.items()}
_SYMBOLIC = Arithmetic(torch.sym_min, torch.sym_max, torch._check)

_defining = threading.Lock()
_defined: dict[tuple[bytes, str], Any] = {}


def operator_for(kernel: Kernel) -> Any:
    """An operator is never replaced, since compiled graphs may have it."""
    key = kernel.to_bytes(), kernel.name
    with _defining:
        if key not in _defined:
            numbered = (f"{kernel.name}_{n}" for n in itertools.count(2))
            name = next(filter(_is_free, itertools.chain([kernel.name], numbered)))
            _defined[key] = _Operator(kernel).define(f"{_NAMESPACE}::{name}")
        return _defined[key]


def _parses(schema: str) -> bool:
    try:
        torch._C.parse_schema(schema)
    except (RuntimeError, IndexError, ValueError):
        return False
    return True


def _is_free(name: str) -> bool:
    """Compiled graphs spell it in Python, as an attribute of a namespace that has its own."""
    return (
        not keyword.iskeyword(name)
        and _parses(f"{_NAMESPACE}::{name}() -> ()")
        and not hasattr(getattr(torch.ops, _NAMESPACE), name)
    )


def _spellings(names: Sequence[str]) -> dict[str, str]:
    """A keyword of schemas, such as `in`, gets underscores until its name is unique."""
    spellings = {name: name for name in names}
    for name in names:
        if not _parses(f"f(Tensor {name}) -> ()"):
            longer = (name + "_" * n for n in itertools.count(1))
            spellings[name] = next(each for each in longer if each not in spellings.values())
    return spellings


def _declared(attribute: Parameter, name: str) -> str:
    type = "float" if attribute.is_real else "SymInt"
    if attribute.default is None:
        return f"{type} {name}"
    # A schema cannot spell infinity. PyTorch drops an argument that equals its default, as -0.0
    # does 0.0.
    if not math.isfinite(attribute.default) or (attribute.is_real and attribute.default == 0):
        return f"{type}? {name}=None"
    return f"{type} {name}={attribute.default!r}"


class _Program:
    def __init__(self, b: Builder, results: Sequence[Tensor]) -> None:
        self.results = [(x.shape, x.dtype) for x in results]
        self.address = programs.load(b)
        weakref.finalize(self, torch.ops.npu_stack.release, self.address)


class _Operator:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel, self._signature = kernel, kernel._signature
        self._attributes = sorted(self._signature.attributes, key=lambda a: a.default is not None)
        self._programs: _native.Cache[_Program] = _native.Cache(_MAX_PROGRAMS)

    def define(self, name: str) -> Any:
        inputs = [operand.name for operand in self._signature.inputs]
        names = _spellings(inputs + [attribute.name for attribute in self._attributes])
        attributes = [_declared(each, names[each.name]) for each in self._attributes]
        tensors = [f"Tensor {names[each]}" for each in inputs]
        results = ", ".join("Tensor" for _ in self._signature.outputs)
        arguments = ", ".join([*tensors, *attributes])
        schema = f"({arguments}) -> {f'({results})' if ',' in results else results}"
        operator = torch.library.custom_op(name, self._run, mutates_args=(), schema=schema)
        operator.register_fake(self._fake)
        rule(name)(self._lower)
        return operator

    def _split(self, arguments: Sequence[Any]) -> tuple[Sequence[Any], dict[str, Any]]:
        """The inputs, and the attributes that are given. PyTorch may leave out the last ones."""
        count = len(self._signature.inputs)
        given = zip(self._attributes, arguments[count:], strict=False)
        return arguments[:count], {each.name: value for each, value in given if value is not None}

    def _device_of(self, inputs: Sequence[Tensor]) -> torch.device:
        """As with any operator, a number on the CPU goes with tensors on any device."""
        devices = {x.device for x in inputs if x.dim() or x.device.type != "cpu"}
        if len(devices) > 1:
            raise RuntimeError(
                f"Expected all tensors to be on the same device, but the kernel "
                f"{self._kernel.name} got some on {' and '.join(sorted(map(str, devices)))}"
            )
        return devices.pop() if devices else torch.device("cpu")

    def _empty_results(
        self, inputs: Sequence[Tensor], attributes: dict[str, Any], device: torch.device
    ) -> list[Tensor]:
        for operand, x in zip(self._signature.inputs, inputs, strict=True):
            if x.dtype not in _TYPES or operand.type not in (None, _TYPES[x.dtype]):
                wanted = _TORCH_TYPES[operand.type] if operand.type else "a type of the device's"
                raise RuntimeError(
                    f"{self._signature.kind}: its input '{operand.name}' is {x.dtype}, "
                    f"but must be {wanted}"
                )
        shapes = self._signature.output_shapes([x.shape for x in inputs], attributes, _SYMBOLIC)
        types = [_TORCH_TYPES[y.type] if y.type else None for y in self._signature.outputs]
        return [
            inputs[0].new_empty(shape, dtype=dtype, device=device)
            for shape, dtype in zip(shapes, types, strict=True)
        ]

    def _fake(self, *arguments: Any) -> Any:
        inputs, attributes = self._split(arguments)
        results = self._empty_results(inputs, attributes, self._device_of(inputs))
        return results[0] if len(results) == 1 else tuple(results)

    def _run(self, *arguments: Any) -> Any:
        """The kernel exists only for the NPU, so tensors that are elsewhere go there and back."""
        given, attributes = self._split(arguments)
        home, device = self._device_of(given), start()
        if device is None:
            raise RuntimeError("a kernel needs the device, which NPU_TORCH_NAME has turned off")
        inputs = [x.to(device) for x in given]
        key = repr([*((x.shape, x.stride(), x.dtype) for x in inputs), attributes])
        program = self._programs.get(key, lambda: self._compile(inputs, attributes))
        results = [torch.empty(size, dtype=dtype, device=device) for size, dtype in program.results]
        torch.ops.npu_stack.run.default(program.address, inputs, [], results)
        # Any kernel can fault on its data, which is an error of this call.
        synchronize()
        results = [x.to(home) for x in results]
        return results[0] if len(results) == 1 else tuple(results)

    def _compile(self, inputs: Sequence[Tensor], attributes: dict[str, Any]) -> _Program:
        results = self._empty_results(inputs, attributes, torch.device("meta"))
        b = Builder()
        ids = [
            b.graph.add_tensor(x.shape, _TYPES[x.dtype], Role.INPUT, strides=x.stride())
            for x in inputs
        ]
        for result in b.graph.apply(self._kernel, ids, attributes, name=self._kernel.name):
            b.graph.add_output(result)
        try:
            return _Program(b, results)
        except Unsupported as error:
            raise Error(str(error), Status.UNSUPPORTED) from None

    def _lower(self, b: Builder, out: Spec, *arguments: Any) -> list[Value]:
        inputs, attributes = self._split(arguments)
        types = {operand.type for operand in self._signature.outputs}
        require(types <= {None, *TYPES.values()}, "no other operator has the type of its result")
        return b.results(self._kernel, inputs, **attributes)
