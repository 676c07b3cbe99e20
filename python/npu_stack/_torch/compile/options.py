# SPDX-License-Identifier: MIT
"""The arguments of torch.compile that reach a backend."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch

# Inductor's, which ask for what a single job has already.
_MODES = ("default", "lite", "reduce-overhead", "max-autotune", "max-autotune-no-cudagraphs")

# These work on constants, so the weights of linear layers must be compiled in.
_FOR_WEIGHTS = ("compress_weights", "fc_weights", "fp16_compute")
_OFF = ("0", "off", "false", "no")


@dataclass(frozen=True)
class Options:
    compiler: tuple[str, ...] = ()  # each as KEY=VALUE
    freezes_matrices: bool = False


def parse(mode: str | None, options: Mapping[str, object] | None) -> Options:
    if mode is not None and mode not in _MODES:
        raise ValueError(f"there is no mode {mode!r}; the modes are {', '.join(_MODES)}")
    pairs = [
        (key, ("off", "on")[item] if isinstance(item, bool) else str(item))
        for key, value in (options or {}).items()
        for item in (value if isinstance(value, list | tuple) else [value])
    ]
    for key, value in pairs:
        if objection := torch.ops.npu_stack.objection_to(str(key), value):
            raise ValueError(f"the npu backend cannot take the option {key}={value}: {objection}")
    return Options(
        tuple(f"{key}={value}" for key, value in pairs),
        any(key in _FOR_WEIGHTS and value.lower() not in _OFF for key, value in pairs),
    )
