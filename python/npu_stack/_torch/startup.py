# SPDX-License-Identifier: MIT
"""Registers the device with PyTorch. The NPU itself is opened when a tensor first needs it."""

import atexit
import functools
import os
import re
import shlex
import sys
from typing import Any

import torch

from . import library


def autoload() -> None:
    """PyTorch makes our device `torch.accelerator`, so beside a GPU it must be asked for."""
    if os.environ.get("NPU_TORCH_NAME") or not _has_gpu():
        start()


def _has_gpu() -> bool:
    built_for = torch.accelerator.current_accelerator()
    if built_for is None or built_for.type == torch._C._get_privateuse1_backend_name():
        return False
    # Unlike is_available(), this leaves CUDA uninitialised, and so usable after a fork.
    return bool(torch.get_device_module(built_for).device_count())


def start() -> str | None:
    """The device's name, or None if it is turned off. Raises if it cannot be registered."""
    name = os.environ.get("NPU_TORCH_NAME") or "npu"
    if name == "off" or library.BUILD_MODULE in sys.orig_argv:
        return None
    return _register(name)


@functools.cache
def _register(name: str) -> str:
    if (taken := torch._C._get_privateuse1_backend_name()) != "privateuseone":
        raise RuntimeError(
            f"PyTorch has room for one more kind of device, and '{taken}' has taken it. "
            "NPU_TORCH_NAME=off stops this warning."
        )
    if not re.fullmatch(r"[a-z][a-z_]*", name) or hasattr(torch, name):
        raise RuntimeError(f"NPU_TORCH_NAME={name} is not a lower-case word that torch has free")
    path = library.find()
    if path is None:
        raise RuntimeError(
            f"it has not been built for torch {torch.__version__}. To build it, run\n"
            f"    {shlex.quote(sys.executable)} -m {library.BUILD_MODULE}\n"
            "NPU_TORCH_NAME=off stops this warning."
        )

    from . import chance, device, eager, process

    torch.ops.load_library(str(path))
    torch.utils.rename_privateuse1_backend(name)
    torch._register_device_module(name, device)
    torch.utils.generate_methods_for_privateuse1_backend(for_storage=True)
    chance.register()
    eager.enable()
    _print_from_the_cpu(name)
    _hide_from_data_parallel(name)
    _stand_in_for_inductor(name)
    atexit.register(process.finish)
    return name


def _stand_in_for_inductor(name: str) -> None:
    """torch.compile's default backend has no code for the device, so ours takes such graphs."""
    wrapper: Any = torch._TorchCompileInductorWrapper
    plain = wrapper.__call__

    def compile_graph(self: Any, module: Any, inputs: Any, **kwargs: Any) -> Any:
        examples = [node.meta.get("example_value") for node in module.graph.nodes]
        if not any(torch.is_tensor(x) and x.device.type == name for x in (*inputs, *examples)):
            return plain(self, module, inputs, **kwargs)
        from .compile import backend

        return backend(module, inputs)

    wrapper.__call__ = compile_graph


def _hide_from_data_parallel(name: str) -> None:
    """nn.DataParallel would move any model here unasked, and then scatter as only CUDA can."""
    module: Any = sys.modules[torch.nn.DataParallel.__module__]
    plain = module._get_available_device_type

    def device_type() -> Any:
        found = plain()
        return None if found == name else found

    module._get_available_device_type = device_type


def _print_from_the_cpu(name: str) -> None:
    """PyTorch chooses a tensor's format in float64, so printing would count as many fallbacks."""
    plain = torch._tensor_str._tensor_str

    def format_values(x: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
        return plain(x.cpu() if x.device.type == name else x, *args, **kwargs)

    torch._tensor_str._tensor_str = format_values
