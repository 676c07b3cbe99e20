# SPDX-License-Identifier: MIT
"""The mapping from ATen operators to the NPU's graph, for eager mode, Dynamo and ExecuTorch.

Each module that is imported below for its rules covers one family of operators.
"""

from . import (  # noqa: F401
    activation,
    arithmetic,
    creation,
    decomposed,
    indexing,
    layout,
    logic,
    losses,
    matrix,
    normalization,
    picture,
    pooling,
    recurrent,
    reduction,
    resizing,
    sampling,
    scans,
    scattering,
    searching,
    selection,
)
from .builder import TYPES, Builder, Operand, Spec, Unsupported, Value, require
from .fx import lower_graph, lower_node, refusal
from .rules import RULES, apply, name_of, rule

__all__ = [
    "RULES",
    "TYPES",
    "Builder",
    "Operand",
    "Spec",
    "Unsupported",
    "Value",
    "apply",
    "lower_graph",
    "lower_node",
    "name_of",
    "refusal",
    "require",
    "rule",
]
