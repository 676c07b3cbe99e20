# SPDX-License-Identifier: MIT
"""The commands of the wheel npu-stack-vm. SOURCES.txt, beside this file, says what is in it."""

import importlib
import os
import signal
import sys
from pathlib import Path

_HOME = Path(__file__).parent


def npu_vm() -> None:
    layout = importlib.import_module(".vm.layout", __name__)
    main = importlib.import_module(".vm.main", __name__)
    version = (_HOME / "VERSION").read_text()
    sys.exit(main.main(layout.Layout(_HOME, _HOME, None, version), sys.argv[1:]))


def _become(name: str) -> None:
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(_HOME / "bin" / name, [name, *sys.argv[1:]])


def npu_qemu() -> None:
    _become("npu-qemu")


def npu_vfio_user() -> None:
    _become("npu-vfio-user")
