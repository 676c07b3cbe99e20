# SPDX-License-Identifier: MIT
"""The libraries that come with the package, and the files that its commands write."""

import contextlib
import os
import signal
import threading
from collections.abc import Sequence
from pathlib import Path

from ._errors import Error, Status

NPU_COMMAND = Path(__file__).parent / "bin" / "npu"


def library_path(name: str) -> Path:
    """Where one of the libraries is, such as "libnpu-litert.so"."""
    path = Path(__file__).parent / "lib" / name
    if not path.exists():
        raise Error(
            f"npu_stack was built without {name}, whose framework was not at hand; "
            "in the checkout, run `./dev build --all` and install the package again",
            Status.IO,
        )
    return path


def check_outputs(outputs: Sequence[Path], inputs: Sequence[Path]) -> None:
    """Before long work: that it can end in these files, and replaces nothing that it reads."""
    for path in outputs:
        if path.is_dir() or not path.resolve().parent.is_dir():
            why = "it is a folder" if path.is_dir() else "its folder does not exist"
            raise OSError(f"cannot write {path}: {why}")
        if path.exists() and any(each.exists() and each.samefile(path) for each in inputs):
            raise ValueError(f"{path} would replace an input; choose another name")
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise ValueError(f"two outputs are both called {outputs[0]}; choose another name")


def _stop(number: int, _: object) -> None:
    raise SystemExit(128 + number)


def write_whole(path: Path, content: bytes) -> None:
    """Afterwards the file has all of the content, or is as it was. No other file is left."""
    target = path.resolve()
    partial = target.with_name(f".npu-{os.getpid()}.tmp")
    fatal = [n for n in (signal.SIGHUP, signal.SIGTERM) if signal.getsignal(n) == signal.SIG_DFL]
    if threading.current_thread() is not threading.main_thread():
        fatal = []
    try:
        for number in fatal:
            signal.signal(number, _stop)
        partial.write_bytes(content)
        partial.replace(target)
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror}") from error
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)
