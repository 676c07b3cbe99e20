# SPDX-License-Identifier: MIT
"""The guest's kernel, the driver for it, and the other modules that a boot needs."""

import gzip
import lzma
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .architecture import ARM64, Architecture
from .errors import VmError
from .layout import Layout
from .options import Options

# Each is loaded if the kernel has it as a module.
_BASICS = ("virtio_pci", "virtio_console", "9pnet_virtio", "9p", "overlay", "udmabuf", "vgem")
EXTRAS = ("9pnet_fd", "virtio_net")
_TREE_NEEDS = (
    "BLK_DEV_INITRD DEVTMPFS TMPFS UNIX MODULES VIRTIO_PCI VIRTIO_CONSOLE "
    "NET_9P_VIRTIO 9P_FS OVERLAY_FS DRM_ACCEL"
)
_SIGNED = b"~Module signature appended~\n"


@dataclass(frozen=True)
class Kernel:
    kind: str  # stock, debug or tree
    image: Path
    symbols: Path | None
    folder: Path  # has modules.order, and the modules that it lists
    driver: Path

    def finds_leaks(self) -> bool:
        config = self.folder / ".config"
        return config.exists() and "CONFIG_DEBUG_KMEMLEAK=y" in config.read_text()

    def modules(self, extras: Sequence[str]) -> dict[str, bytes]:
        """What to load before the driver, in order. `extras` are some of EXTRAS."""
        order = self.folder / "modules.order"
        listed = order.read_text().split() if order.exists() else []
        places = {_name(line): line.rpartition(".")[0] for line in listed}
        found: dict[str, bytes] = {}

        def add(name: str) -> None:
            if name in places and name not in found:
                module = _read_module(self.folder / places[name])
                for dependency in _dependencies(module):
                    add(dependency)
                found[name] = _lightened(module)

        for name in (*_BASICS, *extras, *_dependencies(self.driver.read_bytes())):
            add(name)
        return found


def _name(path: str) -> str:
    return path.rpartition("/")[2].partition(".")[0].replace("-", "_")


def _read_module(stem: Path) -> bytes:
    for suffix, decode in (
        (".ko", bytes),
        (".ko.xz", lzma.decompress),
        (".ko.gz", gzip.decompress),
    ):
        path = stem.with_name(stem.name + suffix)
        if path.exists():
            return decode(path.read_bytes())
    raise VmError(f"there is no {stem}.ko; run `make modules` in that tree")


def _lightened(module: bytes) -> bytes:
    """Without its signature and type information, which take an emulated CPU long to check."""
    if module.endswith(_SIGNED):
        # Before the mark comes a record of 12 bytes, which ends with the signature's size.
        record = len(module) - len(_SIGNED) - 12
        module = module[: record - int.from_bytes(module[record + 8 : record + 12], "big")]
    return module.replace(b"\0.BTF\0", b"\0.btf\0")


def _dependencies(module: bytes) -> list[str]:
    match = re.search(rb"\0depends=([\w,-]*)\0", module)
    return [_name(name) for name in match[1].decode().split(",") if name] if match else []


def _check_tree(tree: Path, architecture: Architecture) -> None:
    for name in (".config", architecture.image_in_tree):
        if not (tree / name).is_file():
            raise VmError(
                f"there is no {tree / name}; --kernel takes stock, debug or a built kernel tree"
            )
    enabled = re.findall(r"^CONFIG_(\w+)=[ym]$", (tree / ".config").read_text(), re.MULTILINE)
    needed = [*_TREE_NEEDS.split(), architecture.console_option]
    if missing := [f"CONFIG_{name}" for name in needed if name not in enabled]:
        raise VmError(f"{tree} was built without {', '.join(missing)}")


def stock_kernel(folder: Path, driver: Path) -> Kernel:
    return Kernel("stock", folder / "vmlinux", None, folder / "modules", driver)


def choose(layout: Layout, options: Options) -> Kernel:
    """The kernel that the options ask for, with whatever it needs built."""
    given = options.module and options.module.resolve()
    if given and not given.is_file():
        raise VmError(f"--module: there is no file {options.module}")
    architecture = options.architecture
    if options.kernel == "stock" and architecture is ARM64:
        folder, driver = layout.arm64_kernel(options.pages or "4K")
        return Kernel("stock", folder / "Image", None, folder / "modules", given or driver)
    if options.kernel == "stock":
        return stock_kernel(layout.stock_kernel, given or layout.stock_module)
    if options.kernel == "debug":
        kind, tree = "debug", layout.debug_kernel()
        driver = given or layout.debug_module()
    else:
        kind, tree = "tree", Path(options.kernel).resolve()
        _check_tree(tree, architecture)
        driver = given or layout.module_for(tree)
    return Kernel(kind, tree / architecture.image_in_tree, tree / "vmlinux", tree, driver)
