# SPDX-License-Identifier: MIT
"""The driver, built out of tree by Kbuild."""

from pathlib import Path

from . import files, shell
from .cache import Cache

# Debian 12's compiler is older than the one that built the stock kernels, and lacks one option.
_ARM64 = (
    "ARCH=arm64",
    "CROSS_COMPILE=aarch64-linux-gnu-",
    "CC=aarch64-linux-gnu-gcc",
    "CONFIG_CC_HAS_MIN_FUNCTION_ALIGNMENT=",
)


def sources() -> dict[str, Path]:
    """The files that make up the module, by their paths in the checkout."""
    paths = [files.CHECKOUT / "Kbuild"]
    for folder in ("kernel", "include/hw", "include/uapi"):
        for path in (files.CHECKOUT / folder).rglob("*"):
            generated = path.name.startswith(".") or path.name.endswith(".mod.c")
            is_source = path.suffix in (".c", ".h", ".sh") or path.name in (
                "Kconfig",
                "Makefile",
                "Kbuild",
            )
            if path.is_file() and is_source and not generated:
                paths.append(path)
    return {str(path.relative_to(files.CHECKOUT)): path for path in paths}


def _stage(cache: Cache, folder: Path) -> Path:
    """A tree of links to the sources, since Kbuild writes beside them and refuses spaces."""
    if not files.is_plain(folder):
        folder = cache.store / "stages" / files.short_hash(bytes(folder))
    wanted = {folder / name: path for name, path in sources().items()}
    for path in folder.rglob("*"):
        if path.is_symlink() and path not in wanted:
            path.unlink()
    for place, path in wanted.items():
        files.link(place, path)
    return folder


def kbuild(cache: Cache, kernel: Path, folder: Path, *options: str) -> tuple[shell.Command, Path]:
    """The command that builds the module in `folder`, and the module that it leaves."""
    kernel = kernel.resolve()
    stage = _stage(cache, folder / f"stage-{files.short_hash(bytes(kernel))}")
    # BTF would need pahole, and nothing here reads it.
    settings = [f"M={stage}", "CONFIG_DEBUG_INFO_BTF_MODULES=", *options]
    if "\nCONFIG_ARM64=y\n" in (kernel / ".config").read_text():
        settings += _ARM64
    command = ["make", "--no-print-directory", "-C", str(kernel), f"-j{shell.JOBS}", *settings]
    return [*command, "modules"], stage / "kernel/npu.ko"


def build_module(cache: Cache, kernel: Path, module: Path, *options: str) -> None:
    """Bring `module` up to date, for a kernel tree or a folder of headers."""
    with files.lock(module.with_suffix(".lock")):
        command, built = kbuild(cache, kernel, module.parent, *options)
        shell.step("building the driver", command)
        files.copy_if_changed(built, module)
