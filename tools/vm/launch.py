# SPDX-License-Identifier: MIT
"""A command as the guest is to run it: the data of Kind.START (guest/command.hpp)."""

import contextlib
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from . import environment, initramfs
from .errors import VmError
from .options import Options
from .request import Request
from .view import is_system

_OWN_PATH = "/usr/local/bin:/usr/bin:/bin"
_ELF = b"\x7fELF"


@dataclass(frozen=True)
class Launch:
    request: Request
    command: list[str]
    variables: dict[str, str]  # those that come from the caller

    def encode(
        self, kernel: str, boot: int, changes: int = 0, in_scratch: Iterable[Path] = ()
    ) -> bytes:
        request = self.request
        variables = {"NPU_DEVICE": "/dev/accel/accel0", "TMPDIR": initramfs.TEMPORARY}
        variables |= self.variables | {
            "PATH": f"{self.variables.get('PATH', _OWN_PATH)}:/usr/sbin:{initramfs.PROGRAMS}",
            "PWD": request.folder,
            "NPU_VM_BOOT": str(boot),
            "NPU_VM_KERNEL": kernel,
            "NPU_VM_MODULE": initramfs.DRIVER,
            "NPU_VM_FIRMWARE": initramfs.FIRMWARE,
        }
        fields: dict[str, Iterable[object]] = {
            "a": self.command,
            "e": [f"{name}={value}" for name, value in variables.items()],
            "d": [request.folder],
            "u": [0 if request.root else os.getuid()],
            "g": [0] if request.root else request.groups,
            "m": [request.mask],
            "t": [int(request.terminal)],
            "T": [int(request.terminal_stderr)],
            "c": [changes],
            "s": in_scratch,
        }
        words = (f"{letter}{word}\0" for letter, values in fields.items() for word in values)
        return os.fsencode("".join(words))


def _check_architecture(program: Path, options: Options) -> None:
    """The guest would take a foreign program for a script."""
    with contextlib.suppress(OSError), program.open("rb") as file:
        header = file.read(20)
        machine = int.from_bytes(header[18:], "little")
        if header.startswith(_ELF) and machine != options.architecture.elf_machine:
            raise VmError(
                f"{program} is not built for {options.architecture.name}; "
                "give a name without a folder to run one of the guest's own programs"
            )


def prepare(request: Request, options: Options) -> Launch:
    variables = environment.choose(request, options.has_own_root)
    if options.has_own_root:
        shell = ["/bin/sh", "-c", 'exec "$(command -v bash || echo sh)"']
    else:
        shell = [request.variables.get("SHELL") or "/bin/sh"]
    command = request.command or shell
    program = Path(request.folder, command[0])
    is_the_hosts = "/" in command[0] and not is_system(program) and program.is_file()
    if options.has_own_root and is_the_hosts:
        _check_architecture(program, options)
    return Launch(request, command, variables)
