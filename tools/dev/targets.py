# SPDX-License-Identifier: MIT
"""The build steps of CMake, npu-vm and the examples: `python3 -m dev.targets CACHE STEP ...`."""

import argparse
from pathlib import Path

from . import (
    arm64,
    arm64_kernel,
    debug_kernel,
    driver,
    host,
    parts,
    qemu,
    shell,
    stock_qemu,
)
from .cache import Cache
from .frameworks import whisper


def main() -> int:
    parser = argparse.ArgumentParser(prog="dev.targets")
    parser.add_argument("cache", type=Path)
    steps = parser.add_subparsers(dest="step", required=True)
    steps.add_parser("qemu").add_argument("build", type=Path)
    steps.add_parser("debug-kernel")
    steps.add_parser("debug-module").add_argument("module", type=Path)
    module = steps.add_parser("module")
    module.add_argument("module", type=Path)
    module.add_argument("kernel", type=Path)
    module.add_argument("options", nargs="*")
    steps.add_parser("stock-qemu").add_argument("architecture")
    steps.add_parser("arm64-qemu").add_argument("build", type=Path)
    steps.add_parser("arm64-module").add_argument("pages")
    steps.add_parser("arm64-init")
    steps.add_parser("arm64-root")
    steps.add_parser("wheel-parts")
    steps.add_parser("whisper")
    arguments = parser.parse_args()

    cache = Cache(arguments.cache)
    match arguments.step:
        case "qemu":
            qemu.install(cache, cache.get(parts.QEMU), arguments.build)
        case "debug-kernel":
            debug_kernel.build(cache)
        case "debug-module":
            debug_kernel.build_module(cache, arguments.module)
        case "stock-qemu":
            cache.get(stock_qemu.BY_ARCHITECTURE[arguments.architecture])
        case "arm64-qemu":
            host.install(host.ARM64_QEMU_PACKAGES)
            qemu.install(cache, cache.get(parts.QEMU), arguments.build, qemu.AARCH64)
        case "arm64-module":
            arm64_kernel.build_module(cache, arguments.pages)
        case "arm64-init":
            arm64.build(cache, "npu-vm-init")
        case "arm64-root":
            arm64.build_root(cache)
        case "wheel-parts":
            # This reads pyproject.toml, which a Debian package's source lacks.
            from . import wheels

            wheels.fetch_parts(cache)
        case "whisper":
            for part in (whisper.SOURCE, whisper.PROGRAMS):
                cache.get(part)
        case _:
            driver.build_module(cache, arguments.kernel, arguments.module, *arguments.options)
    return 0


if __name__ == "__main__":
    shell.run_main(main)
