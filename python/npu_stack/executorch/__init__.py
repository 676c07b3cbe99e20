# SPDX-License-Identifier: MIT
"""The NPU as a backend of ExecuTorch. `python -m npu_stack.executorch` exports a model."""

from ._export import lower, quantize
from ._partitioner import NodePlacement, NpuPartitioner
from ._quantizer import NpuQuantizer
from ._runtime import register

__all__ = ["NodePlacement", "NpuPartitioner", "NpuQuantizer", "lower", "quantize", "register"]
