# SPDX-License-Identifier: MIT
"""CMake and CTest, on the checkout's build folders."""

import os
from dataclasses import dataclass
from pathlib import Path

from . import files, shell
from .cache import Cache


@dataclass(frozen=True)
class BuildFolder:
    path: Path
    options: tuple[str, ...] = ()

    def configure(self, cache: Cache) -> None:
        """Any other setting that the user has made in this folder stays."""
        options = [f"-DNPU_SETUP_CACHE={cache.root}", *self.options]
        if not (self.path / "CMakeCache.txt").exists():
            options.append("-GNinja")
        shell.output(["cmake", "-S", files.CHECKOUT, "-B", self.path, *options])

    def build(self, *targets: str) -> None:
        command = ["cmake", "--build", str(self.path), f"-j{shell.JOBS}", "--target"]
        title = f"building {', '.join(targets) or 'everything'} in {self.path.name}/"
        shell.step(title, [*command, *(targets or ["all"])])

    def build_if_needed(self, *targets: str) -> None:
        """Says nothing unless that takes a while."""
        title = f"building {', '.join(targets)} in {self.path.name}/"
        command: shell.Command = ["ninja", "-C", self.path, f"-j{shell.JOBS}", *targets]
        shell.step(title, command, quiet_seconds=2)

    def test(self, labels: list[str], *options: str) -> bool:
        command = ["ctest", "--test-dir", str(self.path), "--output-on-failure", "--no-tests=error"]
        selection = ["-L", f"^({'|'.join(labels)})$"]
        # Older sanitizers crash at start-up under the wide address randomisation of newer kernels.
        unrandomised = ["setarch", "--addr-no-randomize"]
        if self.path != files.BUILD and shell.attempt([*unrandomised, "true"]).returncode == 0:
            command = unrandomised + command
        return shell.call([*command, f"-j{shell.JOBS}", *selection, *options]) == 0


def _sanitized(name: str, sanitizers: str, *options: str) -> BuildFolder:
    return BuildFolder(files.CHECKOUT / f"build-{name}", (f"-DNPU_SANITIZE={sanitizers}", *options))


WERROR = os.environ.get("NPU_WERROR") == "1"
MAIN = BuildFolder(files.BUILD, ("-DNPU_WERROR=ON",) if WERROR else ())
ARM64 = BuildFolder(
    files.CHECKOUT / "build-arm64", (f"-DCMAKE_TOOLCHAIN_FILE={files.CHECKOUT}/cmake/arm64.cmake",)
)
TSAN = _sanitized("tsan", "thread")
ASAN = _sanitized(
    "asan",
    "fuzzer-no-link,address,undefined",
    "-DCMAKE_C_COMPILER=clang",
    "-DCMAKE_CXX_COMPILER=clang++",
    f"-DNPU_FUZZ_SECONDS={os.environ.get('NPU_FUZZ_SECONDS') or 600}",
)
