# SPDX-License-Identifier: MIT
"""Where npu-vm's own files are. Only the launcher knows whether that is a checkout."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from .architecture import ARM64, Architecture
from .errors import VmError


@dataclass(frozen=True)
class Layout:
    prefix: Path  # laid out as a build folder is
    cache: Path  # has stock-kernel/ and debug-kernel/
    tools: Path | None  # a checkout's tools/, which can fetch and build what is seldom needed
    version: str

    @property
    def launcher(self) -> Path:
        return Path(sys.argv[0])

    def qemu(self, architecture: Architecture) -> Path:
        if architecture is ARM64:
            self._build("--arch arm64", "arm64-qemu", self.prefix)
            return self.prefix / "bin/npu-qemu-aarch64"
        if self.tools and not (self.prefix / "bin/npu-qemu").exists():
            self._build("the guest", "qemu", self.prefix)
        return self._present(self.prefix / "bin/npu-qemu")

    def stock_qemu(self, architecture: Architecture) -> Path:
        """That of Debian's backports in a checkout, and otherwise the one that is installed."""
        if self.tools:
            self._build("--qemu stock", "stock-qemu", architecture.name)
            return self.cache / f"stock-qemu-{architecture.name}/bin" / architecture.qemu
        if found := shutil.which(architecture.qemu):
            return Path(found)
        raise VmError(f"--qemu stock needs {architecture.qemu}, such as that of trixie-backports")

    @property
    def server(self) -> Path:
        return self._present(self.prefix / "bin/npu-vfio-user")

    @property
    def simulator(self) -> Path:
        return self._present(self.prefix / "lib/libnpu-sim.so.1")

    @property
    def roms(self) -> Path:
        return self._present(self.prefix / "share/qemu")

    def init(self, architecture: Architecture) -> Path:
        if architecture is ARM64:
            self._build("--arch arm64", "arm64-init")
            return self._arm64 / "libexec/npu-vm-init"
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
        self._build("--kernel debug", "debug-kernel")
        return self.cache / "debug-kernel/build"

    def debug_module(self) -> Path:
        module = self.prefix / "kernel/debug/npu.ko"
        self._build("--kernel debug", "debug-module", module)
        return module

    def module_for(self, tree: Path) -> Path:
        module = (
            self.prefix / "kernel/trees" / "-".join(tree.parts[1:]).replace(" ", "_") / "npu.ko"
        )
        self._build("a kernel tree without --module", "module", module, tree)
        return module

    def arm64_kernel(self, pages: str) -> tuple[Path, Path]:
        """The stock kernel's folder, and the driver for it."""
        self._build("--arch arm64", "arm64-module", pages)
        return self.cache / f"arm64-kernel-{pages}", self._arm64 / f"kernel/{pages}/npu.ko"

    def arm64_root(self) -> list[Path]:
        """Our programs, and Debian's below them."""
        self._build("--arch arm64", "arm64-root")
        return [self._arm64 / "root", self.cache / "arm64-root"]

    @property
    def _arm64(self) -> Path:
        assert self.tools
        return self.tools.with_name("build-arm64")

    def _present(self, path: Path) -> Path:
        if not path.exists():
            advice = "run `./dev build`" if self.tools else "install npu-vm again"
            raise VmError(f"there is no {path}; {advice}")
        return path

    def _build(self, wish: str, *step: str | Path) -> None:
        if self.tools is None:
            raise VmError(f"{wish} needs a checkout, whose npu-vm can build for it")
        result = subprocess.run(
            [sys.executable, "-m", "dev.targets", self.cache, *step],
            env={**os.environ, "PYTHONPATH": str(self.tools)},
            stdin=subprocess.DEVNULL,
            stdout=sys.stderr,
        )
        if result.returncode != 0:
            raise VmError(f"cannot build what {wish} needs")
