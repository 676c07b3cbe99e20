# SPDX-License-Identifier: MIT
"""What the export command reads: a model, and calibration samples."""

import importlib
import runpy
import sys
import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch.export import Dim, ExportedProgram


def _call(model: str) -> object:
    where, _, name = model.rpartition(":")
    if not where:
        raise ValueError(f"{model} is not a .pt2 file, FILE.py:FUNCTION or MODULE:FUNCTION")
    if where.endswith(".py"):
        sys.path.insert(0, str(Path(where).resolve().parent))  # as when the file is run
        function = runpy.run_path(where).get(name)
    else:
        function = getattr(importlib.import_module(where), name, None)
    if not callable(function):
        raise ValueError(f"{where} has no function {name}")
    return function()


def read_model(model: str, shapes: Sequence[Sequence[range]]) -> ExportedProgram:
    if model.endswith(".pt2"):
        if shapes:
            raise ValueError(f"{model} has its shapes already; leave out --input-shape")
        with open(model, "rb") as file:
            if not zipfile.is_zipfile(file):
                raise ValueError(f"{model} is damaged, or not from torch.export.save()")
        return torch.export.load(model)
    made = _call(model)
    module, inputs = made if isinstance(made, tuple) and len(made) == 2 else (made, None)
    if not isinstance(module, torch.nn.Module) or not isinstance(inputs, tuple | list | None):
        raise ValueError(f"{model} must return a module, or a module and a tuple of its inputs")
    if shapes:
        seeded = torch.Generator().manual_seed(0)
        # Indices stay indices, and 0 is always one.
        types = dict(enumerate(getattr(x, "dtype", torch.float32) for x in inputs or ()))
        inputs = [torch.randn([each[-1] for each in shape], generator=seeded) for shape in shapes]
        for i, x in enumerate(inputs):
            dtype = types.get(i, x.dtype)
            inputs[i] = x.to(dtype) if dtype.is_floating_point else torch.zeros_like(x, dtype=dtype)
    if inputs is None:
        raise ValueError(f"{model} returns no example inputs; give --input-shape for each")
    ranges = [
        {d: Dim.DYNAMIC(min=each[0], max=each[-1]) for d, each in enumerate(shape) if len(each) > 1}
        for shape in shapes
    ]
    dynamic = tuple(ranges) if any(ranges) else None
    return torch.export.export(module.eval(), tuple(inputs), dynamic_shapes=dynamic)


def _read_array(path: Path) -> torch.Tensor:
    try:
        array = np.load(path)
        if isinstance(array, np.lib.npyio.NpzFile):
            with array as archive:
                (array,) = archive.values()
        return torch.from_numpy(array.astype(array.dtype.newbyteorder("="), "C", copy=False))
    except (ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise ValueError(f"{path} is not an .npy file of numbers, or an .npz of one") from error


def _read_stack(path: Path, example: torch.Tensor) -> torch.Tensor:
    """The file's samples, each of the example's shape, along a new first axis."""
    stack = _read_array(path)
    # NumPy's default types. A narrow integer for a float is more likely a pixel yet to be scaled.
    real = stack.dtype == torch.float64 and example.is_floating_point()
    if real or (stack.dtype == torch.int64 and torch.equal(stack.to(example.dtype).long(), stack)):
        stack = stack.to(example.dtype)
    sample = [size for size in stack.shape[1:] if size != 1]
    fits = sample == [size for size in example.shape if size != 1]
    if not fits or stack.dtype != example.dtype or stack.ndim == 0 or len(stack) == 0:
        raise ValueError(
            f"{path} holds {stack.dtype} {list(stack.shape)}, but must hold samples of "
            f"{example.dtype} {list(example.shape)} along its first axis"
        )
    return stack.reshape(len(stack), *example.shape)


def read_samples(paths: Sequence[Path], program: ExportedProgram) -> list[Sequence[torch.Tensor]]:
    if program.example_inputs is None or program.example_inputs[1]:
        raise ValueError("quantizing needs a model that was exported with positional inputs only")
    examples = program.example_inputs[0]
    if len(paths) != len(examples):
        raise ValueError(
            f"the model needs one --calibration for each input, and got {len(paths)} "
            f"for {len(examples)}"
        )
    stacks = list(map(_read_stack, paths, examples))
    if len(set(map(len, stacks))) > 1:
        raise ValueError("the --calibration files hold different numbers of samples")
    return list(zip(*stacks, strict=True))
