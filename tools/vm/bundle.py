# SPDX-License-Identifier: MIT
"""Picks the modules that an installed npu-vm takes along: `-m vm.bundle STOCK DRIVER FOLDER`."""

import shutil
import sys
from pathlib import Path

from .kernel import EXTRAS, stock_kernel


def main() -> None:
    stock, driver, folder = map(Path, sys.argv[1:])
    modules = stock_kernel(stock, driver).modules(EXTRAS)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for name, content in modules.items():
        (folder / f"{name}.ko").write_bytes(content)
    (folder / "modules.order").write_text("".join(f"{name}.ko\n" for name in modules))


if __name__ == "__main__":
    main()
