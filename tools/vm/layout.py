# SPDX-License-Identifier: MIT
"""Where npu-vm's own files are. Only the launcher knows whether that is a checkout."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from .errors import VmError


@dataclass(frozen=True)
class Layout:
    prefix: Path  # laid out as a build folder is
    cache: Path  # has stock-kernel/ and debug-kernel/
    tools: Path | None  # a checkout's tools/, which can build the driver for other kernels

    @property
    def launcher(self) -> Path:
        return Path(sys.argv[0])

    @property
    def qemu(self) -> Path:
        return self._present(self.prefix / "bin/npu-qemu")

    @property
    def roms(self) -> Path:
        return self._present(self.prefix / "share/qemu")

    @property
    def init(self) -> Path:
        return self._present(self.prefix / "libexec/npu-vm-init")

    @property
    def firmware(self) -> Path:
        return self._present(self.prefix / "firmware/npu.bin")

    @property
    def stock_kernel(self) -> Path:
        return self._present(self.cache / "stock-kernel")

    @property
    def stock_module(self) -> Path:
        return self._present(self.prefix / "kernel/npu.ko")

    def debug_kernel(self) -> Path:
        """The debug kernel's build tree, brought up to date."""
        self._build("debug-kernel")
        return self.cache / "debug-kernel/build"

    def debug_module(self) -> Path:
        module = self.prefix / "kernel/debug/npu.ko"
        self._build("debug-module", module)
        return module

    def module_for(self, tree: Path) -> Path:
        module = (
            self.prefix / "kernel/trees" / "-".join(tree.parts[1:]).replace(" ", "_") / "npu.ko"
        )
        self._build("module", module, tree)
        return module

    def _present(self, path: Path) -> Path:
        if not path.exists():
            advice = "run `./dev build`" if self.tools else "install npu-vm again"
            raise VmError(f"there is no {path}; {advice}")
        return path

    def _build(self, *step: str | Path) -> None:
        if self.tools is None:
            raise VmError("that kernel needs a checkout; give a built tree and --module instead")
        result = subprocess.run(
            [sys.executable, "-m", "dev.targets", self.cache, *step],
            env={**os.environ, "PYTHONPATH": str(self.tools)},
            stdin=subprocess.DEVNULL,
            stdout=sys.stderr,
        )
        if result.returncode != 0:
            raise VmError("the kernel or the driver did not build")
