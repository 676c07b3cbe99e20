# SPDX-License-Identifier: MIT
"""What the export command reads: a model, and calibration samples."""

import importlib
import runpy
import sys
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from torch.export import Dim, ExportedProgram

from .. import Graph, Role
from .._progress import progress
from .._samples import Data, Samples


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


def read_samples(data: Data, program: ExportedProgram) -> Iterator[list[torch.Tensor]]:
    if program.example_inputs is None or program.example_inputs[1]:
        raise ValueError("quantizing needs a model that was exported with positional inputs only")
    examples, given = program.example_inputs[0], len(data.input_files())
    if given != len(examples):
        raise ValueError(
            f"the model needs one --calibration for each input, and got {given} for {len(examples)}"
        )
    # `npu samples` takes the inputs' shapes and types from a program, so this one only has those.
    graph = Graph()
    for name, x in zip(program.graph_signature.user_inputs, examples, strict=True):
        type = str(x.dtype).removeprefix("torch.")
        graph.add_output(graph.add_tensor(x.shape, type, Role.INPUT, name=name))
    with tempfile.NamedTemporaryFile(suffix=".npu") as file:
        graph.compile().save(file.name)
        samples = Samples.read(Path(file.name), data, {})
    arrays = progress(samples, len(samples), "calibrating")
    return (list(map(torch.from_numpy, sample)) for sample in arrays)
