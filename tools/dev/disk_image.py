# SPDX-License-Identifier: MIT
"""A Debian guest with our packages, a kernel, an init, and only what those depend on."""

import shutil
import tempfile
from pathlib import Path

from . import debian, files, parts, shell

_GUEST_PACKAGES = ("libnpu-umd1", "npu-dkms", "npu-firmware", "npu-tools")
_BOOT_FILES = ("vmlinuz", "initrd.img")
_LOCAL_PACKAGES_HOOKS = "/usr/share/mmdebstrap/hooks/file-mirror-automount"
_SPARE_MEGABYTES = 1024


def build(packages: list[Path], folder: Path) -> None:
    """Leave npu.img in `folder`, with its vmlinuz and initrd.img."""
    suite, (_, flavour) = debian.host_suite(), parts.stock_kernel_origin()
    # Without root, mmdebstrap works under other user ids, which cannot read a home folder.
    with tempfile.TemporaryDirectory(dir="/var/tmp", prefix="npu-image-") as name:
        work = Path(name)
        work.chmod(0o755)
        ours = [
            shutil.copy(path, work)
            for path in packages
            if path.name.partition("_")[0] in _GUEST_PACKAGES
        ]
        customize = shutil.copy(files.CHECKOUT / "packaging/image/customize.sh", work)
        wanted = [f"linux-image-{flavour}", f"linux-headers-{flavour}", "systemd-sysv", *ours]
        image = work / "npu.ext2"
        options = ["--variant=apt", f"--hook-dir={_LOCAL_PACKAGES_HOOKS}"]
        options += [f"--include={package}" for package in wanted]
        options += [f'--customize-hook={customize} "$1"']
        options += [f"--customize-hook=download /{file} {work / file}" for file in _BOOT_FILES]
        command: shell.Command = ["mmdebstrap", *options, suite, image, *debian.sources(suite)]
        shell.step("making the disk image", command, env={"TMPDIR": "/var/tmp"})
        megabytes = (image.stat().st_size >> 20) + _SPARE_MEGABYTES
        shell.output(["/usr/sbin/resize2fs", "-f", image, f"{megabytes}M"])
        shell.output(["mv", image, folder / "npu.img"])
        for file in _BOOT_FILES:
            shutil.move(work / file, folder / file)
