# SPDX-License-Identifier: MIT
"""What the ExecuTorch tests share."""

import os
import subprocess
from collections import Counter
from pathlib import Path

import torch
from executorch.exir.lowered_backend_module import get_lowered_backend_modules
from executorch.runtime import Runtime

import npu_stack
from npu_stack.executorch import NpuPartitioner, lower, quantize, register

BUILD = Path(os.environ["NPU_BUILD"])
RUNNER = BUILD / "bin/npu-executorch-run"


class Net(torch.nn.Module):
    """A function of the network and its inputs, with the layers that it uses."""

    def __init__(self, function, **layers):
        super().__init__()
        self.function = function
        for name, layer in layers.items():
            self.add_module(name, layer)

    def forward(self, *inputs):
        return self.function(self, *inputs)


def exported(module, *inputs):
    return torch.export.export(module.eval(), inputs)


def quantized(module, *inputs, **options):
    return quantize(exported(module, *inputs), [inputs], **options)


def wholly_delegated(program, **options):
    lowered = lower(program, NpuPartitioner(strict=True, **options))
    (plan,) = lowered.executorch_program.execution_plan
    assert (len(plan.delegates), plan.operators) == (1, [])
    return lowered


def kinds(lowered):
    """How many nodes of each kind the device runs."""
    modules = get_lowered_backend_modules(lowered.exported_program().graph_module)
    programs = [npu_stack.Program.load(module.processed_bytes[8:]) for module in modules]
    return Counter(node.kind for program in programs for node in program.placement())


def assert_all_integer(lowered, inputs=1, outputs=1):
    """Floats are quantized on the way in, and never seen again until the way out."""
    found = kinds(lowered)
    assert (found["quantize"], found["dequantize"]) == (inputs, outputs), found


class Loaded:
    """A program in ExecuTorch's Python runtime, on a device of its own."""

    def __init__(self, content, device="sim"):
        self.device = npu_stack.Device(device)
        register(self.device)
        self.program = Runtime.get().load_program(content)
        self.method = self.program.load_method("forward")

    def __call__(self, *inputs, jobs=1):
        before = self.device.counters().jobs
        results = self.method.execute(inputs)
        assert self.device.counters().jobs == before + jobs
        return results


def output_steps(program):
    """The scale of each output of a quantized program."""
    return [node.args[1] for node in program.graph.output_node().args[0]]


def assert_within_steps(program, lowered, inputs, steps):
    """The device's results are within so many quantization steps of PyTorch's."""
    expected = program.module()(*inputs)
    expected = [expected] if isinstance(expected, torch.Tensor) else expected
    results = Loaded(lowered.buffer)(*inputs)
    for i, (got, wanted, step) in enumerate(
        zip(results, expected, output_steps(program), strict=True)
    ):
        assert got.shape == wanted.shape
        assert (wanted.max() - wanted.min()) / step > 50, f"output {i} is too flat to tell"
        assert ((got - wanted) / step).round().abs().max() <= steps, f"output {i}"


def run(*arguments, **variables):
    return subprocess.run(
        [RUNNER, *map(str, arguments)],
        capture_output=True,
        text=True,
        env=os.environ | {"NPU_DEVICE": "sim", "NPU_SIM": ""} | variables,
        timeout=900,
    )
