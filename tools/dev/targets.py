# SPDX-License-Identifier: MIT
"""The build steps that CMake and npu-vm hand to us: `python3 -m dev.targets CACHE STEP ...`."""

import argparse
from pathlib import Path

from . import debug_kernel, driver, qemu, shell
from .cache import Cache


def main() -> int:
    parser = argparse.ArgumentParser(prog="dev.targets")
    parser.add_argument("cache", type=Path)
    steps = parser.add_subparsers(dest="step", required=True)
    emulator = steps.add_parser("qemu")
    emulator.add_argument("build", type=Path)
    emulator.add_argument("tree", type=Path)
    steps.add_parser("debug-kernel")
    steps.add_parser("debug-module").add_argument("module", type=Path)
    module = steps.add_parser("module")
    module.add_argument("module", type=Path)
    module.add_argument("kernel", type=Path)
    module.add_argument("options", nargs="*")
    arguments = parser.parse_args()

    cache = Cache(arguments.cache)
    if arguments.step == "qemu":
        qemu.install(cache, arguments.tree, arguments.build)
    elif arguments.step == "debug-kernel":
        debug_kernel.build(cache)
    elif arguments.step == "debug-module":
        debug_kernel.build_module(cache, arguments.module)
    else:
        driver.build_module(cache, arguments.kernel, arguments.module, *arguments.options)
    return 0


if __name__ == "__main__":
    shell.run_main(main)
