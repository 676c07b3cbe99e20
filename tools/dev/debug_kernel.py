# SPDX-License-Identifier: MIT
"""The debug kernel, with our driver as a module in its drivers/accel."""

from pathlib import Path

from . import driver, files, host, parts, shell
from .cache import Cache
from .shell import DevError

_FRAGMENT = Path(__file__).with_name("debug-kernel.config")
_IN_TREE = "drivers/accel/npu"
# The kernel has line numbers only, to build sooner; gdb should see the driver's variables.
_FULL_DEBUG_INFO = "-femit-struct-debug-detailed=any -fvar-tracking"

# These have no prompt. Were the driver alone to select them they would be modules, and a change to
# its Kconfig could cost a rebuild of the whole kernel.
_HELPERS = """\
config NPU_DEBUG_KERNEL_HELPERS
	def_bool y
	select CRC32
	select DRM_EXEC
	select DRM_GEM_SHMEM_HELPER
	select DRM_GPUVM
	select DRM_SCHED
	select WANT_DEV_COREDUMP
"""
_RECIPE = files.short_hash(_FRAGMENT.read_bytes(), _HELPERS.encode())


def _make(tree: Path, *targets: str) -> shell.Command:
    return ["make", "-C", tree / "source", f"O={tree / 'build'}", f"-j{shell.JOBS}", *targets]


def _configure(tree: Path) -> None:
    accel = tree / "source/drivers/accel"
    files.write_if_changed(accel / "Kconfig.helpers", _HELPERS.encode())
    files.append_once(accel / "Kconfig", 'source "drivers/accel/Kconfig.helpers"')
    files.copy_if_changed(_FRAGMENT, tree / "wanted.config")
    command = _make(tree, f"KCONFIG_ALLCONFIG={tree / 'wanted.config'}", "allnoconfig")
    shell.step("configuring the debug kernel", command)
    actual = (tree / "build/.config").read_text().splitlines()
    wanted = _FRAGMENT.read_text().splitlines()
    lost = [line for line in wanted if line.startswith("CONFIG_") and line not in actual]
    if lost:
        raise DevError(f"{tree.name} does not take {', '.join(lost)}; adapt {_FRAGMENT}")


def _is_built(tree: Path) -> bool:
    stamp = tree / "recipe"
    return stamp.is_file() and stamp.read_text() == _RECIPE


def build(cache: Cache) -> Path:
    """Build the kernel if need be, and return its part's folder."""
    host.check_resources(cache, [parts.DEBUG_KERNEL])
    tree = cache.get(parts.DEBUG_KERNEL)
    if not _is_built(tree):
        with cache.lock(parts.DEBUG_KERNEL.name):
            if not _is_built(tree):
                host.install(host.DEBUG_KERNEL_PACKAGES)
                _configure(tree)
                title = "building the debug kernel (about 10 minutes the first time)"
                shell.step(title, _make(tree, "bzImage", "modules"))
                (tree / "recipe").write_text(_RECIPE)
    return tree


def _add_driver(tree: Path) -> None:
    """Lay the driver out as it would be upstream."""
    source = tree / "source"
    placed = set()
    for name, path in driver.sources().items():
        if name != "Kbuild":
            inside = name.replace("kernel/", "", 1).replace("include/hw/", "hw/", 1)
            destination = (
                source / name if name.startswith("include/uapi/") else source / _IN_TREE / inside
            )
            files.copy_if_changed(path, destination)
            placed.add(destination)
    for path in (source / _IN_TREE).rglob("*"):
        if path.is_file() and path not in placed:
            path.unlink()
    files.append_once(source / "drivers/accel/Kconfig", f'source "{_IN_TREE}/Kconfig"')
    files.append_once(source / "drivers/accel/Makefile", "obj-$(CONFIG_DRM_ACCEL_NPU) += npu/")
    config = tree / "build/.config"
    if "CONFIG_DRM_ACCEL_NPU=m" not in config.read_text():
        files.append_once(config, "CONFIG_DRM_ACCEL_NPU=m")
    shell.output(_make(tree, "olddefconfig"))


def build_module(cache: Cache, module: Path) -> None:
    """Bring `module` up to date with this checkout's driver."""
    tree = build(cache)
    key = f"{tree.name} {_RECIPE} {files.hash_files(driver.sources())}"
    stamp = module.with_suffix(".key")
    with cache.lock(parts.DEBUG_KERNEL.name):
        if module.exists() and stamp.exists() and stamp.read_text() == key:
            return
        host.install(host.DEBUG_KERNEL_PACKAGES)
        _add_driver(tree)
        command = _make(tree, f"CFLAGS_MODULE={_FULL_DEBUG_INFO}", f"{_IN_TREE}/npu.ko")
        shell.step("building the driver in the debug kernel", command)
        files.copy_if_changed(tree / "build" / _IN_TREE / "npu.ko", module)
        stamp.write_text(key)
