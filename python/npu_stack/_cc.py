# SPDX-License-Identifier: MIT
"""From the ways to give a kernel to its ELF file, by way of the package's own `npu cc`."""

import os
import re
import subprocess
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path

from ._arguments import Source
from ._errors import Error, Status
from ._files import NPU_COMMAND

_ELF_MAGIC = b"\x7fELF"
_DEFINITION = re.compile(r"\bNPU_KERNEL\s*\(\s*(\w{1,128})", re.ASCII)


def elf_of(source: Source, flags: Sequence[str]) -> tuple[bytes, str]:
    """The file's content, and what to call it in a message."""
    if isinstance(flags, str):
        raise TypeError(f"flags is a list of words, such as {flags.split()}")
    if isinstance(source, str) and ("\n" in source or "{" in source):
        first = _DEFINITION.search(source)
        name = f"{first[1] if first else 'kernel'}.c"
        return _compile_text(source, name, flags), name
    if isinstance(source, bytes | bytearray | memoryview):
        content, name = bytes(source), "the kernels' file"
    else:
        name = os.fspath(source)
        try:
            content = Path(name).read_bytes()
        except OSError as error:
            raise Error(f"cannot read {name}: {error.strerror}", Status.IO) from None
        if not content.startswith(_ELF_MAGIC) and not name.lower().endswith(".elf"):
            return _compile([*flags, "--", name], None), name
    if flags:
        raise ValueError(f"{name} is already compiled, so flags cannot apply")
    return content, name


def _compile_text(text: str, name: str, flags: Sequence[str]) -> bytes:
    """As if it were the file `name` in the current folder, with the header included."""
    with tempfile.TemporaryDirectory(prefix="npu-kernel-") as folder:
        path = Path(folder, name)
        path.write_text(text, encoding="utf-8")
        ours = [f"-ffile-prefix-map={folder}/=", "-fdebug-compilation-dir=.", "-iquote", "."]
        return _compile([*ours, "-include", "npu/kernel.h", *flags, "--", str(path)], folder)


def _compile(words: Sequence[str], hidden_folder: str | None) -> bytes:
    with tempfile.TemporaryDirectory(prefix="npu-kernel-") as folder:
        output = Path(folder, "kernels.elf")
        try:
            done = subprocess.run(
                [NPU_COMMAND, "cc", "-o", output, *words],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                check=False,
            )
        except OSError as error:
            raise Error(f"cannot run {NPU_COMMAND}: {error.strerror}", Status.IO) from None
        said = done.stdout.decode(errors="replace").strip()
        # The user knows nothing of these files.
        said = re.sub(rf"\n?.*{re.escape(str(output))} was not written", "", said)
        said = said.replace(f"{output}: ", "").replace(f"{hidden_folder or folder}/", "")
        if done.returncode != 0 or not output.exists():
            reason = said or f"`npu cc` wrote no file, and ended with status {done.returncode}"
            raise Error(f"the kernel cannot be compiled:\n{reason}", Status.INVALID_MODEL)
        if said:
            warnings.warn(said, stacklevel=5 if hidden_folder else 4)
        return output.read_bytes()
